// Models copy the line numbers that read_file, or another agent's tool, puts before each line.
import { linesOf } from './reading.ts';

const PREFIX = /^ *(\d+)(?:\t|→|[:|] ?| \| ?|$)/;

export const withoutLineNumbers = (text: string): string =>
  text
    .split('\n')
    .map((line) => line.replace(PREFIX, (prefix) => (prefix === line && /\d$/.test(line) ? line : '')))
    .join('\n');

/** Whether every line starts with a number that is one more than the number before it. */
export function hasLineNumbers(text: string): boolean {
  const numbers = linesOf(text).map((line) => Number(PREFIX.exec(line)?.[1]));
  return numbers.every((number, index) => number === (numbers[0] ?? 0) + index);
}

/**
 * Removes the line numbers from new text for a file. The numbers might be data, so they are removed only if most of
 * the lines are then lines of the file, and none was before.
 */
export function withoutCopiedNumbers(text: string, original: string): string {
  if (!hasLineNumbers(text) || linesOf(text).length < 2) return text;
  const existing = new Set(original.split(/\r?\n/));
  const bare = withoutLineNumbers(text);
  const known = (some: string): number => linesOf(some).filter((line) => existing.has(line)).length;
  return known(text) === 0 && known(bare) * 2 >= linesOf(bare).length ? bare : text;
}
