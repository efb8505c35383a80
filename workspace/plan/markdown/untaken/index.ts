import { errorAt, isSettled, type Problem, type Task } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import { namesPerson } from '../../fields/people.ts';
import { normalizeText } from '../../identity.ts';
import { STRUCK } from '../checklist/items.ts';
import { type Reading, type Structures, warnOnce } from '../reading.ts';
import { BULLET, type Checkbox, statusOfCheckbox } from '../syntax/checkboxes.ts';
import { referenceKey } from '../syntax/fields.ts';
import { prefixOf } from '../syntax/labels.ts';
import type { MarkdownLine, Outline } from '../syntax/outline.ts';
import { sectionKinds } from '../syntax/section-kinds.ts';
import { readRows } from '../table/index.ts';
import { doubtfulTasks } from './doubtful-tasks.ts';
import { untakenHeadings } from './headings.ts';
import { compareSections } from './sections.ts';
import { planShownAsDone, sectionsShownAsDone, ticksOfOpenTasks } from './shown-as-done.ts';

/** A list item with a mark that is not a checkbox, such as `- [TODO]`, `- [o]` or `- ☐`. */
const OTHER_BOX =
  /^\s*(?:(?:[-*+]|\d+[.)])\s+(?:\[(?:[^\]Px \d]|todo|wip|open|pending|human|manual)\]\s|[⬜🔲]|TODO:)|(?:[-*+]\s+)?[☐□])/iu;

/** Reports what looks like open work but was not read as a task, so that no work is left out silently. */
export function reportUntaken(found: Structures, reading: Reading): Problem[] {
  const { source, inTask } = reading;
  const because = `because the plan's tasks are its ${source}`;
  const outside = (line: MarkdownLine): boolean => !inTask.has(line);
  const open = found.boxes.filter((box) => !box.criterion && statusOfCheckbox(box) !== 'done');
  const inElement = source === '<task> elements' ? linesInAnyElement(found.outline) : new Set();
  const elementLines = new Set(found.elements.map(({ lines }) => lines[0]));
  const boxLines = new Set(found.boxes.map(({ line }) => line));
  const taskLines = new Set(reading.plan.tasks.map(({ line }) => line - 1));
  const problems = [
    ...warnOnce(
      open.map(({ line }) => line).filter((line) => outside(line) && !inElement.has(line)),
      source === 'headings'
        ? 'this box is under no task heading, so it is not a task'
        : source === 'checkboxes'
          ? 'this box will not run, because it is listed as a condition for starting; if it is work, move it among the tasks'
          : `this box is not a task, ${because}`,
    ),
    ...warnOnce(
      found.outline.lines.filter(
        (line) =>
          line.kind === 'text' &&
          outside(line) &&
          !boxLines.has(line) &&
          OTHER_BOX.test(line.text) &&
          !/legend|status|key\b/i.test(line.heading?.text ?? ''),
      ),
      'this item is not a task, because it does not begin with "- [ ]"',
    ),
    ...doubtfulSteps(open, reading, taskLines),
    ...warnOnce(
      found.outline.lines.filter(
        (line) =>
          (line.kind === 'text' &&
            outside(line) &&
            (source === '<task> elements' ? /^\s*<task[\s>]/ : /^\s*<task(?: |>.)/).test(line.text)) ||
          (elementLines.has(line) && !taskLines.has(line.index)),
      ),
      source === '<task> elements'
        ? 'this <task> is not a task, because it has no <name>'
        : `this <task> is not a task, ${because}`,
    ),
    ...doubtfulTasks(found, reading),
    ...ticksOfOpenTasks(found.boxes, reading),
    ...untakenHeadings(found, reading, because),
    ...untakenRows(found, reading, because),
    ...(source === '<task> elements' ? [] : compareSections(found, reading, because)),
    ...sectionsShownAsDone(found.outline, reading.plan.tasks),
    ...planShownAsDone(found.outline, reading),
  ];
  // Of several warnings about one line, the first is the most specific.
  return problems.filter(({ line }, index) => problems.findIndex((other) => other.line === line) === index);
}

/** The lines inside elements such as GSD's `<verification>`, whose checkboxes are criteria. */
function linesInAnyElement({ lines }: Outline): Set<MarkdownLine> {
  let open: string | undefined;
  return new Set(
    lines.filter(({ text }) => {
      open ??= /^\s*<([a-z_-]+)>\s*$/.exec(text)?.[1];
      if (text.includes(`</${open}>`)) open = undefined;
      return open !== undefined;
    }),
  );
}

/** Reports the open steps that an agent should not do, and those that no agent will do. */
function doubtfulSteps(
  open: readonly Checkbox[],
  { plan, source, inTask }: Reading,
  taskLines: ReadonlySet<number>,
): Problem[] {
  let position = 0;
  const steps = open.flatMap(({ line, text, star }) => {
    while ((plan.tasks[position + 1]?.line ?? Number.POSITIVE_INFINITY) <= line.index) position++;
    const task = plan.tasks[position];
    return task && inTask.has(line) && !taskLines.has(line.index) ? { line, text, star, task } : [];
  });
  const forPeople = steps.filter(
    ({ task, text }) =>
      task.status === 'todo' && !task.needsPerson && namesPerson(text) && !namesPerson(task.title),
  );
  const leftOver = steps.filter(
    ({ task, text, star }) =>
      source === 'checkboxes' && task.status === 'done' && !star && !STRUCK.test(text),
  );
  return [
    ...warnOnce(
      forPeople.map(({ line }) => line),
      'this step is meant for a person, but is part of a task that an agent does; make it a task of its own',
    ),
    ...warnOnce(
      leftOver.map(({ line }) => line),
      'this box will not run, because the task above it is ticked; untick that task to have it done',
    ),
  ];
}

/** Reports a table's open rows that match no task, and its done rows whose task is open. */
function untakenRows({ tables }: Structures, { plan, source, inTask }: Reading, because: string): Problem[] {
  const byName = new Map<string, Task>(
    plan.tasks.flatMap((task) =>
      [referenceKey(task.id), normalizeText(task.title)].map((name) => [name, task] as const),
    ),
  );
  const rows = tables
    .filter(({ certain, columns }) => certain || (columns.id !== undefined && columns.status !== undefined))
    .flatMap(readRows)
    .filter(({ row }) => !inTask.has(row.line))
    .map((entry) => ({
      ...entry,
      match:
        byName.get(normalizeText(entry.task.title)) ??
        byName.get(referenceKey(entry.task.id)) ??
        // A summary may give one row to the tasks "2-4".
        byName.get(/^\d+(?=[-–,] ?\d)/.exec(entry.task.id)?.[0] ?? entry.task.id),
    }));
  const left = rows.filter(({ task, match }) => !match && !isSettled(task));
  const stale = rows.filter(({ task, match }) => task.status === 'done' && match?.status === 'todo');
  const [first] = left;
  // A checklist that someone has begun to tick is in use, so it is the plan.
  const ambiguous =
    source === 'checkboxes' &&
    plan.tasks.every(({ status }) => status === 'todo') &&
    left.filter(({ table }) => table.certain && table.columns.status !== undefined).length >
      plan.tasks.length;
  if (first && ambiguous) {
    const message = `the tasks could be this table's rows, or the boxes from line ${plan.tasks[0]?.line}; keep one kind, or put the boxes under a heading "Acceptance criteria"`;
    return [errorAt(first.task.line, message)];
  }
  return [
    ...warnOnce(
      left.map(({ row }) => row.line),
      source === 'table rows'
        ? 'this row is not a task, because its table lacks a "Task" or a "Status" column'
        : `this row is not a task, ${because}`,
    ),
    ...warnOnce(
      stale.map(({ row }) => row.line),
      `this row says done, but the task on line ${stale[0]?.match?.line} is open, and will run`,
    ),
  ];
}

const NOT_A_TASK_HEADING = 'this heading does not begin like "Task 1:", and has no "- [ ]" tasks under it';

/** Explains why a file with task-like lines has no tasks. Returns undefined if it has no such lines. */
export function explainNoTasks({ outline, boxes, headings, tables }: Structures): Problem | undefined {
  const kinds = sectionKinds(outline);
  const causes: [MarkdownLine | undefined, string][] = [
    [
      outline.lines.find(({ kind, text }) => kind === 'text' && /^\s*<task[\s>]/.test(text)),
      'this <task> has no <name>',
    ],
    [
      tables[0]?.header.line,
      'a table of tasks needs a "Task" column, and an "ID", a "Status" or a "Priority" column',
    ],
    [
      outline.lines.find(({ kind, text }) => kind === 'text' && OTHER_BOX.test(text)),
      'this item does not begin with "- [ ]"',
    ],
    [
      (
        [...headings.prefixed, ...headings.numbered.filter(({ label }) => prefixOf(label) !== '')][0]
          ?.heading ?? headings.unlabelled[0]
      )?.line,
      NOT_A_TASK_HEADING,
    ],
    [
      boxes[0]?.line,
      `this box is a ${boxes[0]?.criterion ? 'criterion' : 'condition for starting'}, because it is under "${oneLine(boxes[0]?.lead?.text ?? '', 40)}"`,
    ],
    [
      outline.lines.find(
        ({ kind, text, heading }) => kind === 'text' && BULLET.test(text) && kinds.get(heading) === 'work',
      ),
      'this item does not begin with "- [ ]"',
    ],
    [headings.numbered[0]?.heading.line, NOT_A_TASK_HEADING],
  ];
  const [line, cause] = causes.find(([one]) => one) ?? [];
  return line && errorAt(line.index + 1, `there are no tasks in this file: ${cause}`);
}
