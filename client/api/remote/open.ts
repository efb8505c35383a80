import { rmSync } from 'node:fs';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { Host } from '../../../activities/remote/host.ts';
import type { HostedBranch } from '../../../activities/remote/runs.ts';
import { Obstacle, UserError } from '../../../domain/errors.ts';
import {
  type RunManifest,
  type SealedSubmission,
  type Submission,
  type SubmissionResult,
  submissionSchema,
} from '../../../domain/remote/submission.ts';
import type { Command } from '../../../domain/run/commands.ts';
import { providersOf } from '../../../domain/run/spec.ts';
import type { RunState } from '../../../domain/run/state.ts';
import { hasSearchAttributes } from '../../../worker/engine/namespace.ts';
import { describeOpen } from '../../../worker/local/open-run.ts';
import { updateOwnRef } from '../../../workspace/git/locks.ts';
import { isAncestor, resolveCommit } from '../../../workspace/git/refs.ts';
import { BranchClone, type RefUpdate } from '../../../workspace/remote/branch-clone.ts';
import type { SharedRun } from '../../../workspace/remote/inbox.ts';
import { Outbox } from '../../../workspace/remote/outbox.ts';
import { branchIdOf } from '../../../workspace/remote/repository.ts';
import {
  recreateUserCheckout,
  START_REFS,
  specForClone,
  withAbsolutePaths,
  withRelativePaths,
} from '../../../workspace/remote/run-manifest.ts';
import { SYNC_BATCH_REFS } from '../../../workspace/remote/sync-batch.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import { type Preflight, preflight } from '../preflight/index.ts';
import { firstState, lastRunOfPlan, record, startWorkflow } from '../run/launch.ts';
import { applyConsent, explainOnWorker } from './consent.ts';
import { requireTracked, SUBMISSION } from './submit.ts';

/** Longer than the embedded engine's, as the server is farther away and the host has other work. */
const WORKFLOW_TASK_TIMEOUT = '10s';

/** A submission that fails is retried, because another host may have a program or key that this one lacks. */
const TRIES = 8;

/** Describes a run's settings for its submitter. */
export type Describe = (ready: Preflight) => string[];

/**
 * Does on a worker what `ralph run` does in a checkout.
 * @internal
 */
export async function openRun(
  { host: { runs, name }, client, describe }: { host: Host; client: Client; describe: Describe },
  { sealed }: SealedSubmission,
): Promise<SubmissionResult> {
  const { repository } = runs;
  const submission = await repository.key.unseal(Buffer.from(sealed, 'base64'), SUBMISSION, submissionSchema);
  if (!submission)
    throw new UserError('The submission was not made with this team key.', 'Compare the keys.');
  const branchId = branchIdOf(submission.options.branch);
  const handle = client.workflow.getHandle(repository.workflowId(branchId));
  const readLast = async ({ clone, inbox }: HostedBranch): Promise<SharedRun | undefined> => {
    await clone.fetch([SYNC_BATCH_REFS, START_REFS]);
    await inbox.unpack();
    return inbox.latest();
  };

  try {
    if (await describeOpen(client, handle.workflowId)) {
      if (!(await runs.withBranch(branchId, readLast))?.snapshot.state.stopReason) return { kind: 'joined' };
      // The open run only waits for a person, so stop it and start the new one.
      await handle.signal('stop').catch(() => {});
      await handle.result().catch(() => {});
    }
    return await runs.withBranch(branchId, async (hostedBranch) =>
      (await describeOpen(client, handle.workflowId))
        ? { kind: 'joined' }
        : start(hostedBranch, client, submission, await readLast(hostedBranch), describe),
    );
  } catch (error) {
    // Nobody waits for a schedule's answer, so it is retried until an obstacle has cleared.
    if (!(error instanceof UserError) || (error instanceof Obstacle && submission.commit === null))
      throw error;
    const { root } = new BranchClone(repository, branchId, 'work').checkout;
    const [message = '', next = ''] = [error.message, error.next].map((text) =>
      mask(text).replaceAll(`${root}/`, ''),
    );
    if (Context.current().info.attempt >= TRIES)
      return { kind: 'refused', message: `On the worker ${name}: ${message}`, next };
    throw ApplicationFailure.create({
      message,
      type: 'Refused',
      nextRetryDelay: error instanceof Obstacle ? '1s' : '10ms',
    });
  }
}

/**
 * Makes the clone match the submitter's checkout, and adds the branch's last run. Returns the commits to
 * start from.
 */
async function prepare(
  clone: BranchClone,
  { startBranch, options: { branch, job }, files, commit: given }: Submission,
  last: SharedRun | undefined,
): Promise<{ commit: string; tip: string | null; head: string }> {
  const { git, checkout, repository } = clone;
  await clone.fetch([], [startBranch]);
  const commit = await resolveCommit(git, given ?? `refs/remotes/origin/${startBranch}`);
  if (!commit)
    throw new UserError(
      `${repository.name} does not have ${given ?? `the branch ${startBranch}`}.`,
      'Push it, and submit the run again.',
    );
  const tip = await clone.follow(branch);
  await recreateUserCheckout(clone, { startBranch, base: job?.base }, { commit, files });
  // Once the branch's work has been merged, the branch restarts from the submitted commit.
  const own = job?.repair ? (tip ?? job.repair.head.commit) : tip;
  const head = own && (job?.repair || !(await isAncestor(git, own, commit))) ? own : commit;
  if (tip) await updateOwnRef(git, `refs/heads/${branch}`, head);

  for (const { path } of [checkout.spec, checkout.snapshot]) rmSync(path, { force: true });
  if (last) {
    checkout.spec.write(specForClone(clone, last.manifest));
    checkout.snapshot.write(last.snapshot);
  }
  return { commit, tip, head };
}

async function start(
  { clone, inbox }: HostedBranch,
  client: Client,
  submission: Submission,
  last: SharedRun | undefined,
  describe: Describe,
): Promise<SubmissionResult> {
  const { checkout, repository, git } = clone;
  const { options, files, startBranch, requests } = submission;
  const round = options.job?.repair;
  // A finished round's branch may be gone, so a second start would do its work again.
  const isRepeated = round && round.id === last?.manifest.spec.options.job?.repair?.id && !requests;
  if (isRepeated && last.snapshot.state.stopReason?.code === 'repair_done') return { kind: 'joined' };
  const { commit, tip, head } = await prepare(clone, submission, last);
  const trusted = await applyConsent(clone, submission, last?.manifest);
  // Each branch has a clone of its own here, so a run needs no name.
  const found = await preflight({ ...withAbsolutePaths(options, checkout.root), name: undefined }).catch(
    explainOnWorker,
  );
  const workflowId = repository.workflowId(clone.branchId);
  const spec = {
    ...found.spec,
    workflowId,
    startBranch,
    notify: { ...found.spec.notify, desktop: null },
    pipeline: { ...found.spec.pipeline, remote: null },
  };
  if (!round) requireTracked(spec.files);
  if (providersOf(spec).some(({ name }) => name === 'ide'))
    throw new UserError('An agent in an editor cannot work on a worker.', 'Choose another with --provider.');
  if (options.job && !round && (options.job.approvePush || spec.pipeline.approvePush))
    throw new UserError(
      "A team's workers push each task as it lands, so no push can wait for approval.",
      'Leave out --approve-push and the setting approve_push, or run without --remote.',
    );
  const behind = `${spec.branch} has earlier work, and lacks newer commits of ${startBranch}. Merge it or delete it to have agents see those.`;
  const warnings = [...found.warnings, ...(round || (await isAncestor(git, commit, head)) ? [] : [behind])];
  const ready = { ...found, spec, warnings };

  const before = lastRunOfPlan(ready);
  const state = firstState(spec, before, requests && { commands: requests as Command[] });
  const seen =
    tip !== null &&
    last?.manifest.commit === commit &&
    // A run that resumes the last one has its plan, even if the settings differ.
    (!!requests || isDeepStrictEqual(last.manifest.files, files)) &&
    (!last.manifest.newPlan || last.snapshot.state.counts !== null);
  const manifest: RunManifest = {
    spec: { ...spec, options: withRelativePaths(spec.options, checkout.root) },
    commit,
    files,
    trusted,
    newPlan: !seen,
    terms: describe(ready),
  };
  await record(ready, state, before);
  const outbox = new Outbox(clone, inbox, spec);
  outbox.attach({ manifest, snapshot: checkout.snapshot.read() ?? undefined });
  outbox.include(new RunFiles(checkout, spec).lastStatus);
  const updates = [
    ...(head === tip ? [] : [{ ref: `refs/heads/${spec.branch}`, from: tip, to: head }]),
    { ref: clone.ref(START_REFS, commit), to: commit },
    ...(await outdated(clone, commit, state, spec.keepRuns - 1)),
  ];
  if (!(await outbox.send(updates)))
    throw new Obstacle(`${spec.branch} was moved on the remote meanwhile.`, 'Submit the run again.');

  try {
    await startWorkflow(client, ready, state, await hasSearchAttributes(client), {
      workflowId,
      taskQueue: repository.queue,
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      memo: { repository: repository.name, branch: spec.branch },
    });
    return { kind: 'started' };
  } catch (error) {
    await clone.push([{ ref: clone.ref(SYNC_BATCH_REFS, spec.runId, clone.name), to: null }]);
    if (error instanceof WorkflowExecutionAlreadyStartedError) return { kind: 'joined' };
    throw error;
  }
}

/**
 * The updates that delete other start commits, and the records of all runs but the latest and those that
 * prompts still quote.
 */
async function outdated(
  clone: BranchClone,
  commit: string,
  { records, pipeline }: RunState,
  keep: number,
): Promise<RefUpdate[]> {
  const chains = [...(await clone.known(SYNC_BATCH_REFS)).keys()];
  const runOf = (ref: string): string => ref.split('/').at(-2) ?? '';
  const runs = [...new Set(chains.map(runOf))].sort();
  const kept = [
    // A pipeline's answers are spread over all its runs.
    ...runs.filter((runId) => pipeline && runId >= pipeline.id),
    ...runs.slice(Math.max(runs.length - keep, 0)),
    ...records.flatMap(({ history }) => history.map(({ key }) => key.runId)),
  ];
  const starts = [...(await clone.known(START_REFS)).keys()].filter((ref) => basename(ref) !== commit);
  return [...starts, ...chains.filter((ref) => !kept.includes(runOf(ref)))].map((ref) => ({ ref, to: null }));
}
