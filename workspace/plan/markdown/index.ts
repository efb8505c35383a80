import { type Documents, NOT_A_PLAN, type ParsedPlan, type PlanOrigin, unparsablePlan } from '../format.ts';
import { readChecklist } from './checklist/index.ts';
import { labelOf } from './checklist/items.ts';
import { findTaskElements, readTaskElements } from './gsd.ts';
import { HeadingCandidates, type LabelledHeading } from './headings/candidates.ts';
import { doubtsAbout } from './headings/guesses.ts';
import { readSections } from './headings/index.ts';
import { findSections } from './headings/sections.ts';
import { describeStructure, type Reading, type Structures } from './reading.ts';
import { findCheckboxes } from './syntax/checkboxes.ts';
import { headingPath, parseOutline } from './syntax/outline.ts';
import { keepTablesAligned } from './syntax/table-alignment.ts';
import { findTables } from './syntax/tables.ts';
import { asTaskTable, type TaskTable } from './table/find.ts';
import { readRows, readTables } from './table/index.ts';
import { explainNoTasks, reportUntaken } from './untaken/index.ts';

/** Reads a Markdown plan. One kind of structure holds its tasks, and work in any other kind is reported. */
export function readMarkdownPlan(documents: Documents, origin: PlanOrigin): ParsedPlan | undefined {
  const outline = parseOutline(documents.plan);
  const elements = findTaskElements(documents.plan, outline);
  const [problem] = outline.problems;
  if (problem && elements.length === 0) return unparsablePlan('markdown', documents, problem);
  const boxes = findCheckboxes(outline);
  const headings = new HeadingCandidates(outline, boxes);
  const allTables = findTables(outline);
  const tables = allTables.flatMap((table) => asTaskTable(table) ?? []);
  const found = { outline, boxes, headings, elements, tables };

  const reading = chooseReading(documents, origin, found);
  if (!reading) {
    const cause = explainNoTasks(found);
    return cause && unparsablePlan(NOT_A_PLAN, documents, cause);
  }
  const { plan } = reading;
  const aligned = (edited: Documents): Documents =>
    edited.plan === documents.plan ? edited : { ...edited, plan: keepTablesAligned(allTables, edited.plan) };
  return {
    ...plan,
    structure: describeStructure(outline, reading),
    problems: [...plan.problems, ...reportUntaken(found, reading)],
    mark: (marks) => aligned(plan.mark(marks)),
    add: (task) => aligned(plan.add(task)),
    clarify: (taskId, text) => aligned(plan.clarify(taskId, text)),
  };
}

/** Tries each kind of structure, from the kind that most surely holds tasks to the least sure. */
function chooseReading(documents: Documents, origin: PlanOrigin, found: Structures): Reading | undefined {
  const { outline, boxes, headings, elements, tables } = found;
  const asSections = (labelled: readonly LabelledHeading[]): Reading | undefined => {
    if (labelled.length === 0) return undefined;
    const { sections, problems } = findSections(outline, boxes, labelled);
    const inside = new Set(sections.flatMap((section) => section.boxes));
    const outside = boxes.filter((box) => !box.criterion && !inside.has(box));
    const isRow = (id: string): boolean =>
      tables
        .filter(({ certain, rows }) => certain && rows.length > 1)
        .flatMap(readRows)
        .some(({ task }) => task.id === id);
    // A single task heading among many checkboxes, or with the id of a table's row, is a note about a task.
    const [only] = sections.length === 1 ? sections : [];
    if (only && !only.stated && (outside.length > 1 || isRow(only.task.id))) return undefined;
    return readSections(documents, origin, { outline, boxes, sections, problems });
  };
  const asGuessedSections = (): Reading | undefined => {
    const guessed = headings.lastResort();
    const reading = asSections(guessed);
    reading?.plan.problems.push(...doubtsAbout(guessed, found, reading, origin.name));
    return reading;
  };
  const asTables = (test: (table: TaskTable) => boolean): Reading | undefined => {
    const chosen = tables.filter((table) => !table.guessed && test(table) && readRows(table).length > 0);
    return chosen.length > 0 ? readTables(documents, outline, chosen, headings.prefixed) : undefined;
  };
  const hasStatus = ({ columns }: TaskTable): boolean => columns.status !== undefined;
  // Next to a table with statuses, a table without them only says more about the same tasks.
  const withStatuses = tables.some((table) => table.certain && hasStatus(table));
  const asChecklist = (): Reading | undefined => readChecklist(documents, outline, boxes);
  const asStories = (): Reading | undefined => asSections(headings.withOtherPrefixes(headings.stories));

  const inElement = new Set(elements.flatMap(({ lines }) => lines));
  const otherTasks = headings.tasks.filter(({ heading }) => !inElement.has(heading.line));
  if (elements.length > 0 && elements.length >= otherTasks.length)
    return readTaskElements(documents, outline, elements);
  const [first, second] = checkboxesAreTasks(found) ? [asChecklist, asStories] : [asStories, asChecklist];
  const prefixed = headings.stories.length === 0 ? headings.prefixedTasks() : [];
  return (
    asSections(headings.withOtherPrefixes(headings.tasks)) ??
    (holdAllWork(prefixed, found) ? asSections(prefixed) : undefined) ??
    first() ??
    second() ??
    asTables((table) => table.certain && (hasStatus(table) || !withStatuses)) ??
    asTables((table) => hasStatus(table) && table.columns.id !== undefined) ??
    asGuessedSections() ??
    asTables(({ columns }) => columns.id !== undefined && columns.depends !== undefined) ??
    asTables(
      ({ namesTasks, columns }) =>
        namesTasks && (columns.priority ?? columns.size ?? columns.verify) !== undefined,
    )
  );
}

/** Whether these headings have every checkbox as a step, and no checkbox has an id of its own. */
function holdAllWork(labelled: readonly LabelledHeading[], { boxes }: Structures): boolean {
  const taken = new Set(labelled.map(({ heading }) => heading));
  return boxes.every(
    (box) =>
      box.criterion || (labelOf(box) === '' && headingPath(box.line.heading).some((one) => taken.has(one))),
  );
}

const WORK_HEADING = /\b(?:tasks?|to-?do|implementation|phase|step|milestone|sprint|backlog|work)/i;

/**
 * Whether a PRD's checkboxes are its tasks, rather than an extra such as a release checklist next to its user
 * stories.
 */
function checkboxesAreTasks({ headings, boxes }: Structures): boolean {
  return (
    headings.stories.length < 2 ||
    boxes.some(
      (box) =>
        !box.criterion &&
        headingPath(box.line.heading).some(({ text, level }) => level > 1 && WORK_HEADING.test(text)),
    )
  );
}
