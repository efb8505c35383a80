import { join } from 'node:path';
import { PipelineFolder } from '../../../activities/pipeline/folder.ts';
import { UserError } from '../../../domain/errors.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { describeOpen } from '../../../worker/local/open-run.ts';
import { readText } from '../../../workspace/files.ts';
import { Outbox } from '../../../workspace/remote/outbox.ts';
import { sourceCloneFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import type { OpenRun, Say } from '../run/runtime.ts';
import { lackOfWorkers, withCluster } from './cluster.ts';
import { RemoteRunView } from './view.ts';

/** The workers have the user's own plan as it was submitted, which must be the one that is approved. */
function requireUnedited({ copy, inbox }: RemoteRunView, { runId, files: { plan } }: RunSpec): void {
  const source = sourceCloneFile(copy.checkout).read();
  const submitted = inbox.run(runId)?.charter.files[plan.path];
  if (source?.runId !== runId || submitted === undefined) return;
  if ((readText(join(source.root, plan.path)) ?? submitted) !== submitted)
    throw new UserError(
      `${plan.path} has been edited since it was submitted.`,
      'Submit it again with the same `ralph pipeline start`, and approve then.',
    );
}

/** Sends a drafted plan that the user has edited here, so that it is the one which is approved. */
export async function sendDraft(view: RemoteRunView): Promise<void> {
  const { copy, inbox } = view;
  const spec = copy.checkout.spec.read();
  const pipeline = copy.checkout.snapshot.read()?.state.pipeline;
  if (!spec || pipeline?.phase !== 'approve-plan') return;
  requireUnedited(view, spec);
  const folder = new PipelineFolder(new RunFiles(copy.checkout, spec), pipeline.id);
  const outbox = new Outbox(copy, inbox, spec);
  outbox.include(folder.path('tasks.json'), folder.path('prd.md'));
  await view.locked(() => outbox.send());
}

/** `withOpenLoop` for a run on a team's workers. */
export function withRemoteRun<Result>(
  checkout: Checkout,
  _: Say,
  work: (loop: OpenRun) => Promise<Result>,
): Promise<Result | undefined> {
  const view = RemoteRunView.of(checkout);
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
