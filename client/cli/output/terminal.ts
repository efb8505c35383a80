import { forSelectedRun } from '../../api/context.ts';
import type { TextStyle } from '../../api/format/events.ts';
import { printable } from '../../api/format/index.ts';
import { mask } from '../../api/masking.ts';
import type { SummaryRow } from '../../api/preflight/summary.ts';

const STYLES: Record<TextStyle, [on: number, off: number]> = {
  bold: [1, 22],
  dim: [2, 22],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
};

const LABEL_WIDTH = 10;

export function isTerminal(stream: NodeJS.WriteStream = process.stdout): boolean {
  return !!stream.isTTY && process.env.TERM !== 'dumb';
}

/**
 * Styles text and strips its control sequences. All text must reach the terminal through `paint` or `plain`.
 */
export function paint(style: TextStyle, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  const [on, off] = STYLES[style];
  return isTerminal(stream) && !process.env.NO_COLOR
    ? `\x1b[${on}m${printable(text)}\x1b[${off}m`
    : printable(text);
}

export const plain = printable;

export const print = (...lines: string[]): void => printAll(lines);

/** Like `print`, for more lines than a call can have arguments. */
export function printAll(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${mask(forSelectedRun(lines.join('\n')))}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

/** Prints a progress message to stderr, so that it never mixes with JSON on stdout. */
export function say(line: string): void {
  process.stderr.write(`${mask(printable(forSelectedRun(line)))}\n`);
}

export function labelled(rows: readonly SummaryRow[]): string[] {
  return rows.flatMap(([label, value]) =>
    value
      ? paint('dim', `${label} `.padEnd(LABEL_WIDTH)) +
        plain(mask(value)).replaceAll('\n', `\n${' '.repeat(LABEL_WIDTH)}`)
      : [],
  );
}
