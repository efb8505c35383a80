import { formatDuration, plural } from '../text.ts';
import type { RunState } from './state.ts';
import type { Ending } from './stop-reason.ts';
import { dollars, estimatedCost, tokensOf, type Usage } from './usage.ts';

/** Null is no limit. */
export interface Budget {
  costUsd: number | null;
  tokens: number | null;
  timeMs: number | null;
}

export const NO_BUDGET: Budget = { costUsd: null, tokens: null, timeMs: null };

/** The time that a run has been at work or waiting on a provider. It stands still while a person is waited for. */
export interface Clock {
  spentMs: number;
  since: number | null;
}

export function elapsedMs({ spentMs, since }: Clock, now: number): number {
  return spentMs + (since === null ? 0 : now - since);
}

export function withClock(state: RunState, now: number): RunState {
  const runs = state.ending === null && (!state.paused || state.active.length > 0);
  if (runs === (state.clock.since !== null)) return state;
  return { ...state, clock: { spentMs: elapsedMs(state.clock, now), since: runs ? now : null } };
}

type BudgetState = Pick<RunState, 'limits' | 'usage' | 'clock'>;

const less = (limit: number | null, spent: number): number | null => (limit === null ? null : limit - spent);

export function budgetLeft({ limits, usage, clock }: BudgetState, now: number): Budget {
  return { ...budgetAfter(limits, usage), timeMs: less(limits.timeMs, elapsedMs(clock, now)) };
}

export function budgetAfter({ costUsd, tokens, timeMs }: Budget, usage: Usage): Budget {
  return { costUsd: less(costUsd, estimatedCost(usage)), tokens: less(tokens, tokensOf(usage)), timeMs };
}

/** What each of so many more agents may spend, beside those at work. Undefined if these have been promised it all. */
export function shareOf(state: RunState, agents: number, now: number): Budget | undefined {
  const left = budgetLeft(state, now);
  const [costUsd = null, tokens = null] = (['costUsd', 'tokens'] as const).map((key) => {
    const free = less(
      left[key],
      state.active.reduce((sum, { allowance }) => sum + (allowance[key] ?? 0), 0),
    );
    return free === null ? null : free / agents;
  });
  if (state.active.length > 0 && ((costUsd ?? 1) < 0.001 || (tokens ?? 1) < 1)) return undefined;
  return { ...left, costUsd, tokens: tokens && Math.max(Math.floor(tokens), 1) };
}

const KINDS = [
  { key: 'costUsd', flag: '--max-cost', show: dollars },
  { key: 'tokens', flag: '--max-tokens', show: (count: number) => plural(count, 'token') },
  { key: 'timeMs', flag: '--max-time', show: formatDuration },
] as const;

export function describeBudget(budget: Budget): string[] {
  return KINDS.flatMap(({ key, show }) => (budget[key] === null ? [] : show(budget[key])));
}

export function budgetEnding(state: BudgetState, now: number): Ending | undefined {
  const left = budgetLeft(state, now);
  const spent = KINDS.find(({ key }) => (left[key] ?? 1) <= 0);
  return (
    spent && {
      reason: 'budget',
      message: `The budget of ${spent.show(state.limits[spent.key] ?? 0)} is spent. Unfinished work is kept.`,
      next: `Raise it with \`ralph resume ${spent.flag} …\`.`,
    }
  );
}
