import { normalizeKey, parseStatusWord, type StatedStatus } from '../../fields/status-words.ts';
import { TASK_WORD } from '../syntax/labels.ts';
import type { Table } from '../syntax/tables.ts';

/** The usual names of each column, without case or punctuation. For each column, an earlier pattern is preferred. */
const COLUMN_NAMES = {
  id: ['(?:task|story|ticket|issue|item|任务|タスク)?(?:id|no|nr|num|number|key|ref|编号|序号|番号|번호)'],
  title: [
    `(?:sub)?(?:${TASK_WORD})s?(?:name|title|名|名称|명)?|todo|workitem|actionitem`,
    'title|t[ií]tulo|titel|titre|标题|название',
    'taskdescription|description|descripci[oó]n|descrição|beschreibung|описание|任务描述|描述|内容|설명|summary|what|work|action|item|story|userstory|step|deliverable|feature|issue|name',
  ],
  status: [
    'status|state|done|completed?|estado|statut|état|stato|durum|статус|状态|狀態|状態|ステータス|상태',
    'progress|passes',
  ],
  depends: [
    'depends?(?:on)?|dependenc(?:y|ies|ias)|deps?|blockedby|requires|needs|after|prereq(?:uisite)?s?|dependede|依赖|依存|의존성?|зависимости',
  ],
  verify: [
    '(?:verify|verification|validation|validate|check|test)(?:command|cmd|with|by)?|command|howtoverify|tests|验证',
  ],
  priority: ['priority|prio|pri|优先级|優先度'],
  size: ['size|points|effort'],
  phase: ['phase|stage|wave|milestone|sprint|阶段'],
  parent: ['parent|partof'],
  notes: ['notes?|details|comments?|remarks?'],
};
export type ColumnName = keyof typeof COLUMN_NAMES;

/** A table whose rows may be tasks. */
export interface TaskTable extends Table {
  columns: Partial<Record<ColumnName, number>> & { title: number };
  /** Whether the header alone shows that the rows are tasks, and not features, files or risks. */
  certain: boolean;
  /** The header has a column such as "Task". */
  namesTasks: boolean;
  /** The header names no column of titles, so the rows are reported and never run. */
  guessed: boolean;
}

const ID_SHAPE = /^[*`[]*(?:\p{L}[\p{L}-]{0,14} ?|#)?\d[\w.-]*[*`\]]*$/u;
/** Columns of tables that list something other than work. */
const OTHER_SUBJECT =
  /^(?:risks?|likelihood|mitigation|requirements?|questions?|decisions?|meaning|symbol|threat\w*)$/;

const OTHER_HEADING = /\b(?:risks?|requirements|questions|decisions|assumptions|legend|history|changelog)\b/i;

/** Finds out what each column holds. Returns undefined if the table does not list work. */
export function asTaskTable({ header, divider, rows }: Table): TaskTable | undefined {
  const names = header.cells.map(({ text }) =>
    /^\W*[#№]\W*$|^task ?#$/i.test(text)
      ? 'id'
      : /^[✅✓✔☑]/u.test(text)
        ? 'done'
        : normalizeKey(text.replace(/\(.*\)/, '')),
  );
  const columns: Partial<Record<ColumnName, number>> = {};
  const find = (patterns: readonly string[]): number | undefined =>
    patterns
      .map((pattern) => new RegExp(`^(?:${pattern})$`, 'iu'))
      .map((pattern) => names.findIndex((name, index) => pattern.test(name) && index !== columns.id))
      .find((index) => index !== -1);
  const all = (index: number, test: (text: string) => boolean): boolean =>
    rows.length > 0 && rows.every(({ cells }) => test(cells[index]?.text ?? ''));
  for (const [name, patterns] of Object.entries(COLUMN_NAMES)) columns[name as ColumnName] = find(patterns);
  const namesTasks = names.some(
    (name) =>
      new RegExp(`^(?:sub)?(?:${TASK_WORD}|todo|workitem|actionitem)`, 'iu').test(name) && name !== 'tasks',
  );
  // In "| Task | Description |", the first column may hold ids.
  if (
    columns.id === undefined &&
    columns.title !== undefined &&
    all(columns.title, (text) => ID_SHAPE.test(text))
  ) {
    columns.id = columns.title;
    columns.title = find(COLUMN_NAMES.title);
  }
  if (columns.status === undefined) {
    const unnamed = names.findIndex(
      (name, index) => name === '' && all(index, (text) => readStatusCell(text) !== undefined),
    );
    if (unnamed !== -1) columns.status = unnamed;
  }
  // Under a header of unknown names, rows such as "| PAY-1 | Take cards | open |" still show what they are.
  const withIds = rows.filter(({ cells }) => /^\W*[A-Z]+-?\d+\W*$/.test(cells[0]?.text ?? ''));
  const guessed =
    columns.title === undefined && (columns.status ?? 0) > 1 && withIds.length > rows.length / 2;
  if (guessed) Object.assign(columns, { id: 0, title: 1 });
  const { title, id, status, depends } = columns;
  if (title === undefined || rows.length === 0 || names.some((name) => OTHER_SUBJECT.test(name)))
    return undefined;
  // "| Phase | Tasks | Done |" counts tasks, and does not list them.
  if (all(title, (text) => !/\p{L}{2}|\p{Lo}/u.test(text) && /\d/.test(text))) return undefined;
  const certain =
    status !== undefined ? namesTasks || depends !== undefined : namesTasks && (id ?? depends) !== undefined;
  const listsOtherThings = OTHER_HEADING.test(header.line.heading?.text ?? '');
  const possible = certain || namesTasks || (!listsOtherThings && (status ?? depends) !== undefined);
  return possible
    ? {
        header,
        divider,
        rows,
        columns: { ...columns, title },
        certain: certain && !guessed,
        namesTasks,
        guessed,
      }
    : undefined;
}

const SIGNS: [StatedStatus, RegExp][] = [
  ['done', /^(?:(?:- )?\[[xX]\]|[✅✔✓☑🟢]|(?:x|y|yes|true|100%)$)/iu],
  ['blocked', /^(?:\[!\]|[⛔🚫🛑⏸])/u],
  ['skipped', /^(?:[⏭➖]|n\/a$)/iu],
  ['started', /^(?:\[[~/>-]\]|[🚧🔄🟡🔨🏗🔵▶]|[1-9]\d?%$)/u],
  ['todo', /^(?:(?:- )?\[ ?\]|[⬜☐□◻🔲⏳⚪🔴❌📋📝🔜○⭕]|(?:[—–-]|n|no|false|0%|)$)/iu],
];

/** Reads a status such as "Done", "✅", "[x]" or "🚧 In progress (Ann)". A word takes precedence over a sign. */
export function readStatusCell(cell: string): { meaning: StatedStatus; word: string } | undefined {
  const text = cell.replace(/[*`~]/g, '').trim();
  const [, two = '', one = ''] = /^(?:\[.\]|[^\p{L}])*((\p{L}+)(?:[ _'-]\p{L}+)?)/u.exec(text) ?? [];
  const word = [two, one].find(parseStatusWord) ?? '';
  const meaning = parseStatusWord(word) ?? SIGNS.find(([, sign]) => sign.test(text))?.[0];
  return meaning && { meaning, word };
}
