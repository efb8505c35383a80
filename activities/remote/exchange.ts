import type { AgentInput, AttemptKey } from '../../domain/attempt/attempt.ts';
import { commitsToArrange, withoutMissingCommits } from '../../domain/merge-queue/queue.ts';
import { replaceGuidance } from '../../workspace/store/guidance.ts';
import { readManifestIn } from '../../workspace/store/run-files/task-proofs.ts';
import type { Activities, RequestOf, ResultOf } from '../contract.ts';
import { callFolder } from '../pipeline/ask.ts';
import { CANDIDATES } from './candidates.ts';
import type { HostedRun } from './hosted-run.ts';

/** The loop's own checks use this slot and take no lease, because the attempts that wait for them may hold every lease. */
const LOOP_SLOT = 0;

/** Wraps an activity with the fetches before it and the pushes after it. */
type Exchange<Name extends keyof Activities> = (
  hosted: HostedRun,
  request: RequestOf<Name>,
  activity: Activities[Name],
) => Promise<ResultOf<Name>>;

type Activity<Request, Result> = (request: Request) => Promise<Result>;

/** Fetches the commit and the earlier attempts that an agent starts from. */
async function fetchStart(
  hosted: HostedRun,
  input: AgentInput,
  moreAttempts: AttemptKey[] = [],
): Promise<void> {
  if (input.guidance) replaceGuidance(hosted.run.checkout, input.guidance);
  if (hosted.run.repair) await hosted.catchUp({ records: true });
  await hosted.fetchAttempts([...input.earlier, ...moreAttempts]);
  await hosted.candidates.fetchIfMissing([input.origin]);
  await hosted.run.adoptProjectCheck(input.origin);
}

async function onBranch<Request, Result>(
  hosted: HostedRun,
  request: Request,
  activity: Activity<Request, Result>,
): Promise<Result> {
  // The merge tasks of a round of work on a pull request are in the run files.
  await hosted.catchUp({ records: !!hosted.run.repair });
  return activity(request);
}

/** The pipeline's next step may run on another host, so its folder is fetched before and pushed after. */
async function inPipeline<Request, Result>(
  hosted: HostedRun,
  request: Request,
  activity: Activity<Request, Result>,
): Promise<Result> {
  await hosted.catchUp({ records: true });
  const result = await activity(request);
  hosted.outbox.include(hosted.run.layout.pipelines);
  await hosted.outbox.send();
  return result;
}

async function onCommit<Request extends { commit: string; slot: number }, Result>(
  { run, candidates, outbox }: HostedRun,
  request: Request,
  activity: Activity<Request, Result>,
): Promise<Result> {
  await candidates.fetchIfMissing([request.commit]);
  await run.adoptProjectCheck(request.commit);
  try {
    return await activity({ ...request, slot: LOOP_SLOT });
  } finally {
    outbox.include(run.layout.projectCheck(request.commit));
    await outbox.send();
  }
}

/** An activity that is not listed here needs only the worktree that it runs in. */
export const EXCHANGES: { [Name in keyof Activities]?: Exchange<Name> } = {
  syncPlan: onBranch,
  readSchedule: onBranch,
  tryProject: onCommit,
  checkProject: onCommit,
  tryTaskChecks: onCommit,
  checkDoneTasks: onCommit,
  inspectBranch: inPipeline,
  showPlan: inPipeline,
  adoptPlan: inPipeline,
  addTasks: inPipeline,
  collectFindings: inPipeline,
  endCalls: inPipeline,
  pushRound: inPipeline,

  mergeIntoRound(hosted, request, activity) {
    return inPipeline(hosted, { ...request, slot: LOOP_SLOT }, activity);
  },

  publishBranch(hosted, request, activity) {
    return inPipeline(hosted, request, () => hosted.readTasks().then(() => activity(request)));
  },

  ask(hosted, request, activity) {
    if (request.guidance) replaceGuidance(hosted.run.checkout, request.guidance);
    const folder = callFolder(hosted.run, request.call.name, request.sequence);
    return inPipeline(hosted, request, () => activity(request).finally(() => hosted.outbox.include(folder)));
  },

  async arrangeQueue({ run, candidates, clone }, request, activity) {
    const { head, queue } = request;
    const missing = await candidates.tryToFetch([head, ...commitsToArrange(queue)]);
    if (missing.has(head)) await candidates.fetchIfMissing([head]);
    for (const { taskId, commit, hasLock } of queue)
      if (missing.has(commit) && !hasLock)
        run.journal.append(`merge/${commit}`, {
          event: 'warning',
          type: 'merge',
          message: `The work on ${taskId} is no longer on the remote. If its attempt does not end, run \`ralph stop --now\`, then \`ralph resume\`.`,
        });
    const result = await activity({ ...request, queue: withoutMissingCommits(queue, missing) });
    await clone.push(await candidates.placementUpdates(result.entries));
    return result;
  },

  async runPreparationStep(hosted, request, activity) {
    await fetchStart(hosted, request.input);
    return activity(request);
  },

  async restoreCandidate(hosted, request, activity) {
    const { recheck } = request.input;
    await fetchStart(hosted, request.input);
    if (recheck?.why === 'submitted') await hosted.clone.fetch([CANDIDATES]);
    return activity(request);
  },

  async build(hosted, request, activity) {
    const { input, promptContext } = request;
    if (promptContext.regression) await hosted.catchUp({ records: true });
    await fetchStart(hosted, input, promptContext.last ? [promptContext.last.key] : []);
    return activity(request);
  },

  async inspectCandidate(hosted, request, activity) {
    const { input } = request;
    const inspection = await activity(request);
    // A candidate that a gate has refused may contain a secret, so only its work-in-progress copy is pushed.
    const plain = inspection.failure ? [] : [hosted.candidates.offer(input.key, input.candidate.commit)];
    await hosted.outbox.send([await hosted.packed(input, input.candidate.commit), ...plain]);
    return inspection;
  },

  async pickCandidate({ candidates }, request, activity) {
    await candidates.fetchIfMissing(request.input.finalists.map(({ commit }) => commit));
    return activity(request);
  },

  async inspectPlacement({ candidates }, request, activity) {
    await candidates.fetchIfMissing([request.input.base, request.tree]);
    return activity(request);
  },

  async land(hosted, request, activity) {
    const { input, head, taskIds } = request;
    await hosted.candidates.fetchIfMissing([head]);
    const result = await activity(request);
    hosted.outbox.include(hosted.run.layout.attempt(input.key));
    const leavesTasksOpen = taskIds.length <= input.batchedTasks.length;
    if (result.kind === 'landed' && leavesTasksOpen) await hosted.sendUnlandedWork(input);
    return result;
  },

  async keepWork(hosted, request, activity) {
    await hosted.candidates.fetchIfMissing([request.input.origin]);
    const result = await activity(request);
    await hosted.sendUnlandedWork(request.input);
    return result;
  },

  async diagnose(hosted, request, activity) {
    const { input } = request;
    const lastAttempt = input.history.slice(-1).map(({ key }) => key);
    await fetchStart(hosted, input, lastAttempt);
    return activity(request).finally(() => hosted.outbox.include(hosted.run.layout.diagnosis(input.key)));
  },

  async reviewRegression(hosted, request, activity) {
    const { input } = request;
    // The check's output is in the run files of the host that ran the check.
    await hosted.catchUp({ records: true });
    await fetchStart(hosted, input);
    return activity(request).finally(() =>
      hosted.outbox.include(hosted.run.layout.regressionReview(input.key)),
    );
  },

  async runHook({ run, outbox, clone }, request, activity) {
    const result = await activity(request);
    outbox.include(run.layout.hooksLog(clone.name));
    await outbox.send();
    return result;
  },

  async publishState(hosted, request, activity) {
    const { run, outbox, clone } = hosted;
    const { revision, state, announcing, urgent } = request;
    // Another host has published the revisions in between, so this host's list of tasks is stale.
    const isStale = revision > hosted.revision + 1;
    const landedElsewhere = request.events.some(
      (event) =>
        event.event === 'attempt_ended' &&
        event.outcome === 'landed' &&
        !readManifestIn(
          run.layout.attempt({
            runId: state.runId,
            sequence: event.n,
            taskId: event.taskId,
            number: event.attempt,
          }),
        ),
    );
    const progress = `${state.sequence - state.active.length} ${state.pipeline?.phase} ${!state.stopReason}`;
    if (isStale || landedElsewhere) await hosted.fetchTasks();
    // An agent's ledger records are on the host that ran it.
    else if (progress !== hosted.progress) await hosted.fetchRecords();
    const result = await activity(request);
    hosted.revision = revision;
    hosted.progress = progress;
    outbox.attach({ snapshot: clone.checkout.snapshot.read() ?? undefined });
    outbox.include(
      run.layout.lastStatus,
      ...(state.pipeline ? [run.layout.pipelineView(state.pipeline.id)] : []),
    );
    // Push at once if a viewer needs the stop reason, a hook on another host needs the state, or a command is waiting.
    if (state.stopReason)
      await outbox.send([
        ...(await hosted.candidates.withdrawAll(state.stopReason.reason !== 'done')),
        ...(await hosted.roundBranchRemoval(state)),
      ]);
    else if (announcing || urgent) await outbox.send();
    else hosted.sendSoon();
    return result;
  },
};
