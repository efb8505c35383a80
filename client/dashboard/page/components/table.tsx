import type { ComponentChildren } from 'preact';

export interface Column<Row> {
  title: string;
  cell(row: Row): ComponentChildren;
  /** The `main` column takes the spare width, and on a phone a line of its own. */
  kind?: 'main' | 'number';
}

interface TableProps<Row> {
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  keyOf(row: Row): string | number;
}

/** A column with nothing in it is left out. */
export function Table<Row>({ rows, columns, keyOf }: TableProps<Row>) {
  const cells = rows.map((row) => columns.map(({ cell }) => cell(row)));
  const shown = columns.flatMap((column, index) =>
    cells.some((row) => row[index]) ? { ...column, index } : [],
  );
  if (rows.length === 0) return null;
  return (
    <table class="list">
      <thead>
        <tr>
          {shown.map(({ title, kind }) => (
            <th key={title} scope="col" class={kind}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, place) => (
          <tr key={keyOf(row)}>
            {shown.map(({ title, kind, index }) => (
              <td key={title} class={kind} data-title={title}>
                {cells[place]?.[index] || null}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
