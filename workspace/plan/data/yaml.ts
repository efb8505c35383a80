import { isAlias, isMap, isNode, isScalar, isSeq, type Node, parseDocument, stringify } from 'yaml';
import { errorAt } from '../../../domain/plan/task.ts';
import { type Documents, MAX_NESTING, type ParsedPlan, unparsablePlan } from '../format.ts';
import { lineEnding, lineFinder, type TextEdit } from '../text-edits.ts';
import { jsonSyntax } from './json-syntax.ts';
import type { DataNode, DataSyntax, DataValue, MapEntry, Scalar } from './node.ts';
import { readTaskList } from './task-list.ts';

const TOO_DEEP = `values are nested more than ${MAX_NESTING} deep`;
/** Detects extreme nesting before parsing, because the parser is recursive and could overflow the stack. */
const PLAINLY_TOO_DEEP = /^[ \t]*(?:- +){100}|(?:[[{]\s*){100}/m;

export function readYamlPlan(documents: Documents): ParsedPlan {
  // Each replacement has the same length as the original, so offsets in this text match the file.
  const text = documents.plan.replace(/\r(?!\n)/g, '\n').replace(/(?<=^[ \w-]+:)\u00a0/gm, ' ');
  const refuse = (offset: number, message: string): ParsedPlan =>
    unparsablePlan('yaml', documents, errorAt(lineFinder(text)(offset), message));
  const deep = PLAINLY_TOO_DEEP.exec(text);
  if (deep) return refuse(deep.index, TOO_DEEP);
  // The parser would count a BOM as the first line's indentation.
  const shift = text.startsWith('\uFEFF') ? 1 : 0;
  const { contents, errors } = parseDocument(text.slice(shift), { uniqueKeys: false, prettyErrors: false });
  const [error] = errors;
  if (error)
    return refuse(error.pos[0] + shift, `this is not valid YAML: ${error.message.replace(/\.$/, '')}`);

  const anchors = new Map<string, DataNode>();
  let tooDeepAt: number | undefined;
  const convert = (node: unknown, fallback: number, depth: number): DataNode => {
    const [start, end] =
      isNode(node) && node.range ? [node.range[0] + shift, node.range[1] + shift] : [fallback, fallback];
    if (depth > MAX_NESTING) tooDeepAt ??= start;
    let result: DataNode = {
      kind: 'scalar',
      start,
      end,
      value: isScalar(node) ? (node.value as Scalar) : null,
    };
    if (tooDeepAt !== undefined) return result;
    // An alias shares its anchor's nodes instead of copying them, so chained aliases cannot cause exponential
    // work.
    if (isAlias(node)) return { ...(anchors.get(node.source) ?? result), start, end };
    if (isSeq(node))
      result = { kind: 'list', start, end, items: node.items.map((item) => convert(item, end, depth + 1)) };
    if (isMap(node)) {
      const entries = node.items.map(({ key, value }): MapEntry => {
        const name = convert(key, start, depth + 1);
        return {
          key: name.kind === 'scalar' ? String(name.value) : '',
          start: name.start,
          value: convert(value, name.end, depth + 1),
        };
      });
      const merged = entries.flatMap(({ key, value }) =>
        key === '<<' && value.kind === 'map' ? value.entries.slice(0, 100) : [],
      );
      const own = entries.filter(({ key }) => key !== '<<');
      result = {
        kind: 'map',
        start,
        end,
        entries: [...own, ...merged.map((entry) => ({ ...entry, inherited: true }))],
      };
    }
    const anchor = (node as Node | null)?.anchor;
    if (anchor) anchors.set(anchor, result);
    return result;
  };
  const root = convert(contents, 0, 0);
  return tooDeepAt === undefined
    ? readTaskList(documents, root, yamlSyntax(text, lineEnding(documents.plan)))
    : refuse(tooDeepAt, TOO_DEEP);
}

/** The width of a line in Prettier's default style. */
const LINE_WIDTH = 80;

const toYaml = (value: DataValue, singleQuote: boolean): string =>
  stringify(value, {
    // Formatters use the other kind of quote only where it saves escapes.
    singleQuote: singleQuote && !/['\n]/.test(String(value)) ? true : null,
    lineWidth: 0,
    blockQuote: false,
    collectionStyle: 'flow',
    flowCollectionPadding: false,
    doubleQuotedAsJSON: true,
    defaultStringType: String(value).includes('\n') ? 'QUOTE_DOUBLE' : 'PLAIN',
  }).trimEnd();

function yamlSyntax(text: string, eol: string): DataSyntax {
  const flow = jsonSyntax(text);
  const lineStart = (offset: number): number =>
    Math.max(text.lastIndexOf('\n', offset - 1) + 1, text.startsWith('\uFEFF') ? 1 : 0);
  const column = (offset: number): string => ' '.repeat(offset - lineStart(offset));
  const singleQuote = /: '[^'"\n]*'\r?$/m.test(text) && !/: "[^'"\\\n]*"\r?$/m.test(text);
  const [step = '  '] = /^ +/m.exec(text) ?? [];
  /** The lines of a key and its value. Formatters would wrap a long list that is on one line. */
  const member = (indent: string, key: string, value: DataValue): string[] => {
    const line = `${indent}${key}: ${toYaml(value, singleQuote)}`;
    if (!Array.isArray(value) || line.length <= LINE_WIDTH) return [line];
    const margin = ' '.repeat(indent.length) + step;
    return [`${indent}${key}:`, ...value.map((item) => `${margin}- ${toYaml(item, singleQuote)}`)];
  };
  const itemLines = (dash: string, item: Record<string, DataValue>): string[] =>
    Object.entries(item).flatMap(([key, value], index) =>
      member(index === 0 ? dash : ' '.repeat(dash.length), key, value),
    );
  /** Inserts lines after the line on which a value ends, leaving any trailing comment in place. */
  const after = (node: DataNode, lines: string[]): TextEdit => {
    let last = node;
    while (last.kind !== 'scalar' && !'[{*'.includes(text[last.start] ?? '')) {
      last = (last.kind === 'list'
        ? last.items.at(-1)
        : last.entries.findLast((entry) => !entry.inherited)?.value) ?? {
        ...last,
        kind: 'scalar',
        value: null,
      };
    }
    let end = last.end;
    while (end > last.start && /\s/.test(text[end - 1] ?? '')) end--;
    while (end < text.length && !/[\r\n]/.test(text[end] ?? '')) end++;
    return { start: end, end, text: lines.map((line) => eol + line).join('') };
  };

  return {
    name: 'yaml',
    replace({ start, end }, value) {
      const quote = /["']/.exec(text[start] ?? '')?.[0] ?? '';
      const word = typeof value === 'string' ? quote + value + quote : String(value);
      const [spaceBefore, spaceAfter] = [text[start - 1] === ':' ? ' ' : '', text[end] === '#' ? ' ' : ''];
      return { start, end, text: spaceBefore + word + spaceAfter };
    },
    insert(map, key, value) {
      if (text[map.start] === '{') return flow.insert(map, key, value);
      // Insert after the first one-line field, where a reader will see it. A block scalar may be pages long.
      const first = map.entries.find(
        (entry) =>
          entry.value.kind === 'scalar' && !/[|>]/.test(text[entry.value.start] ?? '') && !entry.inherited,
      );
      return after(first?.value ?? map, member(column(map.start), key, value));
    },
    append(list, item) {
      const last = list.items.at(-1);
      const [emptyList, margin] =
        /^( *)[\w-]+: +\[\](?=\r?$)/m.exec(text.slice(lineStart(list.start), list.end + 2)) ?? [];
      if (!last && emptyList) {
        const lines = itemLines(`${margin}${step}- `, item).map((line) => eol + line);
        return { start: text.lastIndexOf(':', list.start) + 1, end: list.end, text: lines.join('') };
      }
      if (text[list.start] === '[' || !last) return flow.append(list, item);
      const dash = `${column(list.start)}- `.padEnd(column(last.start).length);
      const lines = itemLines(dash, item);
      const spaced =
        list.items.length > 1 &&
        /\n[ \t]*\r?\n$/.test(text.slice(Math.max(lineStart(last.start) - 100, 0), lineStart(last.start)));
      return after(last, spaced ? ['', ...lines] : lines);
    },
  };
}
