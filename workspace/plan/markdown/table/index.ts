import { groupBy } from '../../../../domain/collections.ts';
import {
  errorAt,
  newTask,
  type PlanStatus,
  type Problem,
  type Task,
  warningAt,
} from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import { isUndecidedStatus, UNDECIDED_STATUS } from '../../fields/people.ts';
import { STATUS_HELP, statusFields } from '../../fields/status-words.ts';
import type { Documents, NewTask, ParsedPlan } from '../../format.ts';
import { assignTitleIds, impliedParent, nextId } from '../../identity.ts';
import { editPlan, lineEnding, type TextEdit } from '../../text-edits.ts';
import type { LabelledHeading } from '../headings/candidates.ts';
import { readHeading } from '../headings/sections.ts';
import { phasesNeededBy } from '../phases/names.ts';
import { assignStages } from '../phases/stages.ts';
import type { Reading } from '../reading.ts';
import { detailsOf, findFields, resolveByNumber } from '../syntax/fields.ts';
import { idOfLabel } from '../syntax/labels.ts';
import { headingPath, type MarkdownLine, type Outline, toPromptText } from '../syntax/outline.ts';
import type { Row } from '../syntax/tables.ts';
import { codeSpan } from '../syntax/writing.ts';
import { type CellTexts, COLUMN_LABELS, escapeCell, statusStyle, tableEdits } from './edits.ts';
import { type ColumnName, readStatusCell, type TaskTable } from './find.ts';

export interface TableTask {
  table: TaskTable;
  row: Row;
  task: Task;
  /** Whether ralph understands the row's status. */
  readable: boolean;
}

const EMPTY = /^(?:[—–-]*|none|n\/a)$/i;

function cellText({ table, row }: Pick<TableTask, 'table' | 'row'>, name: ColumnName): string {
  return row.cells[table.columns[name] ?? -1]?.text.replace(/\\\|/g, '|') ?? '';
}

/** Reads the rows that are tasks. A row with only one filled cell, in bold, is a caption. */
export function readRows(table: TaskTable): TableTask[] {
  return table.rows.flatMap((row) => {
    const cell = (name: ColumnName): string => cellText({ table, row }, name);
    const filled = row.cells.filter(({ text }) => text !== '');
    const [first = '', ...details] = cell('title').split(/<br ?\/?>/i);
    const title = oneLine(first.replace(/\*\*|~~/g, ''), 300);
    if (!title || /^total\W*$/i.test(title) || (filled.length === 1 && /^\*\*/.test(filled[0]?.text ?? '')))
      return [];

    // The other cells become lines such as "Verify: …", which are read like the lines under a task's heading.
    const texts = table.header.cells.flatMap(({ text: header }, index) => {
      const value = row.cells[index]?.text.replace(/\\\|/g, '|') ?? '';
      const { id, title: titleColumn, status } = table.columns;
      const field = Object.entries(COLUMN_LABELS).find(
        ([name]) => name !== 'notes' && table.columns[name as ColumnName] === index,
      );
      return [id, titleColumn, status].includes(index) || EMPTY.test(value)
        ? []
        : `${field?.[1] ?? header}: ${value}`;
    });
    const body = [...details, ...texts].map((text): MarkdownLine => ({ ...row.line, text }));
    const headings = headingPath(row.line.heading);
    const reading =
      table.columns.status === undefined
        ? {
            meaning: headings.some(({ text }) => readHeading(text).marked === 'done')
              ? ('done' as const)
              : ('todo' as const),
          }
        : readStatusCell(cell('status'));
    const undecided = reading === undefined && isUndecidedStatus(cell('status'));
    const struck = /^~~.*~~$/.test(first) && reading?.meaning !== 'done';
    const label = cell('id')
      .replace(/\]\(.*\)|[*`~[\]#]|\.$/g, '')
      .trim();
    const task = newTask({
      id: EMPTY.test(label) ? '' : label.includes(' ') ? idOfLabel(label) : label,
      title,
      line: row.line.index + 1,
      ...statusFields(struck ? 'skipped' : (reading?.meaning ?? 'todo')),
      section: headings.map(({ text }) => text).join(' › '),
      description: [...(title.endsWith('…') ? [first] : []), toPromptText(body)].join('\n'),
      ...detailsOf(findFields(body), body),
      ...(undecided && UNDECIDED_STATUS),
    });
    return { table, row, task, readable: reading !== undefined || undecided };
  });
}

/** Reads a plan whose tasks are the rows of tables. A heading that begins with a row's id describes that task. */
export function readTables(
  documents: Documents,
  outline: Outline,
  tables: readonly TaskTable[],
  headings: readonly LabelledHeading[],
): Reading {
  const entries = tables.flatMap(readRows);
  const tasks = entries.map(({ task }) => task);
  const problems = entries.flatMap((entry) =>
    entry.readable
      ? []
      : errorAt(entry.task.line, `the status is "${oneLine(cellText(entry, 'status'), 40)}"; ${STATUS_HELP}`),
  );
  // Numbering may restart in each table, and then the numbers are not ids.
  for (const same of groupBy(entries, ({ task }) => task.id).values()) {
    const restarts = new Set(same.map(({ table }) => table)).size === same.length;
    if (same.length > 1 && restarts && /^\d+$/.test(same[0]?.task.id ?? ''))
      for (const { task } of same) task.id = '';
  }
  assignTitleIds(tasks);
  const byId = new Map(entries.map((entry) => [entry.task.id, entry]));
  for (const task of tasks)
    if (!byId.has(task.parentId ?? ''))
      task.parentId = task.id.includes('.') ? impliedParent(task.id, byId) : null;
  problems.push(...resolveDependencies(entries));

  const inTask = new Set(entries.map(({ row }) => row.line));
  const cells = new Map(entries.map((entry) => [entry.task, cellText(entry, 'phase')]));
  problems.push(...assignStages(outline, tasks, { inTask, cells }));
  for (const { heading, label } of headings) {
    const task = byId.get(idOfLabel(label))?.task;
    if (!task) continue;
    const body = outline.lines.slice(heading.line.index + 1, heading.end);
    task.description = `${task.description}\n\n${toPromptText(body)}`.trim();
    task.verify ??= detailsOf(findFields(body), body).verify;
    for (const line of body) inTask.add(line);
  }

  const textOf = statusStyle(tables);
  const plan: ParsedPlan = {
    format: 'table',
    tasks,
    problems,
    context: toPromptText(outline.lines.filter((line) => !inTask.has(line))),
    statusInLog: false,
    howToMarkDone: 'put "done" in its Status column',
    mark(marks) {
      const wanted = new Map(marks.map(({ taskId, status }) => [taskId, status]));
      return editPlan(documents, marks.length > 0 ? statusEdits(entries, wanted, textOf) : []);
    },
    clarify(taskId, text) {
      const { table, row } = byId.get(taskId) as TableTask;
      const old = row.cells[table.columns.notes ?? -1]?.text ?? '';
      const notes = `${EMPTY.test(old) ? '' : `${old} `}Clarification: ${escapeCell(text)}`;
      return editPlan(documents, tableEdits(table, new Map([[row, { notes }]])));
    },
    add(task) {
      const previous =
        byId.get(task.after?.id ?? '') ??
        entries.findLast((entry) => !entry.task.needsPerson) ??
        (entries.at(-1) as TableTask);
      const { table, row } = previous;
      const texts = {
        ...cellsOf({
          ...task,
          id: task.id ?? (task.parent ? undefined : nextId(tasks.map((one) => one.id))),
        }),
        status: table.columns.status === undefined ? undefined : textOf('todo'),
        phase: cellText(previous, 'phase'),
      };
      const eol = lineEnding(documents.plan);
      return editPlan(documents, tableEdits(table, new Map(), { after: row, texts, eol }));
    },
  };
  return { plan, source: 'table rows', inTask };
}

/** Resolves the dependency cells. An entry may be a task's id in any form, or its title. */
function resolveDependencies(entries: readonly TableTask[]): Problem[] {
  const idOf = new Map(
    entries.flatMap(({ task }) =>
      [task.title, task.id].map((name) => [name.toLowerCase(), task.id] as const),
    ),
  );
  for (const entry of entries) {
    const cell = cellText(entry, 'depends').replace(/[*`]/g, '').toLowerCase();
    const whole = idOf.get(cell);
    const byName = cell.split(/[,;]|<br ?\/?>/).flatMap((part) => {
      const words = part.trim().split(/[ /]+/);
      return (
        idOf.get(part.trim()) ??
        (words.every((word) => idOf.has(word)) ? words.map((word) => idOf.get(word) ?? '') : [])
      );
    });
    entry.task.dependsOn = whole ? [whole] : [...entry.task.dependsOn, ...byName];
  }
  resolveByNumber(entries.map(({ task }) => task));
  return entries.flatMap((entry) => {
    const cell = cellText(entry, 'depends');
    const understood =
      entry.task.dependsOn.length > 0 ||
      !/\p{L}{2}|\d/u.test(cell) ||
      EMPTY.test(cell) ||
      phasesNeededBy(`Depends on: ${cell}`).length > 0;
    return understood || entry.task.status !== 'todo'
      ? []
      : warningAt(
          entry.task.line,
          `"${oneLine(cell, 40)}" names no task, so ${entry.task.id} does not wait for it`,
        );
  });
}

function cellsOf({ id, title, notes, verify, dependsOn, parent }: NewTask): CellTexts {
  const texts = {
    id,
    title,
    notes,
    verify: verify && codeSpan(verify),
    depends: dependsOn?.join(', '),
    // An id such as "K1.2" already names its parent.
    parent: id?.startsWith(`${parent?.id}.`) ? undefined : parent?.id,
  };
  return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, text && escapeCell(text)]));
}

/**
 * Returns the edits that record statuses. All tables without a status column gain that column together,
 * because a table without statuses is not read as tasks next to a table that has them.
 */
function statusEdits(
  entries: readonly TableTask[],
  wanted: ReadonlyMap<string, PlanStatus>,
  textOf: (status: PlanStatus) => string,
): TextEdit[] {
  const change = ({ table, row, task }: TableTask): [Row, CellTexts][] => {
    const status = wanted.get(task.id);
    if (!status)
      return table.columns.status === undefined
        ? [[row, { status: textOf(task.status === 'done' ? 'done' : 'todo') }]]
        : [];
    const title = row.cells[table.columns.title]?.text ?? '';
    const reopensStruck = task.status === 'skipped' && status !== 'skipped' && title.startsWith('~~');
    return [[row, { status: textOf(status), title: reopensStruck ? title.replace(/~~/g, '') : undefined }]];
  };
  return [...groupBy(entries, ({ table }) => String(table.header.line.index)).values()].flatMap((own) =>
    tableEdits((own[0] as TableTask).table, new Map(own.flatMap(change))),
  );
}
