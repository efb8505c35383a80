import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { messageOf, Obstacle, UserError } from '../domain/errors.ts';
import { isSignedObject, UNSIGNED_INPUT } from '../domain/trust.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { fullDisk } from '../workspace/disk.ts';
import { mask } from '../workspace/secrets.ts';
import { runAgent } from './agents/build.ts';
import { diagnose, endDiagnosis } from './agents/diagnose.ts';
import { runPrelude } from './agents/prelude.ts';
import { review } from './agents/review.ts';
import { notify, runHook } from './announce.ts';
import { checkProject, runCheck, tryTaskChecks } from './checks.ts';
import { type Job, RunContext } from './context.ts';
import type { Activities, InRun } from './contract.ts';
import { applyLateGates } from './gates/index.ts';
import { land } from './land.ts';
import { mirror } from './mirror.ts';
import { ask, endCalls } from './pipeline/ask.ts';
import { lookAtBranch } from './pipeline/branch.ts';
import { collectFindings } from './pipeline/findings.ts';
import { addTasks, adoptPlan, showPlan } from './pipeline/plan.ts';
import { publishBranch } from './pipeline/publish.ts';
import { prepareWorktree } from './prepare.ts';
import { arrangeQueue, moveWork } from './queue.ts';
import { keepWork } from './result.ts';
import { rebaseAndSync, surveyOnly, syncPlan } from './sync/index.ts';

/** Cancellation arrives in the replies to heartbeats, so this is how quickly a stop is noticed. */
const HEARTBEAT_MS = 100;
/** Enough for a lock that another git command holds. Retries after a crash do not count. */
const ERRORS_TOLERATED = 5;

const LONGEST_RETRY_MS = 60_000;
/** These end processes or tell the user, which a full disk must not prevent. */
const NEED_NO_ROOM = ['keepWork', 'endDiagnosis', 'endCalls', 'notify', 'mirror'];

export function createActivities(checkout: Checkout): Activities {
  let run: RunContext | undefined;
  /** The latest activity of each slot, or lane of a pipeline's calls; and of the loop's own. */
  const turns = new Map<number | undefined, Promise<unknown>>();
  const errors = new Map<string, number>();

  const contextFor = (request: InRun): RunContext => {
    const signed = isSignedObject(request);
    if (signed && run?.spec.runId === request.runId) return run;
    const spec = checkout.spec.read();
    if (!signed || spec?.runId !== request.runId) {
      const cause = signed ? 'it is not for the current run' : "it is not signed with ralph's key";
      throw ApplicationFailure.nonRetryable(`Refused the activity's input: ${cause}.`, UNSIGNED_INPUT);
    }
    run = new RunContext(checkout, spec);
    return run;
  };

  const asFailure = (error: unknown, { info, cancellationSignal }: Context): Error => {
    if (cancellationSignal.aborted) return new CancelledFailure('Cancelled');
    if (error instanceof ApplicationFailure) return error;
    // Whatever fails while the disk is full is put down to that.
    const obstacle = error instanceof Obstacle ? error : fullDisk(checkout.disks);
    if (obstacle) {
      const { message, next } = obstacle;
      const nextRetryDelay = Math.min(info.attempt * 500, LONGEST_RETRY_MS);
      return ApplicationFailure.create({ message, type: 'Obstacle', details: [next], nextRetryDelay });
    }
    if (error instanceof UserError)
      return ApplicationFailure.nonRetryable(mask(error.message), error.name, error.next);
    const activity = `${info.workflowExecution?.runId}/${info.activityId}`;
    const count = (errors.get(activity) ?? 0) + 1;
    errors.set(activity, count);
    return ApplicationFailure.create({
      message: mask(messageOf(error)),
      nonRetryable: count >= ERRORS_TOLERATED,
    });
  };

  const activity =
    <Request extends InRun & { lane?: number; slot?: number; order?: { slot: number } }, Result>(
      body: (job: Job, request: Request) => Promise<Result>,
    ) =>
    async (request: Request): Promise<Result> => {
      const context = Context.current();
      const run = contextFor(request);
      const lane = request.order?.slot ?? request.slot ?? request.lane;
      const job = { run, slot: run.builder(lane ?? 1), signal: context.cancellationSignal };
      const heart = context.info.isLocal ? undefined : setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      try {
        const full = !NEED_NO_ROOM.includes(context.info.activityType) && fullDisk(checkout.disks);
        if (full) throw full;
        if (context.info.activityType === 'mirror') return await body(job, request);
        // After an outage a retry can arrive while the attempt before it still runs.
        const turn = (turns.get(lane) ?? Promise.resolve()).then(() => {
          job.signal.throwIfAborted();
          return body(job, request);
        });
        turns.set(
          lane,
          turn.catch(() => {}),
        );
        return await turn;
      } catch (error) {
        throw asFailure(error, context);
      } finally {
        clearInterval(heart);
      }
    };

  return {
    syncPlan: activity(syncPlan),
    rebaseAndSync: activity(rebaseAndSync),
    surveyPlan: activity(surveyOnly),
    arrangeQueue: activity(arrangeQueue),
    moveWork: activity(moveWork),
    checkProject: activity(checkProject),
    tryTaskChecks: activity(tryTaskChecks),
    prepareWorktree: activity(prepareWorktree),
    runAgent: activity(runAgent),
    runCheck: activity(runCheck),
    applyLateGates: activity(applyLateGates),
    review: activity(review),
    land: activity(land),
    keepWork: activity(keepWork),
    diagnose: activity(diagnose),
    endDiagnosis: activity(endDiagnosis),
    runHook: activity(runHook),
    notify: activity(notify),
    runPrelude: activity(runPrelude),
    lookAtBranch: activity(lookAtBranch),
    ask: activity(ask),
    endCalls: activity(endCalls),
    showPlan: activity(showPlan),
    adoptPlan: activity(adoptPlan),
    addTasks: activity(addTasks),
    collectFindings: activity(collectFindings),
    publishBranch: activity(publishBranch),
    mirror: activity(mirror),
  };
}
