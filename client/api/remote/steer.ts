import { join } from 'node:path';
import { RunContext } from '../../../activities/context.ts';
import { fixtureMatcher } from '../../../activities/gates/secrets.ts';
import { PipelineFolder } from '../../../activities/pipeline/folder.ts';
import { submittedCandidateRef } from '../../../activities/remote/candidates.ts';
import { UserError } from '../../../domain/errors.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { describeOpen } from '../../../worker/local/open-run.ts';
import { hasOldFormat } from '../../../worker/upgrade/old-workflow.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { readDocument } from '../../../workspace/plan/files/documents.ts';
import { Outbox } from '../../../workspace/remote/outbox.ts';
import { changesWithSecrets } from '../../../workspace/secrets/changes.ts';
import { describePlace } from '../../../workspace/secrets/contents.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import type { OpenRun, Say } from '../run/runtime.ts';
import { cancelRun, sendInOrder, waitUntilClosed } from '../run/send-command.ts';
import { noWorkersError, withCluster } from './cluster.ts';
import { sourceOf } from './source.ts';
import { RemoteRunView } from './view.ts';

/** The workers have the plan as it was submitted, so refuse to approve a copy that the user has edited since. */
function requireUnedited(view: RemoteRunView, { runId, files: { plan } }: RunSpec): void {
  const manifest = view.inbox.run(runId)?.manifest;
  const root = manifest && sourceOf(view, manifest);
  const submitted = manifest?.files[plan.path];
  if (!root || submitted === undefined) return;
  if ((readDocument(join(root, plan.path)) ?? submitted) !== submitted)
    throw new UserError(
      `${plan.path} has been edited since it was submitted.`,
      'Submit it again with the same `ralph pipeline start`, and approve then.',
    );
}

/** Pushes the user's edits to a drafted plan, so that the approval applies to the edited draft. */
export async function sendDraft(view: RemoteRunView): Promise<void> {
  const { clone, inbox } = view;
  const spec = clone.checkout.spec.read();
  const pipeline = clone.checkout.snapshot.read()?.state.pipeline;
  if (!spec || pipeline?.phase !== 'approve-plan') return;
  requireUnedited(view, spec);
  const folder = new PipelineFolder(new RunFiles(clone.checkout, spec), pipeline.id);
  const outbox = new Outbox(clone, inbox, spec);
  outbox.include(folder.path('tasks.json'), folder.path('prd.md'));
  await view.locked(() => outbox.send());
}

/** Pushes a person's work for the workers to verify. It is pushed unencrypted, so it must hold no secret. */
export async function pushSubmitted(checkout: Checkout, commit: string): Promise<void> {
  const view = RemoteRunView.of(checkout);
  const { clone } = view;
  const changes = await changesBetween(clone.git, `${commit}^`, commit);
  const spec = checkout.spec.read();
  const isFixture = spec ? fixtureMatcher(new RunContext(checkout, spec)) : () => false;
  const [found] = await changesWithSecrets(clone.git, `${commit}^`, changes, isFixture);
  if (found?.secrets[0])
    throw new UserError(
      `The work was not sent, because ${describePlace(found.change.path, found.secrets[0])}.`,
      'Take the secret out, and try again.',
    );
  await view.locked(() => clone.push([{ ref: submittedCandidateRef(clone, commit), to: commit }]));
}

/** Like `withOpenRun`, for a run on a team's workers. */
export function withRemoteRun<Result>(
  checkout: Checkout,
  _: Say,
  work: (run: OpenRun) => Promise<Result>,
): Promise<Result | undefined> {
  const view = RemoteRunView.of(checkout);
  const { workflowId, repository } = view;
  return withCluster(repository, async (client) => {
    const open = await describeOpen(client, workflowId);
    if (!open) return undefined;
    const noWorkers = await noWorkersError(client, repository);
    const result = await work({
      async send(...commands) {
        // Only a worker can accept an Update.
        if (noWorkers) throw new UserError(`The command was not sent. ${noWorkers.message}`, noWorkers.next);
        if (hasOldFormat(open))
          throw new UserError(
            'The command was not sent, because an earlier version of ralph started this run.',
            "Stop all of the team's workers, upgrade them and start them again. They then continue the run.",
          );
        if (commands.some(({ kind }) => kind === 'proceed' || kind === 'reject')) await sendDraft(view);
        return sendInOrder(client, { workflowId, runId: checkout.spec.read()?.runId ?? '' }, commands);
      },
      async cancel() {
        await cancelRun(client, workflowId);
        if (noWorkers)
          throw new UserError(`The run will stop when a worker starts. ${noWorkers.message}`, noWorkers.next);
      },
      closed: () => waitUntilClosed(client, workflowId),
      async serve() {},
    });
    await view.refresh();
    return result;
  });
}
