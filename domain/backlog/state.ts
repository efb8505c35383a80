import type { z } from 'zod';
import { estimatedCost, NO_USAGE } from '../run/spending/usage.ts';
import type { backlogInputSchema, backlogRulesSchema, backlogStateSchema } from './schema.ts';

export type BacklogRules = z.infer<typeof backlogRulesSchema>;
/** Everything that a backlog's workflow knows. */
export type BacklogState = z.infer<typeof backlogStateSchema>;
export type BacklogInput = z.infer<typeof backlogInputSchema>;
export type BacklogItem = BacklogState['items'][number];
export type WaitingIssue = BacklogState['waiting'][number];

/** How many issues that need nothing more are kept for `ralph backlog status`. */
const FINISHED_KEPT = 50;

/**
 * A backlog's initial state. A restarted backlog keeps its issues and the day's spending. It retries the
 * issues that stopped for any reason but a question, since the user may have fixed the cause.
 */
export function firstBacklogState(last: BacklogState | null): BacklogState {
  const retried = (item: BacklogItem): BacklogItem =>
    (item.stage === 'needs_person' && item.questions.length === 0) || item.stage === 'following'
      ? { ...item, stage: item.stage === 'following' ? 'stopped' : 'queued', holdsBacklog: false }
      : item;
  return {
    stopped: false,
    items: last?.items.map(retried) ?? [],
    waiting: [],
    waitingCount: 0,
    day: last?.day ?? { date: '', spentUsd: 0 },
    trouble: null,
  };
}

export function newItem(
  { number, title, url }: Pick<BacklogItem, 'number' | 'title' | 'url'>,
  branch: string,
): BacklogItem {
  return {
    number,
    title,
    url,
    stage: 'working',
    branch,
    pull: null,
    summary: 'getting ready',
    questions: [],
    holdsBacklog: false,
    usage: NO_USAGE,
    lastComment: 0,
    issueRead: null,
    pullNeedsPerson: false,
    closed: false,
    shown: '',
  };
}

export const runOfIssue = ({
  number,
  branch,
}: Pick<BacklogItem, 'number' | 'branch'>): { name: string; branch: string } => ({
  name: `issue-${number}`,
  branch,
});

/** Adds or replaces an item. Whatever it has spent since it was last seen counts for today. */
export function withItem(state: BacklogState, item: BacklogItem): BacklogState {
  const before = state.items.find(({ number }) => number === item.number);
  const earlier = before?.branch === item.branch ? estimatedCost(before.usage) : 0;
  const all = before ? state.items.map((one) => (one === before ? item : one)) : [...state.items, item];
  const outdated = all
    .filter(({ stage }) => stage === 'merged' || stage === 'stopped')
    .slice(0, -FINISHED_KEPT);
  return {
    ...state,
    items: all.filter((one) => one === item || !outdated.includes(one)),
    waiting: state.waiting.filter(({ number }) => number !== item.number),
    day: { ...state.day, spentUsd: state.day.spentUsd + Math.max(estimatedCost(item.usage) - earlier, 0) },
  };
}

/** As YYYY-MM-DD, in this machine's time zone. */
export const localDate = (time: number): string => new Date(time).toLocaleDateString('sv');

export function dayLeftUsd(
  { rules, state }: Pick<BacklogInput, 'rules' | 'state'>,
  date: string,
): number | null {
  return rules.dailyCostUsd === null
    ? null
    : rules.dailyCostUsd - (state.day.date === date ? state.day.spentUsd : 0);
}
