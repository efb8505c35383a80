// What a run does about done tasks whose own checks fail on its final commit.
import type { z } from 'zod';
import type { AgentInput } from '../attempt/attempt.ts';
import type { Interruption } from '../attempt/outcome.ts';
import { newRecord, type TaskRecord } from '../attempt/task-record.ts';
import { setAside } from '../recovery/remediation.ts';
import type { Usage } from '../run/spending/usage.ts';
import { type ActiveAgent, type RunState, withAgent, withRecord } from '../run/state.ts';
import type { AgentResources } from '../scheduling/next-step.ts';
import type {
  failingChecksSchema,
  foundRegressionSchema,
  regressionSchema,
  regressionStateSchema,
} from './schema.ts';

export type Regression = z.infer<typeof regressionSchema>;
export type FoundRegression = z.infer<typeof foundRegressionSchema>;
export type FailingChecks = z.infer<typeof failingChecksSchema>;
export type RegressionState = z.infer<typeof regressionStateSchema>;

/** The checks stop at the first that a later task broke, because repairing it may also repair the others. */
export type DoneChecksResult = { found: FoundRegression } | { failing: FailingChecks | null };

export interface RegressionReviewInput extends AgentInput {
  regression: Regression;
}

export interface RegressionReviewResult {
  /** A reviewer that gives no verdict counts as `broken`. */
  outcome: { kind: 'replaced' } | { kind: 'broken' } | Interruption;
  usage: Usage;
}

/** A task that is broken again after this many repairs is set aside, so that tasks cannot undo each other for ever. */
const MAX_REPAIRS = 2;
/** Keeps the run's state far below Temporal's payload limit. */
const ENTRIES_KEPT = 5000;

function withRegressions(state: RunState, change: Partial<RegressionState>): RunState {
  return { ...state, regressions: { ...state.regressions, ...change } };
}

/** What a new run keeps: the reviewers' verdicts and the count of repairs. It runs the checks again. */
export function inheritedRegressions(last: RegressionState): RegressionState {
  return { ...last, checkedAt: null, found: null };
}

export function doneTasksChecked(state: RunState, head: string, result: DoneChecksResult): RunState {
  return 'found' in result
    ? withRegressions(state, { checkedAt: head, found: result.found, failing: null })
    : withRegressions(state, { checkedAt: head, found: null, failing: result.failing, reopened: [] });
}

export function regressionReviewStarted(
  state: RunState,
  { regression, attempts }: FoundRegression,
  { provider, slot, allowance }: AgentResources,
  now: number,
): { state: RunState; active: ActiveAgent; input: RegressionReviewInput } {
  const { taskId, head } = regression;
  const key = { runId: state.runId, sequence: state.sequence + 1, taskId, number: attempts };
  const agent = { key, slot, origin: head, allowance, provider };
  return {
    ...withAgent(state, { ...agent, role: 'review', title: '', batchedTaskIds: [], since: now }),
    input: { ...agent, base: head, earlier: [], regression },
  };
}

/**
 * Records that a later task replaced the checked behaviour on purpose. The task stays done, and the remaining
 * checks run next.
 */
export function behaviourReplaced(state: RunState, { checkId }: FoundRegression): RunState {
  const replaced = [...state.regressions.replaced, checkId].slice(-ENTRIES_KEPT);
  return withRegressions(state, { checkedAt: null, found: null, replaced });
}

/** Opens the task again in the plan, with new attempts that are numbered after those that it took to land. */
export function taskReopened(before: RunState, found: FoundRegression): RunState {
  const { regression, fingerprint, attempts, landedInThisRun } = found;
  const { taskId } = regression;
  const { reopened } = before.regressions;
  const state: RunState = {
    ...withRegressions(before, {
      checkedAt: null,
      found: null,
      reopened: [...reopened, taskId].slice(-ENTRIES_KEPT),
    }),
    edits: [...before.edits, { taskId, reopen: true }],
    tasksDone: Math.max(before.tasksDone - Number(landedInThisRun), 0),
  };
  const record: TaskRecord = {
    ...newRecord({ id: taskId, fingerprint }),
    attempts,
    attemptsBeforeRequeue: attempts,
    regression,
  };
  const repairs = reopened.filter((id) => id === taskId).length;
  return repairs < MAX_REPAIRS ? withRecord(state, record) : setAside(state, record, 'dead_letter');
}
