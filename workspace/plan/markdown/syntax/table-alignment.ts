import stringWidth from 'string-width';
import { applyEdits, type TextEdit } from '../../text-edits.ts';
import { parseOutline } from './outline.ts';
import { type Cell, findTables, type Row, type Table } from './tables.ts';

type Measure = (text: string) => number;

/** Formatters and people disagree about the width of emoji and of East Asian characters. */
const MEASURES: Measure[] = [
  (text) => stringWidth(text.replace(/(?!\p{Emoji_Presentation})\p{Extended_Pictographic}(?!\ufe0f)/gu, 'x')),
  stringWidth,
  (text) => [...text].length,
];
const SHORTEST_DIVIDER = 3;

/** How the bars of a table line up. */
interface Alignment {
  measure: Measure;
  /** The width of each column, without the space at either side. */
  widths: number[];
  /** Whether the table is laid out as Prettier does it: each column is as narrow as its cells allow. */
  fitted: boolean;
}

const cellWidth = ({ text, start, end }: Cell, measure: Measure): number =>
  end - start - text.length + measure(text) - 2;

function neededWidths({ header, rows }: Table, measure: Measure): number[] {
  return header.cells.map((_, column) =>
    [header, ...rows].reduce((most, { cells }) => Math.max(most, measure(cells[column]?.text ?? '')), 0),
  );
}

function alignmentOf(table: Table): Alignment | undefined {
  const { header, divider, rows } = table;
  const widths = divider.cells.map(({ start, end }) => end - start - 2);
  const linesUp = ({ line, cells }: Row, measure: Measure): boolean =>
    /^\s*\| .* \|\s*$/.test(line.text) &&
    cells.length === widths.length &&
    cells.every((cell, column) => cellWidth(cell, measure) === widths[column]);
  const measure = MEASURES.find((one) => [header, ...rows].every((row) => linesUp(row, one)));
  if (!measure) return undefined;
  const fitted =
    divider.cells.every(({ before }) => before === 1) &&
    neededWidths(table, measure).every(
      (width, column) => Math.max(width, SHORTEST_DIVIDER) === widths[column],
    );
  return { measure, widths, fitted };
}

function align(table: Table, { measure, widths: old, fitted }: Alignment): TextEdit[] {
  const widths = neededWidths(table, measure).map((width, column) =>
    Math.max(width, (fitted ? undefined : old[column]) ?? SHORTEST_DIVIDER),
  );
  const dividers = table.divider.cells;
  const padded = ({ text }: Cell, column: number): string => {
    const spare = (widths[column] ?? 0) - measure(text);
    const divider = dividers[column]?.text ?? '';
    const left = !divider.endsWith(':') ? 0 : divider.startsWith(':') ? spare >> 1 : spare;
    return ` ${' '.repeat(left)}${text}${' '.repeat(spare - left)} `;
  };
  const dashes = ({ text, before }: Cell, column: number): string => {
    const space = before > 0 ? ' ' : '';
    const count = (widths[column] ?? 0) + 2 - 2 * space.length - text.replace(/-/g, '').length;
    return space + text.replace(/-+/, '-'.repeat(Math.max(count, 1))) + space;
  };
  return [table.header, table.divider, ...table.rows].flatMap((row) =>
    row.cells.slice(0, widths.length).flatMap((cell, column) => {
      if (!fitted && cellWidth(cell, measure) === widths[column]) return [];
      return {
        start: cell.start,
        end: cell.end,
        text: (row === table.divider ? dashes : padded)(cell, column),
      };
    }),
  );
}

/**
 * Lines up again the bars of each edited table whose bars lined up before the edit, because the project's
 * format check may require that. `original` holds the tables from before the edit, which added and removed none.
 */
export function keepTablesAligned(original: readonly Table[], edited: string): string {
  if (original.length === 0) return edited;
  const textOf = ({ header, rows }: Table): string =>
    [header, ...rows].map(({ line }) => line.text).join('\n');
  const edits = findTables(parseOutline(edited)).flatMap((table, index) => {
    const before = original[index];
    const alignment = before && textOf(before) !== textOf(table) && alignmentOf(before);
    return alignment ? align(table, alignment) : [];
  });
  return applyEdits(edited, edits);
}
