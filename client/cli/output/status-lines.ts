import type { TextStyle } from '../../api/format/events.ts';
import {
  describeCriterion,
  describeUnfinished,
  flakyNote,
  formatDuration,
  needsPerson,
  oneLine,
  plural,
  proofLabels,
  proofWarnings,
  taskLabel,
} from '../../api/format/index.ts';
import {
  costsOf,
  describeAgentCall,
  describeEntry,
  describeTotals,
  shortCommit,
} from '../../api/status/costs.ts';
import { teamRunFolder } from '../../api/status/details.ts';
import type { Checkout, Status, TaskStatus, TaskView } from '../../api/types.ts';
import { paint, plain } from './terminal.ts';

const MARKS: Record<TaskStatus, [string, TextStyle]> = {
  done: ['✓', 'green'],
  running: ['▶', 'cyan'],
  todo: ['·', 'dim'],
  skipped: ['-', 'dim'],
  blocked: ['!', 'yellow'],
  dead_letter: ['✗', 'red'],
};

export function statusMark(status: TaskStatus): string {
  return paint(MARKS[status][1], MARKS[status][0]);
}

/** A line for each of a task's attempts and diagnoses, followed by why it did not land and by its roles. */
export function ledgerLines({ ledger }: Pick<TaskView, 'ledger'>): string[] {
  return ledger.flatMap((entry) => [
    describeEntry(entry),
    ...[...(entry.reason ? [entry.reason] : []), ...entry.calls.map(describeAgentCall)].map(
      (line) => `  ${oneLine(line, 300)}`,
    ),
  ]);
}

/** What a running task is doing, and since when. */
function activityOf({ id }: TaskView, agents: Status['agents']): string | undefined {
  const agent = agents.find(({ taskId }) => taskId === id);
  if (agent?.role !== 'build') return undefined;
  const elapsed = formatDuration(Math.max(Date.now() - Date.parse(agent.since), 0));
  return `${agent.verifying ? 'being verified' : 'being built'}, started ${elapsed} ago`;
}

export function taskLines(
  tasks: readonly TaskView[],
  { criteria = false, attempts = false, agents = [] as Status['agents'] } = {},
): string[] {
  const idWidth = tasks.reduce((widest, { id }) => Math.max(widest, Math.min(id.length, 24)), 0);
  return tasks.flatMap((task) => {
    const notes = [
      task.status !== 'todo' && task.status !== 'done' && taskLabel(task),
      task.status === 'running' && activityOf(task, agents),
      ...proofLabels(task),
      task.attempts > (task.status === 'todo' ? 0 : 1) && plural(task.attempts, 'attempt'),
    ].filter(Boolean);
    const note = notes.length > 0 ? paint('dim', ` (${notes.join(', ')})`) : '';
    const results = [task.commit && shortCommit(task.commit), describeTotals(costsOf(task))];
    const details = needsPerson(task)
      ? [task.reason && oneLine(task.reason, 500), task.ref && `work: ${task.ref}`]
      : criteria
        ? [
            task.unfinished && oneLine(describeUnfinished(task.unfinished), 300),
            ...task.criteria.map((one) => oneLine(describeCriterion(one), 300)),
          ]
        : [];
    return [
      `${statusMark(task.status)} ${plain(task.id.padEnd(idWidth))}  ${oneLine(task.title, 100)}${note}`,
      ...[results.filter(Boolean).join(' · '), ...details, ...(attempts ? ledgerLines(task) : [])].flatMap(
        (detail) => (detail ? paint('dim', `${' '.repeat(idWidth + 4)}${detail}`) : []),
      ),
    ];
  });
}

/** Why the run stopped, and the next step. */
export function stopLines(status: Status): string[] {
  const { ending, undelivered, state } = status;
  const flaky = flakyNote(status);
  const style: TextStyle = state === 'done' ? 'green' : state === 'failed' ? 'red' : 'yellow';
  return [
    ...proofWarnings(status.tasks).map((warning) => paint('yellow', warning)),
    ...(flaky ? [paint('yellow', flaky)] : []),
    ...(ending ? [paint(style, ending.message)] : []),
    ...(undelivered ? [paint('yellow', undelivered)] : []),
    ...(ending && !(undelivered && state === 'done') ? [`Next: ${plain(ending.next)}`] : []),
  ];
}

/** Says where the files of a team's run are, because they are not in the user's clone. */
export function remoteLines(checkout: Checkout): string[] {
  const folder = teamRunFolder(checkout);
  return folder ? [paint('dim', `The files of this run are in ${folder}.`)] : [];
}
