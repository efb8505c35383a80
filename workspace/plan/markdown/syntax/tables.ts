import type { MarkdownLine, Outline } from './outline.ts';

export interface Cell {
  /** The cell's text, without the spaces around it. */
  text: string;
  /** Where the cell starts and ends in the file, between its bars. */
  start: number;
  end: number;
  /** The number of spaces before the text. */
  before: number;
}

export interface Row {
  line: MarkdownLine;
  cells: Cell[];
}

export interface Table {
  header: Row;
  divider: Row;
  rows: Row[];
}

const DIVIDER = /^[\s|:-]+$/;

function splitRow(line: MarkdownLine): Row {
  const { text, offset } = line;
  // A bar in a code span stays in its cell, as its author meant, although GitHub would split the cell there.
  const bars = [...text.matchAll(/\\.|`[^`]*`|\|/g)]
    .filter(([match]) => match === '|')
    .map(({ index }) => index);
  const edges = [-1, ...bars, text.trimEnd().length];
  const cells = edges.slice(1).map((end, index) => {
    const start = (edges[index] ?? 0) + 1;
    const raw = text.slice(start, end);
    return {
      text: raw.trim(),
      start: offset + start,
      end: offset + end,
      before: raw.length - raw.trimStart().length,
    };
  });
  return {
    line,
    cells: cells.slice(cells[0]?.text === '' ? 1 : 0, cells.at(-1)?.text === '' ? -1 : undefined),
  };
}

export function findTables({ lines }: Outline): Table[] {
  const isRow = (line: MarkdownLine | undefined): line is MarkdownLine =>
    line?.kind === 'text' && line.text.includes('|');
  const isDivider = (line: MarkdownLine | undefined): line is MarkdownLine =>
    isRow(line) && DIVIDER.test(line.text);
  const tables: Table[] = [];
  for (let index = 1; index < lines.length; index++) {
    const [header, divider] = [lines[index - 1], lines[index]];
    if (!isRow(header) || !isDivider(divider)) continue;
    const rows: Row[] = [];
    // Authors space out rows with a blank line, although that ends the table on GitHub.
    const continues = (at: number): boolean =>
      lines[at]?.kind === 'blank' &&
      isRow(lines[at + 1]) &&
      /^\s*\|/.test(lines[at + 1]?.text ?? '') &&
      !isDivider(lines[at + 2]);
    for (let next = lines[index + 1]; isRow(next) || continues(index + 1); next = lines[++index + 1])
      if (isRow(next)) rows.push(splitRow(next));
    tables.push({ header: splitRow(header), divider: splitRow(divider), rows });
  }
  return tables;
}
