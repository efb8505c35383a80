import { lineEnding, type TextEdit } from '../text-edits.ts';
import type { DataSyntax, DataValue, ListNode, MapNode } from './node.ts';

/** The white space before an offset, from the last line break in it. */
function gapBefore(text: string, offset: number): string {
  return /(?:\r\n?|\n)?[ \t]*$/.exec(text.slice(Math.max(offset - 200, 0), offset))?.[0] ?? '';
}

const inline = (value: DataValue): string =>
  Array.isArray(value) ? `[${value.map(inline).join(', ')}]` : JSON.stringify(value);

/** Writes edits in JSON syntax, which is also valid in YAML's flow style. */
export function jsonSyntax(text: string): DataSyntax {
  const layoutOf = (map: MapNode): { gap: string; colon: string } => {
    const last = map.entries.findLast((entry) => !entry.inherited);
    return {
      gap: last ? gapBefore(text, last.start) : '',
      colon: last && text[last.value.start - 1] === ':' ? ':' : ': ',
    };
  };
  const at = (offset: number, inserted: string): TextEdit => ({ start: offset, end: offset, text: inserted });

  const append = (list: ListNode, item: Record<string, DataValue>): TextEdit => {
    const last = list.items.at(-1);
    const members = (colon: string): string[] =>
      Object.entries(item).map(([key, value]) => JSON.stringify(key) + colon + inline(value));
    if (last?.kind !== 'map') {
      const indent =
        /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', list.start) + 1, list.start))?.[0] ?? '';
      const eol = lineEnding(text);
      const closing = text.slice(list.start, list.end).includes('\n') ? '' : eol + indent;
      return at(list.start + 1, `${eol}${indent}${indent || '  '}{ ${members(': ').join(', ')} }${closing}`);
    }
    const { gap, colon } = layoutOf(last);
    const opening = gapBefore(text, last.entries[0]?.start ?? last.start);
    const before = gapBefore(text, last.start);
    return at(
      last.end,
      `,${before}{${opening}${members(colon).join(`,${gap}`)}${gapBefore(text, last.end - 1)}}`,
    );
  };

  return {
    name: 'json',
    replace: ({ start, end }, value) => ({ start, end, text: inline(value) }),
    insert(map, key, value) {
      const last = map.entries.findLast((entry) => !entry.inherited);
      const { gap, colon } = layoutOf(map);
      return at(
        last?.value.end ?? map.start + 1,
        `${last ? `,${gap}` : ''}${JSON.stringify(key)}${colon}${inline(value)}`,
      );
    },
    append,
  };
}
