import type { PlanStatus } from '../../../../domain/plan/task.ts';
import type { NewTask } from '../../format.ts';
import { nextId } from '../../identity.ts';
import { lineEnding, type TextEdit } from '../../text-edits.ts';
import { setCheckbox, statusOfCheckbox } from '../syntax/checkboxes.ts';
import type { Outline } from '../syntax/outline.ts';
import { detailLines, insertAfter } from '../syntax/writing.ts';
import { type ChecklistItem, isFinishedSection, STRUCK } from './items.ts';

/** Returns the edits that record a status on a checklist item and its steps. */
export function statusEdits(
  { box, steps, task }: ChecklistItem,
  status: PlanStatus,
  tick: string,
): TextEdit[] {
  const edits: TextEdit[] = [];
  const mark = { done: tick, blocked: '!', todo: ' ', skipped: ' ' }[status];
  if (statusOfCheckbox(box) !== (status === 'skipped' ? 'todo' : status)) edits.push(setCheckbox(box, mark));
  if (status === 'done')
    edits.push(
      ...steps.filter((step) => statusOfCheckbox(step) !== 'done').map((step) => setCheckbox(step, tick)),
    );
  if (status === 'todo' && task.status === 'done') edits.push(...steps.map((step) => setCheckbox(step, ' ')));

  const bracketEnd = box.line.offset + box.bullet.length + box.inside.length + 2;
  const end = box.line.offset + box.line.text.trimEnd().length;
  const start = end - box.text.length;
  const cut = (from: number, length: number): TextEdit => ({ start: from, end: from + length, text: '' });
  const struck = STRUCK.exec(box.text);
  if (status === 'skipped' && !struck && !box.star)
    edits.push({ start, end: start, text: '~~' }, { start: end, end, text: '~~' });
  if (status === 'todo' || status === 'blocked') {
    if (struck) edits.push(cut(start, 2), cut(start + 2 + (struck[1]?.length ?? 0), 2));
    if (box.star) edits.push(cut(bracketEnd, box.star.length));
  }
  return edits;
}

const asSubItem = (bullet: string, line: string): string => `${bullet.replace(/\S/g, ' ') || '  '}- ${line}`;

/** Returns the edit that appends a line of detail to a checklist item. */
export function detailEdit(source: string, outline: Outline, { box }: ChecklistItem, text: string): TextEdit {
  return insertAfter(outline.lines[box.end - 1], [asSubItem(box.bullet, text)], lineEnding(source));
}

/**
 * Returns the edit that adds a task in the style of its neighbour. The task goes after `task.after`, or else
 * after the last task outside any "Completed" section.
 */
export function newItemEdit(
  source: string,
  outline: Outline,
  items: readonly ChecklistItem[],
  format: string,
  task: NewTask,
): TextEdit {
  const outermost = items.filter(({ box }) => !box.parent);
  const preceding = items.find((item) => item.task.id === task.after?.id);
  const { box } =
    preceding ??
    outermost.findLast((item) => !isFinishedSection(item.box) && !item.task.needsPerson) ??
    (outermost.at(-1) as ChecklistItem);
  const id =
    task.id ??
    (format === 'checklist' || task.parent ? undefined : nextId(items.map((item) => item.task.id)));
  const label = id === undefined ? '' : /^\d+$/.test(id) ? `${id}. ` : `${id} `;
  const bullet = box.bullet.replace(/\d+/, (number) => String(Number(number) + 1));
  const details = detailLines(task).map((line) => asSubItem(bullet, line));
  const spaced =
    outline.lines[box.line.index - 1]?.kind === 'blank' &&
    outermost.some((other) => other.box.end === box.line.index - 1);
  return insertAfter(
    outline.lines[box.end - 1],
    [...(spaced ? [''] : []), `${bullet}[ ] ${label}${task.title}`, ...details],
    lineEnding(source),
  );
}
