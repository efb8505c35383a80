// ralph's messages advise commands. The page names its own buttons instead, and has its own words for states.
import { labelOf, taskLabel } from '../../api/format/index.ts';
import type { RunOverview } from '../../api/status/views/overview.ts';
import type { Status, TaskView } from '../../api/types.ts';

const NEXT_STEPS: Partial<Record<NonNullable<RunOverview['stopCode']>, string>> = {
  plan_done: '',
  pipeline_done: '',
  repair_done: '',
  plan_approval: '',
  push_approval: '',
  stop_requested: '',
  pause_expired: '',
  project_red: 'Fix the check, or add a task that does.',
  too_many_set_aside: 'Try them again, or skip them.',
  same_failure: 'Fix that cause and try the tasks again, or press Resume to go on without them.',
  same_diagnosis: 'Fix that cause and try the tasks again, or press Resume to go on without them.',
  iteration_limit: 'Start a run for the rest.',
  budget_spent: 'Raise the budget to go on.',
  invalid_draft: 'Correct the file, or reject the draft.',
  review_blocks_publishing: 'Fix the findings on the branch, then press Resume.',
};

/** A command that the page has no button for stays as it is. */
const REWORDINGS: [RegExp, string][] = [
  [/run `ralph resume[^`]*` from that shell/g, 'press Resume. A changed variable needs a new `ralph ui`'],
  [
    /Run `ralph resume[^`]*` to take that work in, or `ralph stop --now[^`]*`/g,
    'Press Resume to take that work in, or Stop now',
  ],
  [/Raise it with `ralph resume[^`]*`/g, 'Give a higher budget'],
  [/(?:Continue with|Run) `ralph resume[^`]*`/g, 'Press Resume'],
  [/(?:run )?`ralph resume[^`]*` does/g, 'Resume does'],
  [/run `ralph resume[^`]*`/g, 'press Resume'],
  [/run `ralph approve[^`]*`/g, 'press Approve'],
  [/(?:Start one with|Then run|Start again with) `ralph run[^`]*`(?: again)?/g, 'Start a run'],
  [/`ralph run` with other options/g, 'start a run with other options'],
  [/ and a --model that/g, ' with a model that'],
  [/run `ralph redo [^`]*`/g, 'press Redo'],
  [/Run `ralph requeue (\S+)` or `ralph task skip [^`]*`/g, 'Try $1 again, or skip it'],
  [/Or leave it out with `ralph task skip [^`]*`/g, 'Or skip it'],
  [
    /(?:Watch it with `ralph attach`, or end it with `ralph stop`|Wait for it with `ralph attach`, or use `ralph stop --now`)/g,
    'Wait for it to end, or stop it',
  ],
  [
    / ?See (?:which with |why with )?`ralph (?:task list|dead-letter \w+|pipeline (?:status|show|list))[^`]*`\./g,
    '',
  ],
  [/Call open_task to/g, 'Press Take over to'],
  [/Add --parallel 1/g, 'Set the agents at once to 1'],
];

export function inPageWords(text: string): string {
  return REWORDINGS.reduce((result, [pattern, words]) => result.replace(pattern, words), text).trim();
}

/** Why a run has stopped and what to do about it, for a reader who has the page's buttons. */
export function describeEnding({ ending, pipeline }: Status, code: RunOverview['stopCode']): string {
  if (!ending) return '';
  // After a pipeline, the next step is about its branch or its pull request.
  const own = code && !(pipeline && ending.reason === 'done') ? NEXT_STEPS[code] : undefined;
  return inPageWords(`${ending.message} ${own ?? ending.next}`);
}

/** Leaves a first word alone if it is a file's name or other code. */
export const capitalised = (text: string): string =>
  text.replace(/^[a-z](?=[a-z'-]*[,:.]?(?:\s|$))/, (letter) => letter.toUpperCase());

const STATES: Record<string, string> = { todo: 'to do', idle: 'not running' };

export const stateLabel = (state: string): string =>
  (Object.hasOwn(STATES, state) && STATES[state]) || labelOf(state);

export function taskStateLabel(
  task: TaskView,
  { agents }: Pick<Status, 'agents'>,
  folders: RunOverview['folders'] = [],
): string {
  if (task.status !== 'running' && folders.some(({ taskId }) => taskId === task.id)) return 'taken over';
  const own = task.status === 'running' ? agents.filter(({ taskId }) => taskId === task.id) : [];
  if (own.length === 0) return task.status === 'todo' ? stateLabel('todo') : taskLabel(task);
  if (own.some(({ role }) => role !== 'build')) return 'diagnosing';
  return own.every(({ verifying }) => verifying) ? 'verifying' : 'building';
}

export const clockTime = (at: number, seconds = false): string =>
  new Date(at).toLocaleTimeString([], { timeStyle: seconds ? 'medium' : 'short' });

export const dateAndTime = (at: number): string =>
  new Date(at).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
