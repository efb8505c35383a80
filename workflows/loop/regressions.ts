// The last steps before a run ends as done: running the done tasks' own checks again, and judging one that fails.
import { CancellationScope, isCancellation } from '@temporalio/workflow';
import type { RegressionReviewRequest } from '../../activities/contract.ts';
import {
  behaviourReplaced,
  doneTasksChecked,
  type FoundRegression,
  type RegressionReviewInput,
  type RegressionReviewResult,
  regressionReviewStarted,
  taskReopened,
} from '../../domain/regressions/regression.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { freeSlot, type RunState, recordOf } from '../../domain/run/state.ts';
import { agentEnded, interrupted } from '../../domain/run/transitions.ts';
import { backoffEvents, doneTasksCheckedEvents, setAsideEvents } from '../../domain/run/workflow-events.ts';
import type { NextStep } from '../../domain/scheduling/next-step.ts';
import { providerAccepted } from '../../domain/scheduling/provider-backoff.ts';
import { agents, cleanup, commands } from '../shared/activities.ts';
import { runAgentActivity } from '../shared/agent-activity.ts';
import { failureMessage, stopsTheRun } from '../shared/failure.ts';
import type { Run } from '../shared/run/run.ts';
import { withinTime } from '../shared/run/time-budget.ts';
import { hostLostOutcome, isHostLost, onLease, withLease } from '../shared/worker-lease.ts';
import type { ActiveAgents } from './active-agents.ts';

const NEVER_STARTED: RegressionReviewResult = { outcome: { kind: 'stopped' }, usage: NO_USAGE };

/** One activity runs all the checks, so the history does not grow with the plan. */
export async function checkDoneTasks(run: Run, commit: string): Promise<void> {
  const { runId, regressions } = run.state;
  const request = { runId, slot: freeSlot(run.state), commit, replaced: regressions.replaced };
  const summary = `The done tasks' checks on ${commit.slice(0, 7)}`;
  const check = () => commands.checkDoneTasks.executeWithOptions({ summary }, [request]);
  const result = await run.during(withinTime(run, check));
  if (result) run.update(doneTasksChecked(run.state, commit, result), doneTasksCheckedEvents(result));
}

export function reopenTask(run: Run, state: RunState, found: FoundRegression): void {
  const { regression } = found;
  const after = taskReopened(state, found);
  run.update(after, [
    { event: 'regression', status: 'reopened', regression },
    ...setAsideEvents(recordOf(after, regression.taskId)),
  ]);
}

export function startRegressionReview(
  { run, agents: activeAgents }: { run: Run; agents: ActiveAgents },
  { found, ...resources }: Extract<NextStep, { kind: 'review-regression' }>,
): void {
  const { state, active, input } = regressionReviewStarted(run.state, found, resources, Date.now());
  run.update(state);
  activeAgents.start(
    active,
    () => reviewOnLease(run, input),
    (agent, result) => {
      const { outcome, usage } = result ?? NEVER_STARTED;
      const ended = agentEnded(run.state, agent, usage);
      if (outcome.kind !== 'replaced' && outcome.kind !== 'broken') {
        const after = interrupted(ended, agent, outcome, Date.now());
        return run.update(after, backoffEvents(agent.provider, after, Date.now()));
      }
      const accepted = providerAccepted(ended, agent.provider, agent.since);
      if (outcome.kind === 'broken') return reopenTask(run, accepted, found);
      run.update(behaviourReplaced(accepted, found), [
        { event: 'regression', status: 'replaced', regression: found.regression },
      ]);
    },
  );
}

function reviewOnLease(run: Run, input: RegressionReviewInput): Promise<RegressionReviewResult> {
  const { runId, taskId } = input.key;
  return withLease(
    { runId, taskId },
    (lease) => review(run, { runId, input: onLease(input, lease) }),
    async () => ({ outcome: hostLostOutcome(), usage: NO_USAGE }),
  );
}

async function review(run: Run, request: RegressionReviewRequest): Promise<RegressionReviewResult> {
  try {
    return await runAgentActivity(agents.reviewRegression, 'Review of a broken check', request);
  } catch (error) {
    if (isHostLost(error)) throw error;
    const { usage } = await CancellationScope.nonCancellable(() => cleanup.endRegressionReview(request));
    if (isCancellation(error)) return { outcome: { kind: 'stopped' }, usage };
    if (stopsTheRun(error)) throw error;
    const { taskId } = request.input.key;
    run.update(run.state, [
      { event: 'regression_review_failed', taskId, detail: failureMessage(error, 400) },
    ]);
    return { outcome: { kind: 'broken' }, usage };
  }
}
