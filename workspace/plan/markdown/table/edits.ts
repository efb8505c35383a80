import type { PlanStatus } from '../../../../domain/plan/task.ts';
import type { NewTask } from '../../format.ts';
import { chooseStatusWord } from '../../status-words.ts';
import type { TextEdit } from '../../text-edits.ts';
import { detailLines, insertAfter } from '../syntax/writing.ts';
import { type Cell, type ColumnName, type Row, readStatusCell, type TaskTable } from './find.ts';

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

/** Returns the edit that replaces a cell's text. A padded cell keeps its width if the text fits. */
export function setCell({ start, end, text: old, before }: Cell, text: string, padded: boolean): TextEdit {
  const after = old === '' ? 1 : Math.min(end - start - before - old.length, 1);
  const spaced = ' '.repeat(old === '' ? 1 : before) + text + ' '.repeat(after);
  return { start, end, text: spaced.padEnd(padded && after > 0 ? end - start : 0) };
}

/** Whether the table's bars are lined up in the file. */
export function isPadded({ header, rows }: TaskTable): boolean {
  const width = ({ line }: Row): number => line.text.length;
  return (
    rows.slice(0, 5).every((row) => Math.abs(width(row) - width(header)) <= 2) &&
    [header, ...rows.slice(0, 5)].some(({ line }) => /\S {2,}\|/.test(line.text))
  );
}

/** Returns the edit that gives a row a cell in `column`, which is beyond the row's last cell. */
export function appendCell({ line, cells }: Row, column: number, text: string): TextEdit {
  const kept = line.text.trimEnd();
  const at = line.offset + kept.length;
  const added = `${' |'.repeat(Math.max(column - cells.length, 0))} ${text}`;
  return { start: at, end: at, text: kept.endsWith('|') ? `${added} |` : ` |${added}` };
}

export const escapeCell = (text: string): string => text.replace(/\s+/g, ' ').replace(/\|/g, '\\|');

/** Returns the edit that adds a row after `previous`. Details that have no column follow the title, after `<br>`. */
export function newRowEdit(
  table: TaskTable,
  previous: Row,
  task: NewTask,
  { todo, eol }: { todo: string; eol: string },
): TextEdit {
  const { columns, header } = table;
  const has = (name: ColumnName): boolean => columns[name] !== undefined;
  const details = detailLines({
    ...task,
    ...(has('depends') && { dependsOn: undefined }),
    ...(has('verify') && { verify: undefined }),
    ...(has('parent') && { parent: undefined }),
  });
  const values: Partial<Record<ColumnName, string>> = {
    id: task.id,
    title: [task.title, ...details].join('<br>'),
    status: todo,
    depends: task.dependsOn?.join(', '),
    verify: task.verify && (task.verify.includes('`') ? `\`\` ${task.verify} \`\`` : `\`${task.verify}\``),
    parent: task.parent?.id,
    phase: previous.cells[columns.phase ?? -1]?.text,
  };
  const padded = isPadded(table);
  const cells = header.cells.map(({ start, end }, index) => {
    const name = (Object.keys(values) as ColumnName[]).find((one) => columns[one] === index);
    return ` ${escapeCell((name && values[name]) ?? '')} `.padEnd(padded ? end - start : 0);
  });
  return insertAfter(previous.line, [`${' '.repeat(previous.line.indent)}|${cells.join('|')}|`], eol);
}
