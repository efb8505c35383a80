import type { ProviderName } from './agent.ts';
import { alarm } from './alarm.ts';
import type { TaskRef } from './attempt.ts';
import { budgetEnding, budgetLeft } from './budget.ts';
import { nextForPerson } from './dead-letter.ts';
import { type Ending, STOPPED } from './ending.ts';
import { freeProvider, waitingFor } from './holds.ts';
import { isMarkedBlocked, type TaskRecord } from './record.ts';
import type { RunState } from './run-state.ts';
import type { Survey } from './survey.ts';
import { listed, plural } from './text.ts';

export type Step =
  | { kind: 'check-project'; closing: boolean }
  | { kind: 'attempt'; task: TaskRef; companions: TaskRef[]; provider: ProviderName }
  | { kind: 'diagnose'; record: TaskRecord; provider: ProviderName }
  /** Until a signal arrives, or until the given time. */
  | { kind: 'wait'; until: number | null }
  | { kind: 'end'; ending: Ending };

/** Decides what the loop does next. `head` is the commit at the tip of the run's branch. */
export function nextStep(state: RunState, survey: Survey, head: string, now: number): Step {
  const { total, done, skipped } = survey.counts;
  const left = total - done - skipped;
  const unchecked = state.project.check !== 'none' && state.project.checkedAt !== head;

  if (left === 0 && !unchecked) return end(state.project.check === 'red' ? RED : finished(survey));
  if (state.stopping) return end(STOPPED);
  if (state.ending) return end(state.ending);
  if (left === 0) return { kind: 'check-project', closing: true };

  const { next, companions } = survey;
  const { iterations } = state.limits;
  const mayAttempt = iterations === null || state.iterations < iterations;
  const overspent = budgetEnding(state, now);
  const ailing = overspent ? undefined : dueForDiagnosis(state, mayAttempt);
  if (!ailing) {
    const ending = next ? (overspent ?? alarm(state)) : stuck(state, survey, left);
    if (ending) return end(ending);
    if (!mayAttempt) return end(iterationLimit(iterations, left));
    if (state.paused) return { kind: 'wait', until: null };
  }

  // The run's own providers stand in for a crew's while that is held.
  const crew = !ailing && next?.provider ? [next.provider] : [];
  const provider = freeProvider({ ...state, providers: [...crew, ...state.providers] }, now);
  if (!provider) {
    const deadline = now + (budgetLeft(state, now).timeMs ?? Number.POSITIVE_INFINITY);
    return { kind: 'wait', until: Math.min(waitingFor(state)?.until ?? now, deadline) };
  }
  if (unchecked && state.project.checkedAt === null) return { kind: 'check-project', closing: false };
  if (ailing) return { kind: 'diagnose', record: ailing, provider };
  return { kind: 'attempt', task: next as TaskRef, companions, provider };
}

/** What a person asked for is done even during a pause. A diagnosis that only serves an attempt waits for one. */
function dueForDiagnosis({ records, paused }: RunState, mayAttempt: boolean): TaskRecord | undefined {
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

function end(ending: Ending): Step {
  return { kind: 'end', ending };
}

const RED: Ending = {
  reason: 'red',
  message: 'No task is left, but the project check fails.',
  next: 'Read its output with `ralph logs`, then fix it or add a task that does.',
};

function finished({ counts }: Survey): Ending {
  const skipped = counts.skipped > 0 ? `, ${counts.skipped} skipped` : '';
  return {
    reason: 'done',
    message: `The plan is done: ${plural(counts.done, 'task')} finished${skipped}.`,
    next: 'Review the commits with `git log`.',
  };
}

function stuck(state: RunState, { counts }: Survey, left: number): Ending {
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
