import { failureLines } from './excerpt.ts';

const LINES_COMPARED = 12;

/**
 * Patterns for details that differ between two occurrences of the same failure, each with its replacement.
 */
const CHANGING_VALUES: [RegExp, string][] = [
  [/\d{4}-\d\d-\d\d[T _][\d:.,-]+Z?|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?/g, 'TIME'],
  [/\b\d+(?:\.\d+)? ?(?:[mµun]?s|sec(?:ond)?s?|min)\b|(?<=duration\w*\W{1,3})[\d.]+/gi, 'DURATION'],
  [/\b0x[\da-f]+\b|\b(?=[a-f-]*\d)[\da-f-]{7,}\b/gi, 'HASH'],
];
const NOISE: [RegExp, string][] = [
  ...CHANGING_VALUES,
  [/(?<![\w.@-])(?:[\w.@-]*\/)+/g, ''],
  [/(?<=\btmp\.?|\btemp)\w{6,}/g, ''],
  [/(?<=[\w>\]])(?::\d+)+|\(\d+, ?\d+\)|\b(?:line|pid|port|seed)\W{1,2}\d+/gi, ''],
  [/\s+/g, ' '],
];

/** Replaces the times, durations and hashes in a text, which differ each time that a program writes it. */
export function withoutChangingValues(text: string): string {
  return CHANGING_VALUES.reduce((rest, [pattern, placeholder]) => rest.replace(pattern, placeholder), text);
}

/**
 * Normalises a failure, so that the same failure gives the same text on every run and for every task. Values
 * in assertions are kept, because a change in them shows progress.
 */
export function normalizeFailure(
  command: string,
  exitDescription: string,
  output: string,
  taskId: string | null,
): string {
  const lines = failureLines(output).slice(0, LINES_COMPARED);
  const mask = (line: string): string =>
    NOISE.reduce((text, [pattern, placeholder]) => text.replace(pattern, placeholder), line).trim();
  const withoutTaskId = (line: string): string =>
    taskId !== null && /\D/.test(taskId) ? line.replaceAll(taskId, 'TASK') : line;
  // If the command printed nothing, only the command itself distinguishes this failure from others.
  return [exitDescription, ...(lines.length > 0 ? lines.map(withoutTaskId).map(mask) : [command])].join('\n');
}
