import { printable, shorten } from '../../text.ts';

const FAILURE = /\b(?:fail(?:ed|ure|ing)?|error|not ok|panicked|exception|traceback|assertion\w*)\b|[✖✗×●]/i;
const SUCCESS = /^\s*(?:ok\b|[✓✔]|# Subtest|PASS\b)|\bPASSED\b|\.\.\. ok$/;
const STACK_NOISE = /node:internal|node:async_hooks|\bat .*node_modules\//;
const LINES_AROUND = { before: 2, after: 14 };
const LAST_LINES = 15;

/**
 * Extracts the part of a command's output that explains its failure: the first failures and the last lines.
 */
export function failureExcerpt(output: string, maxLength = 6000): string {
  const lines = output
    .trimEnd()
    .split('\n')
    .map((line) => printable(shorten(line, 400)).trimEnd())
    .filter((line) => !STACK_NOISE.test(line));
  const kept = new Set<number>();
  let length = 0;
  const keep = (index: number, limit = maxLength): void => {
    const line = lines[index];
    if (line === undefined || kept.has(index) || length + line.length >= limit) return;
    kept.add(index);
    length += line.length + 1;
  };

  for (let back = 1; back <= LAST_LINES; back++) keep(lines.length - back, maxLength / 3);
  lines.forEach((line, index) => {
    if (!FAILURE.test(line) || SUCCESS.test(line)) return;
    for (let near = index - LINES_AROUND.before; near <= index + LINES_AROUND.after; near++) keep(near);
  });
  // Use any remaining space for more of the end of the output.
  for (let index = lines.length - 1; index >= 0 && length < maxLength - 400; index--) keep(index);

  const shown = [...kept].sort((a, b) => a - b);
  return shown
    .flatMap((index) => (index > 0 && !kept.has(index - 1) ? ['[…]', lines[index]] : lines[index]))
    .join('\n');
}

/**
 * Returns each line of an excerpt that reports a failure and the two lines after it. If there is none,
 * returns the last lines.
 */
export function failureLines(excerpt: string): string[] {
  const lines = excerpt.split('\n').filter((line) => line.trim() !== '');
  const reportsFailure = (line = ''): boolean => FAILURE.test(line) && !SUCCESS.test(line);
  const stated = lines.filter((_, index) => [0, 1, 2].some((back) => reportsFailure(lines[index - back])));
  return stated.length > 0 ? stated : lines.slice(-LAST_LINES);
}
