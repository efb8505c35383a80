import type { ProviderName } from '../agent/provider.ts';
import { isMarkedBlocked, lastFailure, mustRunAlone, type TaskRecord } from '../attempt/task-record.ts';
import { personActionFor } from '../recovery/dead-letter.ts';
import type { FoundRegression } from '../regressions/regression.ts';
import {
  type Budget,
  budgetLeft,
  budgetStop,
  deadlineOf,
  isOutOfTime,
  shareOf,
} from '../run/spending/budget.ts';
import { activeOn, freeSlot, type RunState, recordOf, taskCount } from '../run/state.ts';
import { STOP_REQUESTED, type StopReason } from '../run/stop-reason.ts';
import { freeSlotCount, roomForTasks } from './capacity.ts';
import { circuitBreaker } from './circuit-breaker.ts';
import { freeProvider, waitingFor } from './provider-backoff.ts';
import type { Assignment, ScheduleSnapshot } from './schedule-snapshot.ts';

/** What a new agent is given. */
export interface AgentResources {
  provider: ProviderName;
  slot: number;
  allowance: Budget;
}

export type NextStep =
  /** Before the first agent: tries the set-up, the project's checks and a commit. */
  | { kind: 'try-project' }
  /** No task is left, so the result of the project's checks decides how the run ends. */
  | { kind: 'check-project' }
  | ({ kind: 'attempt' } & Assignment & AgentResources)
  | ({ kind: 'diagnose'; record: TaskRecord } & AgentResources)
  /** No task is left that can start, so the own checks of the done tasks run again. */
  | { kind: 'check-done-tasks' }
  | ({ kind: 'review-regression'; found: FoundRegression } & AgentResources)
  | { kind: 'reopen'; found: FoundRegression }
  /** Wait until a command arrives or an agent ends, or until the given time. */
  | { kind: 'wait'; until: number | null }
  | { kind: 'stop'; stopReason: StopReason };

const WAIT: NextStep = { kind: 'wait', until: null };
const stop = (stopReason: StopReason): NextStep => ({ kind: 'stop', stopReason });

/** Decides what the loop does next. `head` is the tip of the run's branch. */
export function nextStep(state: RunState, schedule: ScheduleSnapshot, head: string, now: number): NextStep {
  const step = freeSlotCount(state) > 0 ? stepWithFreeSlot(state, schedule, head, now) : WAIT;
  const endsRun = step.kind === 'stop' || step.kind === 'check-project';
  return endsRun && state.active.length > 0 ? WAIT : step;
}

/** Whether the done tasks' checks have yet to run on the head, or have found a regression that is not handled. */
function awaitsDoneChecks(
  { regressions: { checkedAt, found } }: RunState,
  { hasDoneChecks }: ScheduleSnapshot,
  head: string,
): boolean {
  return hasDoneChecks && (checkedAt !== head || found !== null);
}

/**
 * Whether the branch must not move while its one task runs, so that the task lands on the commit that it
 * started from. The user's new commits and plan edits are synced after that task.
 */
export function branchIsReserved(state: RunState): boolean {
  return state.active.some(
    ({ role, onlyAgent, key }) =>
      role === 'build' &&
      onlyAgent &&
      (state.limits.parallel === 1 || mustRunAlone(recordOf(state, key.taskId))),
  );
}

/** When to look again while every provider is backing off. */
export function backoffEnd(state: RunState, now: number): number {
  return Math.min(waitingFor(state)?.until ?? now, deadlineOf(state) ?? Number.POSITIVE_INFINITY);
}

function stepWithFreeSlot(state: RunState, schedule: ScheduleSnapshot, head: string, now: number): NextStep {
  const { total, done, skipped } = schedule.counts;
  const tasksLeft = total - done - skipped;
  const unchecked = state.project.check !== 'none' && state.project.checkedAt !== head;
  const finalStop = tasksLeft === 0 && !unchecked && stopOfFinishedPlan(state, schedule, head);
  if (finalStop) return stop(finalStop);
  if (state.stopping) return stop(STOP_REQUESTED);
  const stopReason = state.stopReason ?? state.pendingStop;
  if (stopReason) return stop(stopReason);
  if (tasksLeft === 0) return unchecked ? { kind: 'check-project' } : regressionStep(state, head, now);

  const ready = schedule.ready.filter(({ task }) => !activeOn(state, task.id));
  const [next] = ready;
  const limit = state.limits.iterations ?? Number.POSITIVE_INFINITY;
  const attemptsLeft =
    limit - state.iterations - taskCount(state.active.filter(({ role }) => role === 'build'));
  const overspent = budgetStop(state, now);
  const toDiagnose = overspent ? undefined : dueForDiagnosis(state, attemptsLeft > 0);
  if (!toDiagnose) {
    // The remaining tasks need a person. Before stopping, confirm that the tasks shown as done still pass
    // their checks.
    if (!next && state.landed > 0 && awaitsDoneChecks(state, schedule, head))
      return regressionStep(state, head, now);
    const obstacle = next ? (overspent ?? circuitBreaker(state)) : nothingReady(state, schedule, tasksLeft);
    if (obstacle) return stop(withNoVerdict(state, obstacle));
    if (attemptsLeft <= 0)
      return stop(
        withNoVerdict(state, { code: 'iteration_limit', reason: 'iteration_limit', limit, tasksLeft }),
      );
    if (state.paused) return WAIT;
  }

  // While a crew's provider is backing off, the run's own providers replace it.
  const crew = !toDiagnose && next?.task.provider ? [next.task.provider] : [];
  const provider = freeProvider({ ...state, providers: [...crew, ...state.providers] }, now);
  if (!provider) return { kind: 'wait', until: backoffEnd(state, now) };
  if (state.project.checkedAt === null) return { kind: 'try-project' };

  const starting = Math.min(ready.length, attemptsLeft) + Number(!!toDiagnose);
  // A task keeps its share of the budget while it is verified, so reserve shares for the tasks that will
  // start meanwhile.
  const allowance = shareOf(state, Math.max(Math.min(starting, roomForTasks(state)), 1), now);
  if (!allowance) return WAIT;
  const resources = { provider, allowance, slot: freeSlot(state) };
  if (toDiagnose) return { kind: 'diagnose', record: toDiagnose, ...resources };
  return { kind: 'attempt', ...(next as Assignment), ...resources };
}

/**
 * The stop reason when no task is left. Undefined until the done tasks' own checks have run on `head`, and
 * their failures are handled.
 */
function stopOfFinishedPlan(
  state: RunState,
  schedule: ScheduleSnapshot,
  head: string,
): StopReason | undefined {
  if (awaitsDoneChecks(state, schedule, head)) return undefined;
  const { check, failedBefore } = state.project;
  if (check === 'red') return { code: 'project_red', reason: 'red', failedBefore };
  const { done, skipped } = schedule.counts;
  const planDone = { code: 'plan_done', reason: 'done', done, skipped } as const;
  const { failing } = state.regressions;
  return schedule.hasDoneChecks && failing ? { ...planDone, failingChecks: failing } : planDone;
}

function regressionStep(state: RunState, head: string, now: number): NextStep {
  if (state.active.length > 0) return WAIT;
  const { checkedAt, found } = state.regressions;
  const overspent = budgetStop(state, now);
  // Checks cost only time, so they run even if the rest of the budget is spent.
  if (checkedAt !== head || !found)
    return overspent && isOutOfTime(state, now) ? stop(overspent) : { kind: 'check-done-tasks' };
  if (!state.reviewEnabled || overspent) return { kind: 'reopen', found };
  if (state.paused) return WAIT;
  const provider = freeProvider(state, now);
  if (!provider) return { kind: 'wait', until: backoffEnd(state, now) };
  const resources = {
    provider: state.reviewer ?? provider,
    slot: freeSlot(state),
    allowance: budgetLeft(state, now),
  };
  return { kind: 'review-regression', found, ...resources };
}

/**
 * A diagnosis that a person asked for runs even during a pause. An automatic one runs only if the task is
 * set aside, or if another attempt can follow it.
 */
function dueForDiagnosis(state: RunState, mayAttempt: boolean): TaskRecord | undefined {
  const records = state.records.filter(({ taskId }) => !activeOn(state, taskId));
  const asked = records.find(({ recovery: { due } }) => due === 'asked' || due === 'recover');
  if (asked || state.paused) return asked;
  return records.find(({ recovery, setAside }) => recovery.due !== null && (mayAttempt || setAside !== null));
}

function nothingReady(
  state: RunState,
  { counts, forPerson }: ScheduleSnapshot,
  tasksLeft: number,
): StopReason {
  const records = state.records.filter((record) => record.setAside);
  const blocked = Math.max(counts.blocked - records.filter(isMarkedBlocked).length, 0);
  const [first] = records;
  const regression = records.find((record) => record.regression)?.regression;
  return {
    code: 'tasks_set_aside',
    reason: 'set_aside',
    taskIds: records.map(({ taskId }) => taskId),
    blocked,
    waiting: tasksLeft - records.length - blocked,
    action: first && records.length === 1 ? personActionFor(first) : null,
    ...(regression && { regression }),
    ...(forPerson && { forPerson }),
  };
}

function withNoVerdict({ records, reviewEnabled }: RunState, stopReason: StopReason): StopReason {
  const noVerdict = reviewEnabled && records.some((record) => lastFailure(record)?.code === 'no_verdict');
  return noVerdict && stopReason.reason !== 'budget' ? { ...stopReason, noVerdict } : stopReason;
}
