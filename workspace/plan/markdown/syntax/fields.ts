import { DEFAULT_POINTS, NORMAL_PRIORITY, type Task } from '../../../../domain/plan/task.ts';
import { commandInBlock, commandInSentence, joinCommands } from '../../fields/check-commands.ts';
import { parsePoints, parsePriority } from '../../fields/priority-and-size.ts';
import { normalizeKey } from '../../fields/status-words.ts';
import { TITLE_ID } from '../../identity.ts';
import { splitPhaseReferences } from '../phases/names.ts';
import { hasUsualPrefix, PREFIXED_ID, prefixOf, TASK_WORD } from './labels.ts';
import type { MarkdownLine } from './outline.ts';
import { passingRunSteps } from './run-steps.ts';

const FIELD_LABELS = {
  status: ['status', 'estado', 'statut', 'stato', 'статус', '状态', '狀態', '状態', 'ステータス', '상태'],
  size: ['size', 'points'],
  priority: ['priority'],
  parent: ['partof'],
  crew: ['crew', 'agent'],
  depends: [
    'depends',
    'dependson',
    'dependencies',
    'dependency',
    'blockedby',
    'prerequisite',
    'prerequisites',
    'dependede',
    'dependencias',
    'dependências',
    'dépendances',
    'abhängigkeiten',
    'зависимости',
    '依赖任务',
    '前置任务',
    '依存タスク',
    '의존성',
    'dépendde',
    'abhängigvon',
    'зависитот',
    '依赖',
    '依赖关系',
    '依存',
    '依存関係',
    '의존',
  ],
  verify: [
    'verify',
    'verification',
    'validation',
    'verifycommand',
    'verificationcommand',
    'verificationcommands',
    'validationcommand',
    'validationcommands',
  ],
};
type FieldName = keyof typeof FIELD_LABELS;

/** A line such as `- Status: pending` or `**Verify:** …`. */
export interface FieldLine {
  name: FieldName;
  line: MarkdownLine;
  value: string;
  /** Where the value starts in the file. */
  offset: number;
  /** The line is an English label and a colon, not a label in another language or a row of a table. */
  plain: boolean;
}

const FIELD =
  /^(\s*(?:[-*+]\s*|\d+[.)]\s+)?[*_]{0,2}(\p{L}[\p{L} -]{1,22}?)(?: ?[(（]status[)）])?[*_]{0,2}\s?[:：](?:[*_]{1,2}(?=\s|`|$))?\s*)(.*)$/iu;

/** A row of a table with two columns: `| **Status** | Done |`. */
const ROW_FIELD = /^(\s*\| *[*_]{0,2}(\p{L}[\p{L} -]{1,22}?):?[*_]{0,2} *\| *)([^|]*?) *\|\s*$/u;

/** Several fields may share a line: `**Size:** S | **Status:** done`. */
const NEXT_FIELD =
  /(?<= [|·•] +)(?=[*_]{0,2}(?:status|size|priority|depends[ a-z]*)[*_]{0,2}:|\*\*\p{L}[\p{L} ]{1,22}(?:\*\*)?[:：])/iu;

export function findFields(lines: readonly MarkdownLine[]): FieldLine[] {
  return lines.flatMap((line, position) => {
    let { offset } = line;
    const quoted = line.quoted && line.kind === 'code';
    const isHeader = /^\s*\|[ :]*-/.test(lines[position + 1]?.text ?? '');
    const readable = quoted || line.kind === 'text' || line.kind === 'indented';
    const pieces = readable ? line.text.replace(/^(\s*)>/, '$1 ').split(NEXT_FIELD) : [];
    return pieces.flatMap((piece) => {
      const [, lead = '', label = '', value = ''] =
        FIELD.exec(piece) ?? (isHeader ? null : ROW_FIELD.exec(piece)) ?? [];
      const name = (Object.keys(FIELD_LABELS) as FieldName[]).find((key) =>
        FIELD_LABELS[key].includes(normalizeKey(label)),
      );
      const plain = !lead.includes('|') && (name !== 'status' || normalizeKey(label) === 'status');
      const field =
        name && (!quoted || name === 'depends')
          ? {
              name,
              line,
              value: value.replace(/ [|·•] +$/, '').trimEnd(),
              offset: offset + lead.length,
              plain,
            }
          : [];
      offset += piece.length;
      return field;
    });
  });
}

type TaskDetails = Pick<
  Task,
  'priority' | 'points' | 'verify' | 'dependsOn' | 'acceptance' | 'parentId' | 'crew'
>;

const oneLineChecks = (fields: readonly FieldLine[]): FieldLine[] =>
  fields.filter(({ name, value }) => name === 'verify' && value !== '');

/**
 * Returns the one-line "Verify" fields. They reach the agent as a check or a criterion, so the task's
 * description omits them.
 */
export function checkLines(fields: readonly FieldLine[]): MarkdownLine[] {
  return oneLineChecks(fields).map(({ line }) => line);
}

/** Reads a task's size, priority, dependencies and check from its field lines. */
export function detailsOf(fields: readonly FieldLine[], body: readonly MarkdownLine[]): TaskDetails {
  const values = (name: FieldName): string[] =>
    fields.filter((field) => field.name === name).map(({ value }) => value.replace(/^[*_`]+/, ''));
  const commands = fields.filter(({ name }) => name === 'verify').flatMap((field) => commandsOf(field, body));
  return {
    priority: parsePriority(values('priority')[0] ?? '') ?? NORMAL_PRIORITY,
    points: parsePoints(values('size')[0] ?? '') ?? DEFAULT_POINTS,
    dependsOn: values('depends').flatMap(referencesIn),
    parentId: values('parent')[0] ?? null,
    crew: values('crew')[0] ?? null,
    verify: joinCommands(commands.length > 0 ? commands : passingRunSteps(body)),
    acceptance: oneLineChecks(fields).flatMap(({ value }) =>
      commands.includes(value.replace(/^`+ ?| ?`+$/g, '')) ? [] : value,
    ),
  };
}

/**
 * Extracts the commands of a "Verify" field, from the label's own line or from the code block, list or line
 * below it.
 */
function commandsOf({ line, value }: FieldLine, body: readonly MarkdownLine[]): string[] {
  if (value !== '') return [commandInSentence(value) ?? []].flat();
  const below = body.slice(line.index + 1 - (body[0]?.index ?? 0));
  const rest = below.slice(
    Math.max(
      below.findIndex(({ kind }) => kind !== 'blank'),
      0,
    ),
  );
  const [first] = rest;
  if (first?.kind === 'code' && first.blockEnd) {
    return [
      commandInBlock(rest.slice(1, first.blockEnd - first.index - 1).map(({ text }) => text)) ?? [],
    ].flat();
  }
  const sibling = (other: MarkdownLine): boolean =>
    other.indent <= line.indent && /^\s*[-*+] /.test(line.text);
  const end = rest.findIndex(
    (other) => other.kind !== 'text' || sibling(other) || /^\s*\*\*/.test(other.text),
  );
  return rest
    .slice(0, end === -1 ? undefined : end)
    .flatMap(
      ({ text }) => commandInSentence(text.replace(/^\s*(?:[-*+]|\d+[.)])\s+(?:\[.\]\s+)?/, '')) ?? [],
    );
}

const ID = String.raw`(?:(?:tasks|${TASK_WORD}|story|us|t)[ #-]?|#)?\d+(?:\.\d+)*[a-z]?`;
const REFERENCE = new RegExp(String.raw`^(${ID})(?:\s*(?:-|–|\.\.|to|through)\s*(${ID}))?(?![\w.]\w)`, 'i');
const PREFIXED_REFERENCE = new RegExp(
  String.raw`^(${PREFIXED_ID})(?:\s*(?:–|\.\.|-|to|through)\s*(${PREFIXED_ID}))?(?![\w-]|\.\w)`,
);
const LONGEST_RANGE = 200;

/**
 * Extracts task references from text such as "T001, T002 (why)" or "Tasks 1-3". Library names and remarks are
 * ignored.
 */
export function referencesIn(text: string): string[] {
  return splitPhaseReferences(text.replace(/\([^()]*\)|[*_`[\]]/g, ' ')).others.flatMap((part) => {
    if (TITLE_ID.test(part.trim()) && (!REFERENCE.test(part.trim()) || /-\p{L}.*-/u.test(part)))
      return part.trim();
    // "T9-01" is one id, and "T01-09" is a range.
    if (/^\p{L}*[1-9]\d*-0\d+$/u.test(part.trim())) return part.trim();
    const [whole, from, to] = REFERENCE.exec(part.trim()) ?? PREFIXED_REFERENCE.exec(part.trim()) ?? [];
    // "2 workers" is not a task reference, but "T002 for its schema" is.
    if (!from || (/^\d/.test(from) && /^\s+\p{L}/u.test(part.trim().slice(whole?.length)))) return [];
    const [first, last] = [from, to ?? ''].map((id) => Number(id.replace(/^\D+/, '') || Number.NaN)) as [
      number,
      number,
    ];
    const isRange =
      Number.isInteger(first) && Number.isInteger(last) && last > first && last - first <= LONGEST_RANGE;
    const prefix = hasUsualPrefix(from) ? '' : from.replace(/\d+$/, '');
    return isRange
      ? Array.from({ length: last - first + 1 }, (_, step) => prefix + String(first + step))
      : [from, ...(to ? [to] : [])];
  });
}

/** Reduces an id to its number, so that `T001`, `Task 1` and `1` compare equal. */
export function numberOf(id: string): string {
  return id
    .toLowerCase()
    .replace(/^\D+/, '')
    .replace(/(?<![\d.])0+(?=\d)/, '');
}

/** Reduces an id to the form in which references to it are compared: `1` for `T001`, and `BUG 1` for `BUG-01`. */
export function referenceKey(id: string): string {
  const prefix = prefixOf(id);
  if (prefix === id.toUpperCase()) return prefix;
  const number = numberOf(id.slice(prefix.length)).replace(/-/g, '.');
  return hasUsualPrefix(id) ? number : `${prefix} ${number}`;
}

/**
 * Replaces each dependency with the id of the task that has that number. A reference with a prefix that no task
 * has, such as "S3", is dropped. Other unknown references are left for `buildGraph` to report.
 */
export function resolveByNumber(tasks: readonly Task[]): void {
  const ids = new Set(tasks.map(({ id }) => id));
  const prefixes = new Set(tasks.map(({ id }) => prefixOf(id)));
  const numbered = tasks.filter(({ id }) => /^\D{0,6}\d[\d.]*[a-z]?$/i.test(id));
  const byKey = new Map([
    ...numbered.map(({ id }) => [numberOf(id), id] as const),
    ...tasks.map(({ id }) => [referenceKey(id), id] as const),
  ]);
  const resolve = (reference: string): string[] => {
    const id = ids.has(reference) ? reference : byKey.get(referenceKey(reference));
    const namesTask =
      hasUsualPrefix(reference) || prefixes.has(prefixOf(reference)) || TITLE_ID.test(reference);
    return id ? [id] : namesTask ? [reference] : [];
  };
  for (const task of tasks) task.dependsOn = [...new Set(task.dependsOn.flatMap(resolve))];
}
