import { groupBy } from '../../../domain/collections.ts';
import { errorAt, newTask, type Problem, type Task } from '../../../domain/plan/task.ts';
import { oneLine } from '../../../domain/text.ts';
import { commandInBlock, commandInField, commandInSentence, joinCommands } from '../fields/check-commands.ts';
import { chooseStatusWord, parseStatusWord, STATUS_HELP, statusFields } from '../fields/status-words.ts';
import type { Documents, NewTask, ParsedPlan } from '../format.ts';
import { assignTitleIds, nextId } from '../identity.ts';
import { editPlan, lineEnding, type TextEdit } from '../text-edits.ts';
import type { Reading } from './reading.ts';
import { resolveByNumber } from './syntax/fields.ts';
import { type MarkdownLine, type Outline, toPromptText } from './syntax/outline.ts';

/**
 * One of GSD's `<task>` elements. Its text holds code with a bare `<` or `&`, so it is not XML, and GSD itself
 * reads it with regular expressions.
 */
export interface TaskElement {
  /** From the line of the opening tag to the line of the closing tag. */
  lines: MarkdownLine[];
  /** The element's text, and where that text starts in the file. */
  text: string;
  offset: number;
  closed: boolean;
}

const OPENING = /^\s*(?:<tasks>\s*)?(?=<task[\s>]|<task$)/;
const TAG = /^<task(?:"[^"]*"|'[^']*'|[^>"'])*/;

/** Finds the `<task>` elements that are not examples in a code block or a comment. */
export function findTaskElements(source: string, { lines }: Outline): TaskElement[] {
  // Inside <tasks>, a Markdown parser may take a task for code, because of a stray fence in an earlier task.
  let inList = false;
  const starts = lines.filter(({ text, kind }) => {
    if (/^\s*<\/tasks>/.test(text)) inList = false;
    else if (kind !== 'code' && kind !== 'hidden' && /^\s*<tasks>/.test(text)) inList = true;
    return kind !== 'hidden' && (inList || kind !== 'code') && OPENING.test(text);
  });
  return starts.flatMap((start, index) => {
    const span = lines.slice(start.index, starts[index + 1]?.index);
    const closing = span.findLast(({ text }) => /<\/task>\s*(?:<\/tasks>\s*)?$/.test(text));
    const last = closing ?? (span.at(-1) as MarkdownLine);
    const offset = start.offset + (OPENING.exec(start.text)?.[0].length ?? 0);
    const text = source.slice(
      offset,
      last.offset + (closing?.text.lastIndexOf('</task>') ?? last.text.length),
    );
    // A prompt may wrap its whole request in one <task>, which has none of GSD's parts.
    const isGsd =
      /<(?:name|title|action|what-built|decision)>/.test(text) || attribute(text, 'type') !== undefined;
    const own = span.slice(0, last.index - start.index + 1);
    return isGsd ? { lines: own, text, offset, closed: closing !== undefined } : [];
  });
}

function findAttribute(text: string, name: string): RegExpExecArray | null {
  return new RegExp(String.raw`(\s${name}\s*=\s*(["']))(.*?)\2`).exec(TAG.exec(text)?.[0] ?? '');
}

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const decode = (text: string): string =>
  text
    .replace(/<!\[CDATA\[|\]\]>/g, '')
    .replace(/&(amp|lt|gt|quot|apos);/g, (_, name: string) => ENTITIES[name] ?? '');
const encode = (text: string): string =>
  text
    .replace(/\s+/g, ' ')
    .replace(/&(?=\w+;)/g, '&amp;')
    .replace(/</g, '&lt;');

function attribute(text: string, name: string): string | undefined {
  const value = findAttribute(text, name)?.[3];
  return value && decode(value);
}

function children(text: string, name: string): string[] {
  return text
    .split(`</${name}>`)
    .slice(0, -1)
    .flatMap((piece) => {
      const start = piece.lastIndexOf(`<${name}>`);
      return start === -1 ? [] : piece.slice(start + name.length + 2).trim();
    });
}

/** Reads the check in `<verify>`. Newer plans put the command in `<automated>`, and older plans write sentences. */
function checkIn(verify: string): string | null {
  const automated = children(verify, 'automated').map(decode);
  if (automated.length > 0)
    return joinCommands(
      automated.flatMap((text) => {
        if (/^MISSING\b/.test(text)) return [];
        const lines = text.split(/\r?\n/).filter((line) => !/^\s*```/.test(line));
        return (lines.length > 1 && commandInBlock(lines)) || commandInField(lines.join('\n').trim()) || [];
      }),
    );
  const text = decode(verify.replace(/<(manual|human[\w-]*)>[\s\S]*?<\/\1>/g, ''));
  const commands = text.split(/^[ \t]*```.*$/m).flatMap((piece, index) => {
    const lines = piece.split(/\r?\n/);
    if (index % 2 === 1) return commandInBlock(lines) ?? [];
    return lines.flatMap((line) => {
      const sentence = line.replace(/^\s*(?:[-*+]|\d+[.)])\s+(?:\[.\]\s+)?/, '');
      // Without backticks, nothing shows where a command ends and a remark about it begins.
      const hasRemark =
        !sentence.includes('`') &&
        /[^\p{ASCII}]| --? | \(|\\$/u.test(sentence.replace(/(?<=^(?:npm|pnpm|yarn) (?:run )?\S+) -- /, ' '));
      return (!hasRemark && commandInSentence(sentence)) || [];
    });
  });
  return joinCommands(commands);
}

function readElement({ text, lines, closed }: TaskElement, problems: Problem[]): Task {
  const line = (lines[0]?.index ?? 0) + 1;
  const outsideOptions = text.replace(/<options>[\s\S]*<\/options>/, '');
  const child = (name: string): string | undefined => children(outsideOptions, name).map(decode)[0];
  const isCheckpoint = attribute(text, 'type')?.match(/^(?:checkpoint|manual|human)/);
  const built = child('what-built');
  const name =
    child('name') ?? child('title') ?? attribute(text, 'name') ?? attribute(text, 'title') ?? child('n');
  const fallback = child('decision') ?? (built && `Check: ${built}`) ?? child('action');
  const [, number, title = ''] =
    /^(?:task (\d+(?:\.\d+)*[a-z]?) ?[:.—–-] *)?(.*)/is.exec(name ?? fallback ?? '') ?? [];
  const word = attribute(text, 'status') ?? 'todo';
  const meaning = parseStatusWord(word);
  if (!meaning) problems.push(errorAt(line, `the status is "${oneLine(word, 40)}"; ${STATUS_HELP}`));
  if (!closed) problems.push(errorAt(line, 'this <task> has no </task>'));
  else if (!title && !isCheckpoint) problems.push(errorAt(line, 'this <task> has no <name>'));
  const list = (value = ''): string[] =>
    value.split(/[,\n]/).flatMap((one) => one.replace(/^\s*- |[`[\]"]/g, '').trim() || []);
  const body = text.slice((TAG.exec(text)?.[0].length ?? 0) + 1);
  return newTask({
    id: attribute(text, 'id') ?? number ?? '',
    title: oneLine(title, 300) || 'Checkpoint',
    line,
    ...statusFields(meaning ?? 'todo'),
    description: decode(body.replace(/<name>.*?<\/name>/s, '').replace(/\r/g, '')).trim(),
    verify: joinCommands(children(text, 'verify').flatMap((one) => checkIn(one) ?? [])),
    acceptance: children(text, 'done').map((one) => oneLine(decode(one), 2000)),
    files: list(child('files')).filter((path) => /^[^\s]*[./][^\s]*$/.test(path) && path !== 'n/a'),
    dependsOn: list(attribute(text, 'after')),
    parentId: attribute(text, 'parent') ?? null,
    ...(isCheckpoint && { needsPerson: 'manual' }),
  });
}

/** Reads a GSD plan. Its tasks run in order, and ralph records each status in a `status` attribute. */
export function readTaskElements(
  documents: Documents,
  outline: Outline,
  elements: readonly TaskElement[],
): Reading {
  const problems: Problem[] = [];
  const tasks = elements.map((element) => readElement(element, problems));
  for (const same of groupBy(tasks, ({ id }) => id).values())
    if (same.length > 1) for (const task of same) task.id = '';
  assignTitleIds(tasks);
  const outermost = tasks.filter(({ parentId }) => parentId === null);
  for (const [index, task] of outermost.slice(1).entries()) task.dependsOn.push(outermost[index]?.id ?? '');
  resolveByNumber(tasks);

  const byId = new Map(tasks.map(({ id }, index) => [id, elements[index] as TaskElement]));
  const inTask = new Set(elements.flatMap(({ lines }) => lines));
  const words = elements.flatMap(({ text }) => attribute(text, 'status') ?? []);
  const eol = lineEnding(documents.plan);
  const insert = (at: number, text: string): TextEdit => ({ start: at, end: at, text });
  const plan: ParsedPlan = {
    format: 'gsd',
    tasks,
    problems,
    // <execution_context> and <output> tell GSD's own executor which files to read and write.
    context: toPromptText(outline.lines.filter((line) => !inTask.has(line))).replace(
      /<(execution_context|output)>[\s\S]*?<\/\1>\s*/g,
      '',
    ),
    statusInLog: false,
    howToMarkDone: 'add status="done" to its <task> tag',
    mark: (marks) =>
      editPlan(
        documents,
        marks.flatMap(({ taskId, status }) => {
          const element = byId.get(taskId);
          if (!element) return [];
          const word = chooseStatusWord(status, words);
          const old = findAttribute(element.text, 'status');
          if (!old)
            return insert(element.offset + (TAG.exec(element.text)?.[0].length ?? 0), ` status="${word}"`);
          const start = element.offset + old.index + (old[1]?.length ?? 0);
          return { start, end: start + (old[3]?.length ?? 0), text: word };
        }),
      ),
    clarify(taskId, text) {
      const { offset, text: own } = byId.get(taskId) as TaskElement;
      return editPlan(documents, [
        insert(offset + own.trimEnd().length, `${eol}  Clarification: ${encode(text)}`),
      ]);
    },
    add(task) {
      const { offset, text } = byId.get(task.after?.id ?? '') ?? (elements.at(-1) as TaskElement);
      const id = task.id ?? (task.parent ? undefined : nextId(tasks.map((one) => one.id)));
      return editPlan(documents, [
        insert(offset + text.length + '</task>'.length, ['', '', ...newElement(task, id)].join(eol)),
      ]);
    },
  };
  return { plan, source: '<task> elements', inTask };
}

function newElement({ title, notes, verify, dependsOn, parent }: NewTask, id: string | undefined): string[] {
  const attributes = Object.entries({ type: 'auto', id, parent: parent?.id, after: dependsOn?.join(', ') })
    .filter(([, value]) => value)
    .map(([name, value = '']) => ` ${name}="${encode(value).replace(/"/g, '&quot;')}"`);
  return [
    `<task${attributes.join('')}>`,
    `  <name>${encode(title)}</name>`,
    `  <action>${encode(notes ?? title)}</action>`,
    ...(verify ? [`  <verify><automated>${encode(verify)}</automated></verify>`] : []),
    '</task>',
  ];
}
