import type { z } from 'zod';
import type { budgetSchema } from '../schema.ts';
import type { RunState } from '../state.ts';
import type { StopReason } from '../stop-reason.ts';
import { estimatedCost, tokensOf, type Usage } from './usage.ts';

/** Limits on cost, tokens and time. Null means no limit. */
export type Budget = z.infer<typeof budgetSchema>;
export const NO_BUDGET: Budget = { costUsd: null, tokens: null, timeMs: null };

type Clock = RunState['clock'];
type BudgetState = Pick<RunState, 'limits' | 'usage' | 'clock'>;

export function elapsedMs({ spentMs, since }: Clock, now: number): number {
  return spentMs + (since === null ? 0 : now - since);
}

/**
 * Starts or stops the time budget's clock. It runs while the run works or waits for a provider, and stops
 * while the run waits for a person.
 */
export function withClock(state: RunState, now: number): RunState {
  const runs = state.stopReason === null && (!state.paused || state.active.length > 0);
  if (runs === (state.clock.since !== null)) return state;
  return { ...state, clock: { spentMs: elapsedMs(state.clock, now), since: runs ? now : null } };
}

/** Subtracts from the clock the time that the machine slept between `since` and now. */
export function withoutSleep(state: RunState, since: number, sleptMs: number, now: number): RunState {
  // If the clock has been restarted meanwhile, this sleep has already been subtracted.
  if (state.clock.since !== since) return state;
  const awakeMs = Math.max(now - since - sleptMs, 0);
  return { ...state, clock: { spentMs: state.clock.spentMs + awakeMs, since: now } };
}

/** When the time budget runs out. Null if there is no such budget, or the clock is stopped. */
export function deadlineOf({ limits: { timeMs }, clock: { spentMs, since } }: BudgetState): number | null {
  return timeMs === null || since === null ? null : since + timeMs - spentMs;
}

const minus = (limit: number | null, spent: number): number | null => (limit === null ? null : limit - spent);

export function budgetLeft({ limits, usage, clock }: BudgetState, now: number): Budget {
  return { ...budgetAfter(limits, usage), timeMs: minus(limits.timeMs, elapsedMs(clock, now)) };
}

export function budgetAfter({ costUsd, tokens, timeMs }: Budget, usage: Usage): Budget {
  return { costUsd: minus(costUsd, estimatedCost(usage)), tokens: minus(tokens, tokensOf(usage)), timeMs };
}

export function isOutOfTime(state: BudgetState, now: number): boolean {
  return (budgetLeft(state, now).timeMs ?? 1) <= 0;
}

/** Divides the unreserved budget among `agents` new agents. Undefined if the active agents have reserved all of it. */
export function shareOf(state: RunState, agents: number, now: number): Budget | undefined {
  const left = budgetLeft(state, now);
  const [costUsd = null, tokens = null] = (['costUsd', 'tokens'] as const).map((key) => {
    const reserved = state.active.reduce((sum, { allowance }) => sum + (allowance[key] ?? 0), 0);
    const free = minus(left[key], reserved);
    return free === null ? null : free / agents;
  });
  if (state.active.length > 0 && ((costUsd ?? 1) < 0.001 || (tokens ?? 1) < 1)) return undefined;
  return { ...left, costUsd, tokens: tokens && Math.max(Math.floor(tokens), 1) };
}

/** The reason to stop, if any part of the budget is spent. */
export function budgetStop(state: BudgetState, now: number): StopReason | undefined {
  const left = budgetLeft(state, now);
  const limit = (['costUsd', 'tokens', 'timeMs'] as const).find((key) => (left[key] ?? 1) <= 0);
  return limit && { code: 'budget_spent', reason: 'budget', limit, amount: state.limits[limit] ?? 0 };
}
