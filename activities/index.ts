import { ApplicationFailure, Context } from '@temporalio/activity';
import { UNSIGNED_INPUT } from '../domain/run/signed-payload.ts';
import { createKeyedMutex } from '../workspace/process/mutex.ts';
import { timeAsleepSince } from '../workspace/process/sleep.ts';
import type { Checkout } from '../workspace/store/checkout.ts';
import { conversationActivities } from './agents/builtin/index.ts';
import { ConversationRequired } from './agents/builtin-agent.ts';
import { build } from './agents/roles/build.ts';
import { diagnose, endDiagnosis } from './agents/roles/diagnose.ts';
import { pickCandidate } from './agents/roles/pick.ts';
import { runPreparationStep } from './agents/roles/preparation.ts';
import { review } from './agents/roles/review.ts';
import { checkCandidate } from './checks/candidate.ts';
import { inCheckSlot } from './checks/check-slot.ts';
import { checkCandidateOnce, confirmFailure } from './checks/first-failure.ts';
import { checkProject, tryProject, tryTaskChecks } from './checks/index.ts';
import { awaitChild, terminateChild } from './child-workflows.ts';
import type { Job, RunContext } from './context.ts';
import type { Activities, InRun } from './contract.ts';
import { inspectCandidate, inspectPlacement } from './gates/index.ts';
import { land } from './landing/land.ts';
import { arrangeQueue } from './landing/merge-queue.ts';
import { keepWork } from './landing/unlanded-work.ts';
import { ask, endCalls } from './pipeline/ask.ts';
import { inspectBranch } from './pipeline/branch.ts';
import { collectFindings } from './pipeline/findings.ts';
import { addTasks, adoptPlan, showPlan } from './pipeline/plan.ts';
import { publishBranch } from './pipeline/publish.ts';
import { readSchedule, syncPlan } from './plan/sync/index.ts';
import { checkDoneTasks } from './regressions/check-done-tasks.ts';
import { endRegressionReview, reviewRegression } from './regressions/review.ts';
import { mergeIntoRound } from './repair/merge.ts';
import { pushRound } from './repair/push.ts';
import { notify, runHook } from './reporting/hooks.ts';
import { publishState } from './reporting/publish-state.ts';
import { rebaseAndFollow } from './reporting/rebased-commits.ts';
import { restoreCandidate } from './worktrees/restore.ts';
import type { ActivityWrapper } from './wrapper.ts';

type SlotRequest = InRun & { slot?: number; input?: { slot: number } };

export function notThisRun(): ApplicationFailure {
  return ApplicationFailure.nonRetryable(
    "Refused the activity's input: it is not for the current run.",
    UNSIGNED_INPUT,
  );
}

export function activitiesOf(
  checkout: Checkout,
  wrap: ActivityWrapper,
  runOf: (runId: string) => RunContext,
): Activities {
  // After an outage, a retry can arrive while the previous try still runs. So each slot of a run has a mutex,
  // and the activities that use no slot share one.
  const exclusively = createKeyedMutex<string>();

  const activity = <Request extends SlotRequest, Result>(
    body: (job: Job, request: Request) => Promise<Result>,
    { exclusive = true } = {},
  ) =>
    wrap((request: Request, signal) => {
      const run = runOf(request.runId);
      const slot = request.input?.slot ?? request.slot;
      const job = { run, slot: run.workSlot(slot ?? 1), signal };
      if (!exclusive) return body(job, request);
      return exclusively(`${run.checkout.id} ${slot}`, () => {
        signal.throwIfAborted();
        return body(job, request);
      });
    });

  const agent = <Request extends SlotRequest, Result>(
    body: (job: Job, request: Request) => Promise<Result>,
  ) =>
    activity((job, request: Request) =>
      body(job, request).catch((error) =>
        error instanceof ConversationRequired ? error.request : Promise.reject(error),
      ),
    );

  const verifying = <Request extends SlotRequest, Result>(
    body: (job: Job, request: Request) => Promise<Result>,
  ) => activity((job, request: Request) => body(inCheckSlot(job), request));

  /** These belong to no attempt, so no later activity would end their processes after a cancellation. */
  const onCommit = <Request extends SlotRequest, Result>(
    body: (job: Job, request: Request) => Promise<Result>,
  ) =>
    activity((job, request: Request) =>
      body(job, request).catch(async (error) => {
        if (Context.current().cancellationDetails?.cancelRequested)
          await inCheckSlot(job).slot.stopProcesses();
        throw error;
      }),
    );

  return {
    runPreparationStep: agent(runPreparationStep),
    build: agent(build),
    review: agent(review),
    pickCandidate: agent(pickCandidate),
    diagnose: agent(diagnose),
    reviewRegression: agent(reviewRegression),
    ask: agent(ask),
    restoreCandidate: activity(restoreCandidate),
    inspectCandidate: verifying(inspectCandidate),
    inspectPlacement: verifying(inspectPlacement),
    checkCandidate: verifying(checkCandidate),
    checkCandidateOnce: verifying(checkCandidateOnce),
    confirmFailure: verifying(confirmFailure),
    land: verifying(land),
    tryProject: onCommit(tryProject),
    checkProject: onCommit(checkProject),
    tryTaskChecks: onCommit(tryTaskChecks),
    checkDoneTasks: onCommit(checkDoneTasks),
    rebaseAndSync: onCommit(rebaseAndFollow),
    mergeIntoRound: onCommit(mergeIntoRound),
    runHook: activity(runHook),
    keepWork: activity(keepWork),
    endDiagnosis: activity(endDiagnosis),
    endRegressionReview: activity(endRegressionReview),
    endCalls: activity(endCalls),
    syncPlan: activity(syncPlan),
    readSchedule: activity(readSchedule),
    arrangeQueue: activity(arrangeQueue),
    inspectBranch: activity(inspectBranch),
    showPlan: activity(showPlan),
    adoptPlan: activity(adoptPlan),
    addTasks: activity(addTasks),
    collectFindings: activity(collectFindings),
    publishBranch: activity(publishBranch),
    pushRound: activity(pushRound),
    notify: activity(notify),
    publishState: activity(publishState, { exclusive: false }),
    awaitChild: wrap(awaitChild),
    terminateChild: wrap(terminateChild),
    timeAsleep: wrap(async ({ since }) => ({ ms: timeAsleepSince(since) })),
    ...conversationActivities(checkout, wrap, runOf),
  };
}
