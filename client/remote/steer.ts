import { PipelineFolder } from '../../activities/pipeline/folder.ts';
import { describeOpen } from '../../worker/open-run.ts';
import type { Checkout } from '../../workspace/checkout.ts';
import { MirrorLayout } from '../../workspace/mirror/layout.ts';
import { Outbox } from '../../workspace/remote/outbox.ts';
import type { OpenLoop, Say } from '../runtime.ts';
import { lackOfWorkers, withCluster } from './cluster.ts';
import { View } from './view.ts';

/** Sends a drafted plan that the user has edited here, so that it is the one which is approved. */
export async function sendDraft(view: View): Promise<void> {
  const { copy, inbox } = view;
  const spec = copy.checkout.spec.read();
  const pipeline = copy.checkout.snapshot.read()?.state.pipeline;
  if (!spec || pipeline?.phase !== 'approve-plan') return;
  const folder = new PipelineFolder(new MirrorLayout(copy.checkout, spec), pipeline.id);
  const outbox = new Outbox(copy, inbox, spec);
  outbox.include(folder.path('tasks.json'), folder.path('prd.md'));
  await view.locked(() => outbox.send());
}

/** `withOpenLoop` for a run on a team's workers. */
export function withRemoteLoop<Result>(
  checkout: Checkout,
  _: Say,
  work: (loop: OpenLoop) => Promise<Result>,
): Promise<Result | undefined> {
  const view = View.of(checkout);
  return withCluster(view.repository, async (client) => {
    if (!(await describeOpen(client, view.workflowId))) return undefined;
    const handle = client.workflow.getHandle(view.workflowId);
    const lack = await lackOfWorkers(client, view.repository);
    const result = await work({
      handle,
      async send({ kind, ...input }) {
        if (kind === 'proceed') await sendDraft(view);
        await handle.signal(kind, input);
      },
      async serve() {},
    });
    if (lack) lack.message = `The request is in, but waits. ${lack.message}`;
    if (lack) throw lack;
    return result;
  });
}
