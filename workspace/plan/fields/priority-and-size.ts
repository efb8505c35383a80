import { normalizeKey } from './status-words.ts';

const PRIORITIES = new Map(
  Object.entries({ critical: 0, urgent: 0, highest: 0, high: 1, normal: 2, medium: 2, low: 3, lowest: 4 }),
);
const POINTS = new Map(
  Object.entries({ xs: 1, s: 1, small: 1, simple: 1, m: 2, medium: 2, l: 4, large: 4, complex: 4, xl: 8 }),
);

const firstWord = (text: string): string => normalizeKey(/[\p{L}\p{N}]+/u.exec(text)?.[0] ?? '');

/** Parses a priority written as a word, a number or `P1`. Lower numbers are scheduled first. */
export function parsePriority(text: string): number | undefined {
  const number = /^p?(\d+(?:\.\d+)?)\b/i.exec(text.trim())?.[1];
  return number === undefined ? PRIORITIES.get(firstWord(text)) : Number(number);
}

/** Parses a task size written as a number or as a word such as `S` or `large`. */
export function parsePoints(text: string): number | undefined {
  return /^\d+$/.test(text) && Number(text) > 0 ? Number(text) : POINTS.get(firstWord(text));
}
