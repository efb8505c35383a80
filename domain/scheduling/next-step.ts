import type { ProviderName } from '../agent/provider.ts';
import { isMarkedBlocked, type TaskRecord } from '../attempt/task-record.ts';
import { nextForPerson } from '../recovery/dead-letter.ts';
import { type Budget, budgetEnding, budgetLeft, shareOf } from '../run/budget.ts';
import { activeOn, freeSlot, type RunState } from '../run/state.ts';
import { type Ending, STOPPED } from '../run/stop-reason.ts';
import { listed, plural } from '../text.ts';
import { circuitBreaker } from './circuit-breaker.ts';
import { freeProvider, waitingFor } from './provider-backoff.ts';
import type { Assignment, ScheduleSnapshot } from './schedule-snapshot.ts';

/** What an agent is given to start with. */
export interface AgentResources {
  provider: ProviderName;
  slot: number;
  allowance: Budget;
}

export type NextStep =
  | { kind: 'check-project'; closing: boolean }
  | ({ kind: 'attempt' } & Assignment & AgentResources)
  | ({ kind: 'diagnose'; record: TaskRecord } & AgentResources)
  /** Until a signal arrives or an agent ends, or until the given time. */
  | { kind: 'wait'; until: number | null }
  | { kind: 'end'; ending: Ending };

/** Decides what the loop does next. `head` is the commit at the tip of the run's branch. */
export function nextStep(state: RunState, schedule: ScheduleSnapshot, head: string, now: number): NextStep {
  const step = freeSlotCount(state) > 0 ? stepWithFreeSlot(state, schedule, head, now) : WAIT;
  const closes = step.kind === 'end' || (step.kind === 'check-project' && step.closing);
  return closes && state.active.length > 0 ? WAIT : step;
}

export function freeSlotCount({ limits, active }: RunState): number {
  return Math.max(limits.parallel - active.length, 0);
}

const WAIT: NextStep = { kind: 'wait', until: null };

function stepWithFreeSlot(state: RunState, schedule: ScheduleSnapshot, head: string, now: number): NextStep {
  const { total, done, skipped } = schedule.counts;
  const left = total - done - skipped;
  const unchecked = state.project.check !== 'none' && state.project.checkedAt !== head;

  if (left === 0 && !unchecked) return end(state.project.check === 'red' ? RED : finished(schedule));
  if (state.stopping) return end(STOPPED);
  const halt = state.ending ?? state.halt;
  if (halt) return end(halt);
  if (left === 0) return { kind: 'check-project', closing: true };

  const ready = schedule.ready.filter(({ task }) => !activeOn(state, task.id));
  const [next] = ready;
  const { iterations } = state.limits;
  const building = state.active.filter(({ role }) => role === 'build').length;
  const attemptsLeft = (iterations ?? Number.POSITIVE_INFINITY) - state.iterations - building;
  const mayAttempt = attemptsLeft > 0;
  const overspent = budgetEnding(state, now);
  const ailing = overspent ? undefined : dueForDiagnosis(state, mayAttempt);
  if (!ailing) {
    const ending = next ? (overspent ?? circuitBreaker(state)) : stuck(state, schedule, left);
    if (ending) return end(ending);
    if (!mayAttempt) return end(iterationLimit(iterations ?? 0, left));
    if (state.paused) return WAIT;
  }

  // The run's own providers stand in for a crew's while that is held.
  const crew = !ailing && next?.task.provider ? [next.task.provider] : [];
  const provider = freeProvider({ ...state, providers: [...crew, ...state.providers] }, now);
  if (!provider) {
    const deadline = now + (budgetLeft(state, now).timeMs ?? Number.POSITIVE_INFINITY);
    return { kind: 'wait', until: Math.min(waitingFor(state)?.until ?? now, deadline) };
  }
  if (unchecked && state.project.checkedAt === null) return { kind: 'check-project', closing: false };
  const starting = Math.min(ready.length, attemptsLeft) + Number(!!ailing);
  const allowance = shareOf(state, Math.max(Math.min(starting, freeSlotCount(state)), 1), now);
  if (!allowance) return WAIT;
  const start = { provider, allowance, slot: freeSlot(state) };
  if (ailing) return { kind: 'diagnose', record: ailing, ...start };
  return { kind: 'attempt', ...(next as Assignment), ...start };
}

/** What a person asked for is done even during a pause. A diagnosis that only serves an attempt waits for one. */
function dueForDiagnosis(state: RunState, mayAttempt: boolean): TaskRecord | undefined {
  const { paused } = state;
  const records = state.records.filter(({ taskId }) => !activeOn(state, taskId));
  const asked = records.find(({ recovery: { due } }) => due === 'asked' || due === 'recover');
  if (asked || paused) return asked;
  return records.find(({ recovery, setAside }) => recovery.due !== null && (mayAttempt || setAside !== null));
}

function iterationLimit(limit: number, left: number): Ending {
  return {
    reason: 'iteration_limit',
    message: `Reached the limit of ${plural(limit, 'iteration')} with ${plural(left, 'task')} left.`,
    next: 'Run the rest with `ralph run --all`.',
  };
}

function end(ending: Ending): NextStep {
  return { kind: 'end', ending };
}

const RED: Ending = {
  reason: 'red',
  message: 'No task is left, but the project check fails.',
  next: 'Read its output with `ralph logs`, then fix it or add a task that does.',
};

function finished({ counts }: ScheduleSnapshot): Ending {
  const skipped = counts.skipped > 0 ? `, ${counts.skipped} skipped` : '';
  return {
    reason: 'done',
    message: `The plan is done: ${plural(counts.done, 'task')} finished${skipped}.`,
    next: 'Review the commits with `git log`.',
  };
}

function stuck(state: RunState, { counts }: ScheduleSnapshot, left: number): Ending {
  const records = state.records.filter((record) => record.setAside);
  const marked = records.filter(isMarkedBlocked).length;
  const blocked = Math.max(counts.blocked - marked, 0);
  const waiting = left - records.length - blocked;
  const parts = [
    records.length > 0 && `${listed(records.map(({ taskId }) => taskId))} set aside`,
    blocked > 0 && `${blocked} blocked in the plan`,
    waiting > 0 && `${waiting} waiting on ${left - waiting === 1 ? 'it' : 'them'}`,
  ];
  const [only, ...others] = records;
  return {
    reason: 'set_aside',
    message: `What is left needs you: ${parts.filter(Boolean).join(', ')}.`,
    next:
      only && others.length === 0
        ? nextForPerson(only)
        : 'See why with `ralph dead-letter list`, then try again with `ralph requeue ID --hint "…"`.',
  };
}
