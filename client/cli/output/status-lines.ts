import {
  flakyNote,
  needsPerson,
  type Status,
  type TaskStatus,
  type TaskView,
} from '../../../domain/reporting/status.ts';
import { oneLine, plural } from '../../../domain/text.ts';
import { PROOFS } from '../../../domain/verification/proof.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { paint, plain, type Style } from './terminal.ts';

const MARKS: Record<TaskStatus, [string, Style]> = {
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

export function taskLines(tasks: readonly TaskView[]): string[] {
  const idWidth = tasks.reduce((widest, { id }) => Math.max(widest, Math.min(id.length, 24)), 0);
  return tasks.flatMap((task) => {
    const notes = [
      task.status !== 'todo' && task.status !== 'done' && task.status.replace('_', ' '),
      task.proof && task.proof !== 'tested' && PROOFS[task.proof],
      task.attempts > (task.status === 'todo' ? 0 : 1) && plural(task.attempts, 'attempt'),
    ].filter(Boolean);
    const note = notes.length > 0 ? paint('dim', ` (${notes.join(', ')})`) : '';
    const details = needsPerson(task)
      ? [task.reason && oneLine(task.reason, 500), task.ref && `work: ${task.ref}`]
      : [];
    return [
      `${statusMark(task.status)} ${plain(task.id.padEnd(idWidth))}  ${oneLine(task.title, 100)}${note}`,
      ...details.flatMap((detail) => (detail ? paint('dim', `${' '.repeat(idWidth + 4)}${detail}`) : [])),
    ];
  });
}

/** How the run ended, and the next step. */
export function endingLines(status: Status): string[] {
  const { ending, undelivered, state } = status;
  const flaky = flakyNote(status);
  const style: Style = state === 'done' ? 'green' : state === 'failed' ? 'red' : 'yellow';
  return [
    ...(flaky ? [paint('yellow', flaky)] : []),
    ...(ending ? [paint(style, ending.message)] : []),
    ...(undelivered ? [paint('yellow', undelivered)] : []),
    ...(ending && !(undelivered && state === 'done') ? [`Next: ${plain(ending.next)}`] : []),
  ];
}

/** For a run on a team's workers, whose files and commits are not in the user's clone. */
export function remoteLines(checkout: Checkout): string[] {
  if (!remoteViewFile(checkout).read()) return [];
  const where = `The files of this run are in ${checkout.root}.`;
  return [paint('dim', plain(where))];
}
