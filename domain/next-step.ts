import type { TaskRef } from './attempt.ts';
import { type Ending, STOPPED } from './ending.ts';
import type { RunState } from './run-state.ts';
import type { Survey } from './survey.ts';
import { listed, plural, shellQuote } from './text.ts';

export type Step =
  | { kind: 'check-project' }
  | { kind: 'attempt'; task: TaskRef; companions: TaskRef[] }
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
  if (left === 0) return { kind: 'check-project' };
  if (!survey.next) return end(stuck(state, survey, left));
  if (state.limits.iterations !== null && state.iterations >= state.limits.iterations) {
    return end({
      reason: 'iteration_limit',
      message: `Reached the limit of ${plural(state.limits.iterations, 'iteration')} with ${plural(left, 'task')} left.`,
      next: 'Run the rest with `ralph run --all`.',
    });
  }
  if (state.paused) return { kind: 'wait', until: null };
  if (state.busy && state.busy.until > now) return { kind: 'wait', until: state.busy.until };
  if (unchecked && state.project.checkedAt === null) return { kind: 'check-project' };
  return { kind: 'attempt', task: survey.next, companions: survey.companions };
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
  const ids = state.records.filter((record) => record.setAside).map((record) => record.taskId);
  const waiting = left - ids.length - counts.blocked;
  const parts = [
    ids.length > 0 && `${listed(ids)} set aside`,
    counts.blocked > 0 && `${counts.blocked} blocked in the plan`,
    waiting > 0 && `${waiting} waiting on ${left - waiting === 1 ? 'it' : 'them'}`,
  ];
  const id = ids[0] === undefined ? 'ID' : shellQuote(ids[0]);
  return {
    reason: 'set_aside',
    message: `What is left needs you: ${parts.filter(Boolean).join(', ')}.`,
    next: `See why with \`ralph status\`, then try again with \`ralph requeue ${id} --hint "…"\`.`,
  };
}
