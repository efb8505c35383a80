import { ApplicationFailure } from '@temporalio/activity';
import { UNSIGNED_INPUT } from '../domain/run/signed-payload.ts';
import { createKeyedMutex } from '../workspace/process/mutex.ts';
import type { Checkout } from '../workspace/store/checkout.ts';
import { runAgent } from './agents/build.ts';
import { conversationActivities } from './agents/builtin/index.ts';
import { ConversationDue } from './agents/builtin-agent.ts';
import { diagnose, endDiagnosis } from './agents/diagnose.ts';
import { runPrelude } from './agents/preparation.ts';
import { review } from './agents/review.ts';
import { checkProject, runCheck, tryTaskChecks } from './checks/index.ts';
import type { Job, RunContext } from './context.ts';
import type { Activities, InRun } from './contract.ts';
import { applyLateGates } from './gates/index.ts';
import { land } from './landing/land.ts';
import { arrangeQueue, moveWork } from './landing/merge-queue.ts';
import { keepWork } from './landing/unlanded-work.ts';
import { ask, endCalls } from './pipeline/ask.ts';
import { lookAtBranch } from './pipeline/branch.ts';
import { collectFindings } from './pipeline/findings.ts';
import { addTasks, adoptPlan, showPlan } from './pipeline/plan.ts';
import { publishBranch } from './pipeline/publish.ts';
import { rebaseAndSync, surveyOnly, syncPlan } from './plan/sync/index.ts';
import { notify, runHook } from './reporting/hooks.ts';
import { mirror } from './reporting/publish-state.ts';
import { prepareWorktree } from './worktrees/prepare.ts';
import type { ActivityWrapper } from './wrapper.ts';

type Laned = InRun & { lane?: number; slot?: number; input?: { slot: number } };

export function notThisRun(): ApplicationFailure {
  return ApplicationFailure.nonRetryable(
    "Refused the activity's input: it is not for the current run.",
    UNSIGNED_INPUT,
  );
}

export function activitiesOf(
  checkout: Checkout,
  guard: ActivityWrapper,
  runOf: (runId: string) => RunContext,
): Activities {
  /** By slot, or lane of a pipeline's calls. The loop's own have none. After an outage, a retry can arrive while the try before it still runs. */
  const exclusively = createKeyedMutex<number | undefined>();

  const activity = <Request extends Laned, Result>(
    body: (job: Job, request: Request) => Promise<Result>,
    { atOnce = false } = {},
  ) =>
    guard((request: Request, signal) => {
      const run = runOf(request.runId);
      const lane = request.input?.slot ?? request.slot ?? request.lane;
      const job = { run, slot: run.workSlot(lane ?? 1), signal };
      if (atOnce) return body(job, request);
      return exclusively(lane, () => {
        signal.throwIfAborted();
        return body(job, request);
      });
    });

  const agent = <Request extends Laned, Result>(body: (job: Job, request: Request) => Promise<Result>) =>
    activity((job, request: Request) =>
      body(job, request).catch((error) =>
        error instanceof ConversationDue ? error.handover : Promise.reject(error),
      ),
    );

  return {
    syncPlan: activity(syncPlan),
    rebaseAndSync: activity(rebaseAndSync),
    surveyPlan: activity(surveyOnly),
    arrangeQueue: activity(arrangeQueue),
    moveWork: activity(moveWork),
    checkProject: activity(checkProject),
    tryTaskChecks: activity(tryTaskChecks),
    prepareWorktree: activity(prepareWorktree),
    runAgent: agent(runAgent),
    runCheck: activity(runCheck),
    applyLateGates: activity(applyLateGates),
    review: agent(review),
    land: activity(land),
    keepWork: activity(keepWork),
    diagnose: agent(diagnose),
    endDiagnosis: activity(endDiagnosis),
    runHook: activity(runHook),
    notify: activity(notify),
    runPrelude: agent(runPrelude),
    lookAtBranch: activity(lookAtBranch),
    ask: agent(ask),
    endCalls: activity(endCalls),
    showPlan: activity(showPlan),
    adoptPlan: activity(adoptPlan),
    addTasks: activity(addTasks),
    collectFindings: activity(collectFindings),
    publishBranch: activity(publishBranch),
    mirror: activity(mirror, { atOnce: true }),
    ...conversationActivities(checkout, guard, runOf),
  };
}
