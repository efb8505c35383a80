import type { Issue } from '../forge/forge.ts';
import { visibleText } from '../forge/trust.ts';

const NORMAL = 2;
const WORDS: Record<string, number> = {
  blocker: 0,
  critical: 0,
  urgent: 0,
  highest: 0,
  high: 1,
  important: 1,
  medium: NORMAL,
  normal: NORMAL,
  low: 3,
  lowest: 4,
};

/** Reads labels such as `P1`, `priority: high`, `priority/2`, `P-low`, `high priority` and `urgent`. Lower is sooner. */
export function priorityOf(labels: readonly string[]): number {
  const priorities = labels.flatMap((label) => {
    const words: string[] = label.toLowerCase().match(/[a-z]+|\d+/g) ?? [];
    const level = words.find((word) => Object.hasOwn(WORDS, word) || /^\d$/.test(word));
    const named = words.some((word) => /^(?:p|prio|priority)$/.test(word));
    if (!level || !(named || /^(?:critical|urgent)$/.test(words.join(' ')))) return [];
    return WORDS[level] ?? Number(level);
  });
  return priorities.length > 0 ? Math.min(...priorities) : NORMAL;
}

export function inBacklogOrder(issues: readonly Issue[]): Issue[] {
  return issues
    .map((issue) => ({ issue, priority: priorityOf(issue.labels) }))
    .sort(
      (a, b) =>
        a.priority - b.priority || a.issue.createdAt - b.issue.createdAt || a.issue.number - b.issue.number,
    )
    .map(({ issue }) => issue);
}

/** Whether an issue waits for itself, through the issues that block it. */
export function waitsForItself(number: number, blockersOf: ReadonlyMap<number, readonly number[]>): boolean {
  const reached = new Set(blockersOf.get(number));
  for (const blocker of reached) for (const next of blockersOf.get(blocker) ?? []) reached.add(next);
  return reached.has(number);
}

const BLOCKERS = /\b(?:blocked by|depends on)\b[*_: ]{0,6}((?:#\d{1,9}\b(?:,| |&|and\b){0,8}){1,20})/gi;

/** The issues that a text names as in "Blocked by #3 and #4" or "Depends on: #3". */
export function blockersNamedIn(body: string): number[] {
  const lists = [...visibleText(body).matchAll(BLOCKERS)];
  return [...new Set(lists.flatMap(([, list = '']) => (list.match(/\d+/g) ?? []).map(Number)))];
}
