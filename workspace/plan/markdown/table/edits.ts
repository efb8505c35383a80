import type { PlanStatus } from '../../../../domain/plan/task.ts';
import { chooseStatusWord } from '../../fields/status-words.ts';
import type { TextEdit } from '../../text-edits.ts';
import type { Cell, Row } from '../syntax/tables.ts';
import { insertAfter } from '../syntax/writing.ts';
import { type ColumnName, readStatusCell, type TaskTable } from './find.ts';

/** The header of each column that ralph may add. The reader knows these labels as a task's fields. */
export const COLUMN_LABELS: Partial<Record<ColumnName, string>> = {
  status: 'Status',
  depends: 'Depends on',
  verify: 'Verify',
  priority: 'Priority',
  size: 'Size',
  parent: 'Part of',
  notes: 'Notes',
};

const EMOJI: Record<PlanStatus, string> = { done: '✅', todo: '⬜', blocked: '⛔', skipped: '⏭️' };
const PAIRS = [
  ['[ ]', '[x]'],
  ['- [ ]', '- [x]'],
  ['☐', '☑'],
  ['no', 'yes'],
  ['No', 'Yes'],
  ['false', 'true'],
  ['0%', '100%'],
];

/** Returns a function that gives the text of a status in the style of the plan's status cells. */
export function statusStyle(tables: readonly TaskTable[]): (status: PlanStatus) => string {
  const texts = tables.flatMap(({ rows, columns }) =>
    rows.flatMap(({ cells }) => cells[columns.status ?? -1]?.text ?? []),
  );
  const used = [...new Set(texts)].flatMap((text) => {
    const reading = readStatusCell(text);
    return reading ? { text, ...reading } : [];
  });
  const words = used.flatMap(({ word }) => word || []);
  return (status) => {
    // A cell with a remark, such as "Done (see #12)", is about its own task only.
    const own = used.find(
      ({ text, word, meaning }) =>
        meaning === status &&
        !/^failed$/i.test(word) &&
        !/[\p{L}\p{N}]/u.test(word ? text.replace(word, '') : text.slice(4)),
    );
    if (own) return own.text;
    const pair = PAIRS.find((both) => used.some(({ text }) => both.includes(text)));
    if (pair && (status === 'todo' || status === 'done')) return pair[Number(status === 'done')] ?? '';
    const word = chooseStatusWord(status, words);
    const sample = used.find(({ text }) => text !== '');
    if (/^[\p{Extended_Pictographic}✓]/u.test(sample?.text ?? ''))
      return sample?.word ? `${EMOJI[status]} ${word}` : EMOJI[status];
    const [, wrapper = ''] = /^(\*\*|`).*\1$/.exec(sample?.text ?? '') ?? [];
    return wrapper + word + wrapper;
  };
}

/** The new text of some cells of a row. */
export type CellTexts = Partial<Record<ColumnName, string>>;

export const escapeCell = (text: string): string => text.replace(/\s+/g, ' ').replace(/\|/g, '\\|');

/** Returns the edits that change cells and add a row. The table gains each column that it needs and does not have. */
export function tableEdits(
  table: TaskTable,
  changes: ReadonlyMap<Row, CellTexts>,
  added?: { after: Row; texts: CellTexts; eol: string },
): TextEdit[] {
  const { header, divider, rows } = table;
  const all = [...changes.values(), added?.texts ?? {}];
  const missing = (Object.keys(COLUMN_LABELS) as ColumnName[]).filter(
    (name) => table.columns[name] === undefined && all.some((texts) => texts[name]),
  );
  const nameAt = new Map(Object.entries(table.columns).map(([name, index]) => [index, name as ColumnName]));
  const names = [...header.cells.map((_, index) => nameAt.get(index)), ...missing];
  const inOrder = (texts: CellTexts = {}): (string | undefined)[] => names.map((name) => name && texts[name]);
  const ofNewColumns = (text: (name: ColumnName) => string | undefined): (string | undefined)[] =>
    inOrder(Object.fromEntries(missing.map((name) => [name, text(name)])));
  const write = (row: Row, texts: (string | undefined)[]): TextEdit[] =>
    missing.length > 0 || changes.has(row) ? rowEdits(row, texts) : [];
  return [
    ...write(
      header,
      ofNewColumns((name) => COLUMN_LABELS[name]),
    ),
    ...write(
      divider,
      ofNewColumns(() => '---'),
    ),
    ...rows.flatMap((row) => write(row, inOrder(changes.get(row)))),
    ...(added ? [insertAfter(added.after.line, [newRow(header, inOrder(added.texts))], added.eol)] : []),
  ];
}

const hasOuterBars = ({ line }: Row): boolean => /^\s*\|/.test(line.text);

/** Puts a space at each side of a cell's text, unless the row is written like `|a|b|`. */
function spaced(row: Row, given = ''): string {
  // Without outer bars, an empty cell at either end of a row would not count as a cell.
  const text = given || (hasOuterBars(row) ? '' : '-');
  if (row.cells.every(({ before }) => before === 0)) return text;
  return text === '' ? ' ' : ` ${text} `;
}

function rowEdits(row: Row, texts: readonly (string | undefined)[]): TextEdit[] {
  const replace = ({ start, end, text: old, before }: Cell, text: string): TextEdit =>
    old === ''
      ? { start, end, text: spaced(row, text) }
      : { start: start + before, end: start + before + old.length, text };
  const edits = row.cells.flatMap((cell, index) =>
    texts[index] === undefined ? [] : replace(cell, texts[index]),
  );
  const extra = texts
    .slice(row.cells.length)
    .map((text) => spaced(row, text))
    .join('|');
  if (texts.length <= row.cells.length) return edits;
  const kept = row.line.text.trimEnd();
  const at = row.line.offset + kept.length;
  return [...edits, { start: at, end: at, text: kept.endsWith('|') ? `${extra}|` : ` |${extra}`.trimEnd() }];
}

function newRow(header: Row, texts: readonly (string | undefined)[]): string {
  const cells = texts.map((text) => spaced(header, text)).join('|');
  return ' '.repeat(header.line.indent) + (hasOuterBars(header) ? `|${cells}|` : cells.trim());
}
