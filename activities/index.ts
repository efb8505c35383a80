import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { messageOf, UserError } from '../domain/errors.ts';
import { isSignedObject, UNSIGNED_INPUT } from '../domain/trust.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { runAgent } from './agent.ts';
import { checkProject, runCheck, tryTaskChecks } from './checks.ts';
import { type Job, RunContext } from './context.ts';
import type { Activities, InRun } from './contract.ts';
import { land } from './land.ts';
import { mirror } from './mirror.ts';
import { prepareWorktree } from './prepare.ts';
import { keepWork } from './result.ts';
import { rebaseAndSync, syncPlan } from './sync/index.ts';

/** Cancellation arrives in the replies to heartbeats, so this is how quickly a stop is noticed. */
const HEARTBEAT_MS = 100;
/** Enough for a lock that another git command holds. Retries after a crash do not count. */
const ERRORS_TOLERATED = 5;

export function createActivities(checkout: Checkout): Activities {
  let run: RunContext | undefined;
  let worktreeTurn: Promise<unknown> = Promise.resolve();
  let errors = { activity: '', count: 0 };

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
    if (error instanceof UserError)
      return ApplicationFailure.nonRetryable(error.message, error.name, error.next);
    const activity = `${info.workflowExecution?.runId}/${info.activityId}`;
    errors = { activity, count: errors.activity === activity ? errors.count + 1 : 1 };
    return ApplicationFailure.fromError(error, {
      message: messageOf(error),
      nonRetryable: errors.count >= ERRORS_TOLERATED,
    });
  };

  const activity =
    <Request extends InRun, Result>(body: (job: Job, request: Request) => Promise<Result>) =>
    async (request: Request): Promise<Result> => {
      const context = Context.current();
      const job = { run: contextFor(request), signal: context.cancellationSignal };
      const heart = context.info.isLocal ? undefined : setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      try {
        if (context.info.activityType === 'mirror') return await body(job, request);
        // After an outage a retry can arrive while the attempt before it still runs.
        const turn = worktreeTurn.then(() => {
          job.signal.throwIfAborted();
          return body(job, request);
        });
        worktreeTurn = turn.catch(() => {});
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
    checkProject: activity(checkProject),
    tryTaskChecks: activity(tryTaskChecks),
    prepareWorktree: activity(prepareWorktree),
    runAgent: activity(runAgent),
    runCheck: activity(runCheck),
    land: activity(land),
    keepWork: activity(keepWork),
    mirror: activity(mirror),
  };
}
