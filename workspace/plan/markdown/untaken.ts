import { errorAt, isSettled, type Problem, type Task, warningAt } from '../../../domain/plan/task.ts';
import { oneLine } from '../../../domain/text.ts';
import { groupBy, normalizeText } from '../identity.ts';
import { namesPerson } from '../people.ts';
import { type Checkbox, statusOfCheckbox } from './checkboxes.ts';
import { referenceKey } from './fields.ts';
import { idOfLabel, prefixOf } from './labels.ts';
import { type Heading, headingPath, type MarkdownLine, type Outline } from './outline.ts';
import { readPhaseName } from './phase-names.ts';
import type { Reading } from './reading.ts';
import { readHeading } from './sections.ts';
import { readRows } from './table-plan.ts';
import { readStatusCell, type TaskTable } from './tables.ts';
import type { TaskElement } from './task-elements.ts';
import { byPrefix, type HeadingCandidates, type LabelledHeading } from './task-headings.ts';

/** Everything in a Markdown file that may be a task. */
export interface Structures {
  outline: Outline;
  boxes: readonly Checkbox[];
  headings: HeadingCandidates;
  tables: readonly TaskTable[];
  elements: readonly TaskElement[];
}

/** A list item with a mark that is not a checkbox, such as `- [TODO]`, `- [o]` or `- ☐`. */
const OTHER_BOX =
  /^\s*(?:(?:[-*+]|\d+[.)])\s+(?:\[(?:[^\]Px \d]|todo|wip|open|pending|human|manual)\]\s|[⬜🔲]|TODO:)|(?:[-*+]\s+)?[☐□])/iu;

/** One warning, on the first of several lines that share a fault. */
function warnOnce(lines: readonly MarkdownLine[], message: string): Problem[] {
  const [first, second] = lines;
  const more = second ? ` (${lines.length - 1} more like it, from line ${second.index + 1})` : '';
  return first ? [warningAt(first.index + 1, message + more)] : [];
}

/** Reports what looks like open work but was not read as a task, so that no work is left out silently. */
export function reportUntaken(found: Structures, reading: Reading): Problem[] {
  const { source, inTask } = reading;
  const because = `because the plan's tasks are its ${source}`;
  const outside = (line: MarkdownLine): boolean => !inTask.has(line);
  const open = found.boxes.filter((box) => !box.criterion && statusOfCheckbox(box) !== 'done');
  const inElement = source === '<task> elements' ? linesInAnyElement(found.outline) : new Set();
  const boxLines = new Set(found.boxes.map(({ line }) => line));
  const taskLines = new Set(reading.plan.tasks.map(({ line }) => line - 1));
  return [
    ...warnOnce(
      open.map(({ line }) => line).filter((line) => outside(line) && !inElement.has(line)),
      source === 'headings'
        ? 'this box is under no task heading, so it is not a task'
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
    ...warnOnce(
      stepsForPeople(open, reading, taskLines),
      'this step is meant for a person, but is part of a task that an agent does; make it a task of its own',
    ),
    ...warnOnce(
      found.elements.flatMap(({ lines }) => lines[0] ?? []).filter(({ index }) => !taskLines.has(index)),
      `this <task> is not a task, ${because}`,
    ),
    ...untakenHeadings(found, reading, because),
    ...untakenRows(found, reading, because),
    ...phasesShownAsDone(found.outline, reading.plan.tasks),
  ];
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

function stepsForPeople(
  open: readonly Checkbox[],
  { plan, inTask }: Reading,
  taskLines: ReadonlySet<number>,
): MarkdownLine[] {
  let position = 0;
  return open.flatMap(({ line, text }) => {
    while ((plan.tasks[position + 1]?.line ?? Number.POSITIVE_INFINITY) <= line.index) position++;
    const task = plan.tasks[position];
    const isStep = inTask.has(line) && !taskLines.has(line.index);
    return isStep &&
      task?.status === 'todo' &&
      !task.needsPerson &&
      namesPerson(text) &&
      !namesPerson(task.title)
      ? line
      : [];
  });
}

function untakenHeadings(
  { outline, headings }: Structures,
  { plan, source, inTask }: Reading,
  because: string,
): Problem[] {
  const withTasks = new Set(plan.tasks.flatMap(({ line }) => headingPath(outline.lines[line - 1]?.heading)));
  const keys = new Set(plan.tasks.map(({ id }) => referenceKey(id)));
  const isOpen = (heading: Heading): boolean =>
    !inTask.has(heading.line) &&
    !headingPath(heading).some(
      ({ text }) => readHeading(text).marked === 'done' || /✅|\b(?:completed?|done)\b/i.test(text),
    );
  const isEmpty = ({ heading }: Pick<LabelledHeading, 'heading'>): boolean =>
    isOpen(heading) && !withTasks.has(heading);
  const lists = new Set(plan.tasks.map(({ line }) => outline.lines[line - 1]?.heading?.parent));
  const amongTasks = (one: LabelledHeading): boolean =>
    headings.hasStatus(one) || (source === 'headings' && lists.has(one.heading.parent));
  const isPhase = ({ heading }: LabelledHeading): boolean => readPhaseName(heading.text) !== undefined;
  const worded = headings.numbered.filter((one) => prefixOf(one.label) !== '' && !isPhase(one));
  const series = headings.numbered.filter(headings.hasStatus).length > headings.numbered.length / 2;
  const left = [
    ...headings.tasks.filter(
      ({ label }) => source === 'headings' || !keys.has(referenceKey(idOfLabel(label))),
    ),
    ...headings.prefixed.filter(({ label }) => !keys.has(referenceKey(label))),
    // A PRD's US-001 headings state the requirements that its tasks meet.
    ...headings.stories.filter((one) => /^story/i.test(one.label) || amongTasks(one)),
    ...headings.numbered.filter(
      (one) => !isPhase(one) && (prefixOf(one.label) ? amongTasks(one) : headings.hasStatus(one) && series),
    ),
  ].filter(isEmpty);

  // Checkboxes under "F1: Fix the parser" may be the steps of one task. Those with ids of their own are not.
  const unnumbered = source === 'checkboxes' && plan.format === 'checklist';
  const split = [
    ...headings.prefixed,
    ...headings.stories,
    ...byPrefix(worded)
      .filter((series) => series.length > 1)
      .flat(),
  ].filter(
    ({ heading }) => unnumbered && withTasks.has(heading) && heading.parent !== undefined && isOpen(heading),
  );

  const phases = outline.headings.flatMap((heading) => {
    const name = readPhaseName(heading.text);
    return name
      ? { heading, name: `${name.word} ${name.number}`, series: `${name.word} ${heading.parent?.line.index}` }
      : [];
  });
  const filled = new Set(
    phases.flatMap(({ heading, name, series }) => (withTasks.has(heading) ? [name, series] : [])),
  );
  const linesOf = (some: readonly Pick<LabelledHeading, 'heading'>[]): MarkdownLine[] =>
    some.map(({ heading }) => heading.line).sort((a, b) => a.index - b.index);
  return [
    ...warnOnce(linesOf(left), `this heading looks like a task but is not read as one, ${because}`),
    ...warnOnce(
      linesOf(split),
      'this heading is not read as a task, so each box under it is one; to make the boxes its steps, begin it with "Task 1:"',
    ),
    ...warnOnce(
      linesOf(phases.filter((one) => isEmpty(one) && filled.has(one.series) && !filled.has(one.name))),
      `nothing in this phase will run, ${because} and the phase has none`,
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
      match: byName.get(normalizeText(entry.task.title)) ?? byName.get(referenceKey(entry.task.id)),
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

/** Reports a phase that its heading or a summary table shows as done, although none of its tasks is. */
function phasesShownAsDone({ lines }: Outline, tasks: readonly Task[]): Problem[] {
  const keyOf = (text: string): string => {
    const name = readPhaseName(text);
    return name ? `${name.word} ${name.number}` : '';
  };
  const inPhase = groupBy(
    tasks.flatMap((task) =>
      headingPath(lines[task.line - 1]?.heading).map(({ text }) => ({ key: keyOf(text), task })),
    ),
    ({ key }) => key,
  );
  const unstarted = new Set(
    [...inPhase].flatMap(([key, all]) => (key && all.every(({ task }) => task.status === 'todo') ? key : [])),
  );
  const shown = lines.filter(({ text, kind }) => {
    if (kind === 'heading')
      return unstarted.has(keyOf(text)) && (readHeading(text).marked === 'done' || text.includes('✅'));
    const [, first = '', ...others] = kind === 'text' && /^\s*\|/.test(text) ? text.split('|') : [];
    return unstarted.has(keyOf(first)) && others.some((cell) => readStatusCell(cell)?.meaning === 'done');
  });
  return warnOnce(
    shown,
    'this line shows a phase as done, but none of its tasks is marked done, so they will run',
  );
}

/** Explains why a file with task-like lines has no tasks. Returns undefined if it has no such lines. */
export function explainNoTasks({ outline, boxes, headings, tables }: Structures): Problem | undefined {
  const causes: [MarkdownLine | undefined, string][] = [
    [tables[0]?.header.line, 'this table needs an "ID" or a "Status" column to be read as tasks'],
    [
      outline.lines.find(({ kind, text }) => kind === 'text' && OTHER_BOX.test(text)),
      'this item does not begin with "- [ ]"',
    ],
    [
      [...headings.prefixed, ...headings.numbered.filter(({ label }) => prefixOf(label) !== '')][0]?.heading
        .line,
      'this heading does not begin like "Task 1:", and has no "- [ ]" tasks under it',
    ],
    [
      boxes[0]?.line,
      `this box is a criterion, because it is under "${oneLine(boxes[0]?.lead?.text ?? '', 40)}"`,
    ],
  ];
  const [line, cause] = causes.find(([one]) => one) ?? [];
  return line && errorAt(line.index + 1, `there are no tasks in this file: ${cause}`);
}
