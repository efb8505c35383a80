import { groupBy } from '../../../../domain/collections.ts';
import type { Problem, Task } from '../../../../domain/plan/task.ts';
import { parseStatusWord } from '../../fields/status-words.ts';
import { normalizeText } from '../../identity.ts';
import { labelOf } from '../checklist/items.ts';
import { readHeading } from '../headings/sections.ts';
import { phaseKey } from '../phases/names.ts';
import { type Reading, warnOnce } from '../reading.ts';
import { type Checkbox, statusOfCheckbox } from '../syntax/checkboxes.ts';
import { findFields, referenceKey } from '../syntax/fields.ts';
import { type Heading, headingPath, type MarkdownLine, type Outline, titleOf } from '../syntax/outline.ts';
import { readStatusCell } from '../table/find.ts';

/** Matches a status that is about the document or a part of the work, as in "Design complete". */
const PARTLY_DONE =
  /\b(?:plan\w*|design|spec\w*|research|analysis|draft|phase|ready|not|partial\w*)\b|\b\d\d?%/i;

/** Reports a status at the top or the end of the file that says done, although no task is marked done. */
export function planShownAsDone(outline: Outline, { plan: { tasks }, inTask }: Reading): Problem[] {
  if (tasks.some(({ status }) => status === 'done') || !tasks.some(({ status }) => status === 'todo'))
    return [];
  const title = titleOf(outline);
  const end = outline.lines[(tasks.at(-1)?.line ?? 0) - 1]?.heading?.end ?? 0;
  const isAtTop = ({ heading }: MarkdownLine): boolean => !heading || heading === title;
  const lines = outline.lines
    .filter((line) => !inTask.has(line) && (isAtTop(line) || line.index >= end))
    // The status may be in front matter or in a quote.
    .map((line): MarkdownLine => (line.kind === 'hidden' || line.quoted ? { ...line, kind: 'text' } : line));
  const statuses = findFields(lines).filter(({ name }) => name === 'status');
  const saysDone = (value: string): boolean =>
    !PARTLY_DONE.test(value) && value.split(/\P{L}+/u, 4).some((word) => parseStatusWord(word) === 'done');
  // Several statuses after the tasks belong to the items of some other list.
  const isList = statuses.filter(({ line }) => !isAtTop(line)).length > 1;
  const own = statuses.filter(({ line }) => isAtTop(line) || !isList);
  // A BMAD story gives its status under a heading.
  const headed = outline.lines
    .filter(({ kind, heading }) => kind === 'text' && heading?.level === 2 && /^status$/i.test(heading.text))
    .slice(0, 1)
    .map((line) => ({ line, value: line.text }));
  return warnOnce(
    [...own, ...headed].flatMap(({ line, value }) => (saysDone(value) ? line : [])),
    'this line shows the plan as done, but none of its tasks is marked done, so they will run',
  );
}

/** Reports a section that its status, its heading or a summary table shows as done, although none of its tasks is. */
export function sectionsShownAsDone(outline: Outline, tasks: readonly Task[]): Problem[] {
  const { lines } = outline;
  const title = titleOf(outline);
  // A phase may be named in several places, and any other section in one.
  const keyOf = (heading: Heading | undefined): string =>
    heading && heading !== title ? phaseKey(heading.text) || String(heading.line.index) : '';
  const inSection = groupBy(
    tasks.flatMap((task) =>
      headingPath(lines[task.line - 1]?.heading)
        .filter(({ line }) => line.index !== task.line - 1 || phaseKey(line.text))
        .map((heading) => ({ key: keyOf(heading), task })),
    ),
    ({ key }) => key,
  );
  const unstarted = new Set(
    [...inSection].flatMap(([key, all]) =>
      key && all.every(({ task }) => task.status === 'todo') ? key : [],
    ),
  );
  const doneLines = new Set(
    findFields(lines).flatMap(({ name, line, value }) =>
      name === 'status' && readStatusCell(value)?.meaning === 'done' ? line : [],
    ),
  );
  const shown = lines.filter((line) => {
    const { text, kind, heading } = line;
    if (doneLines.has(line)) return unstarted.has(keyOf(heading));
    if (kind === 'heading')
      return unstarted.has(phaseKey(text)) && (readHeading(text).marked === 'done' || text.includes('✅'));
    const [, first = '', ...others] = kind === 'text' && /^\s*\|/.test(text) ? text.split('|') : [];
    return unstarted.has(phaseKey(first)) && others.some((cell) => readStatusCell(cell)?.meaning === 'done');
  });
  return warnOnce(
    shown,
    'this line shows a section as done, but none of its tasks is marked done, so they will run',
  );
}

/** Reports a ticked checkbox, in an index of the plan's tasks, whose task is open. */
export function ticksOfOpenTasks(boxes: readonly Checkbox[], { plan, source, inTask }: Reading): Problem[] {
  const open = new Map(
    plan.tasks.flatMap((task) => (task.status === 'todo' ? [[referenceKey(task.id), task]] : [])),
  );
  const stale = boxes.flatMap((box) => {
    const isTicked = source !== 'checkboxes' && !inTask.has(box.line) && statusOfCheckbox(box) === 'done';
    const task = isTicked && open.get(referenceKey(labelOf(box)));
    return task && normalizeText(box.text).includes(normalizeText(task.title).slice(0, 8))
      ? { box, task }
      : [];
  });
  return warnOnce(
    stale.map(({ box }) => box.line),
    `this box is ticked, but the task on line ${stale[0]?.task.line} is open, and will run`,
  );
}
