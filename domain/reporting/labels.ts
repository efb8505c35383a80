// The words that views show for a state. JSON keeps its own names, because scripts depend on them.
import type { FailedAttempt } from '../attempt/task-record.ts';
import type { StopCategory } from '../run/stop-reason.ts';
import type { Status, TaskView } from './status.ts';

const SET_ASIDE = 'set aside';

/** How the plan's reader begins the `blocker` of a task that no agent starts. */
export const PERSON_BLOCKERS = { manual: 'meant for a person', placeholder: 'a placeholder' } as const;

/** The cause of a task that a person took over before any attempt had failed. */
export const TAKEN_OVER = 'you have taken it over';

const LABELS: Record<string, string> = {
  dead_letter: SET_ASIDE,
  needs_you: 'waiting for a person',
  clashed: 'conflict',
  outrun: 'checked again',
};

/** The label for a JSON value, where nothing else is known about its task or run. */
export const labelOf = (value: string): string =>
  Object.hasOwn(LABELS, value) ? (LABELS[value] ?? value) : value.replaceAll('_', ' ');

/** `blocked` stands for several things: the agent gave up, the task is a person's, or the plan has that mark. */
export function taskLabel({ status, ref, reason }: Pick<TaskView, 'status' | 'ref' | 'reason'>): string {
  if (status !== 'blocked') return labelOf(status);
  if (reason === TAKEN_OVER) return 'taken over';
  if (ref) return SET_ASIDE;
  return (
    Object.values(PERSON_BLOCKERS).find((start) => reason?.startsWith(`${start}:`)) ??
    'marked as blocked in the plan'
  );
}

const WAITS: Partial<Record<StopCategory, string>> = {
  approval: 'waiting for approval',
  provider: 'waiting for the provider to be fixed',
  held: 'not published',
};

/** The state of a run. If it waits for a person, the label says why. */
export function runLabel({
  state,
  ending,
  deadLetters: { length },
}: Pick<Status, 'state' | 'ending' | 'deadLetters'>): string {
  if (state !== 'needs_you') return labelOf(state);
  const setAside = length > 0 && `${length} ${length === 1 ? 'task' : 'tasks'} ${SET_ASIDE}`;
  return (ending && WAITS[ending.reason]) || setAside || labelOf(state);
}

/**
 * Says that an attempt only repeated the one before: it had no new changes, or the same failure. Null
 * otherwise.
 */
export function repetitionOf({
  class: kind,
  failure,
}: Pick<FailedAttempt, 'class' | 'failure'>): string | null {
  if (kind === 'no_progress') return failure.code === 'no_changes' ? null : 'no new changes';
  const isOwnFailure = !failure.agentError && failure.code !== 'error' && failure.code !== 'hosts_lost';
  return kind === 'failed' && isOwnFailure ? 'the same failure as the attempt before' : null;
}
