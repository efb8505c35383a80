import type { z } from 'zod';
import type { RunOptions } from '../run/spec.ts';
import { type Budget, budgetAfter } from '../run/spending/budget.ts';
import { NO_USAGE } from '../run/spending/usage.ts';
import type { followInputSchema, followRulesSchema, followStateSchema } from './schema.ts';

export type FollowRules = z.infer<typeof followRulesSchema>;
/** Everything that the workflow of one pull request knows. */
export type FollowState = z.infer<typeof followStateSchema>;
export type FollowInput = z.infer<typeof followInputSchema>;
export type Need = NonNullable<FollowState['need']>;
export type Round = NonNullable<FollowState['round']>;

export type FollowStart = Pick<FollowState, 'number' | 'url' | 'title'> &
  Partial<Pick<FollowState, 'issue' | 'issueRead' | 'inBacklog' | 'usage' | 'spentMs'>>;

/**
 * The initial state. A pull request that was followed before keeps its spending and any round in progress,
 * and gets its full number of rounds again.
 */
export function firstFollowState(start: FollowStart, last: FollowState | null): FollowState {
  return {
    issue: null,
    inBacklog: false,
    usage: NO_USAGE,
    spentMs: 0,
    reported: [],
    commit: { id: '', since: 0 },
    reruns: [],
    round: null,
    roundsStarted: 0,
    replaced: null,
    unsettled: [],
    issueRead: null,
    answered: [],
    merging: null,
    ...start,
    ...last,
    ...(start.inBacklog && { inBacklog: true }),
    stage: last?.stage === 'watching' ? 'watching' : 'open',
    activity: 'starting',
    need: null,
    trouble: null,
    seen: { ci: '', comments: '', changedAt: 0 },
    rounds: { ci: 0, review: 0, merge: 0 },
    failedRounds: [],
    backoff: null,
  };
}

/** The input for following a pull request, or for following it again. */
export function followInput(
  start: FollowStart,
  settings: Pick<FollowInput, 'spec' | 'rules'>,
  last: FollowInput | null,
): FollowInput {
  const revision = (last?.revision ?? 0) + 1;
  return { version: 1, revision, ...settings, state: firstFollowState(start, last?.state ?? null) };
}

export const isFollowed = ({ stage }: Pick<FollowState, 'stage'>): boolean =>
  stage === 'open' || stage === 'watching';

export const needKey = ({ code, detail }: Need): string => `${code}: ${detail}`;

export const runNameOf = (pull: number): string => `pr-${pull}`;

/** The run that does a round's work. A pull request's rounds share one name, and each has a branch of its own. */
export function runOfRound(pull: number, { number, head }: Round): { name: string; branch: string } {
  return { name: runNameOf(pull), branch: `ralph/pr-${pull}-${number}-${head.slice(0, 7)}` };
}

export function budgetLeftFor(
  { usage, spentMs }: Pick<FollowState, 'usage' | 'spentMs'>,
  budget: Budget,
): Budget {
  return { ...budgetAfter(budget, usage), timeMs: budget.timeMs === null ? null : budget.timeMs - spentMs };
}

export const isSpent = (left: Budget): boolean =>
  Object.values(left).some((part) => part !== null && part <= 0);

/** A run's options for spending at most this budget. */
export function budgetOptions({
  costUsd,
  tokens,
  timeMs,
}: Budget): Pick<RunOptions, 'maxCost' | 'maxTokens' | 'maxTime'> {
  return {
    ...(costUsd !== null && { maxCost: costUsd }),
    ...(tokens !== null && { maxTokens: tokens }),
    ...(timeMs !== null && { maxTime: `${Math.ceil(timeMs / 1000)}s` }),
  };
}

export function withCostAtMost(budget: Budget, costUsd: number | null): Budget {
  return costUsd === null ? budget : { ...budget, costUsd: Math.min(costUsd, budget.costUsd ?? costUsd) };
}

const IDLE_STEP_MS = 5 * 60_000;
const LONGEST_POLL_FACTOR = 4;

/**
 * The wait before the next poll. It grows while nothing changes, because GitHub limits the requests per
 * minute.
 */
export function pollDelayMs({ seen, round }: FollowState, { pollMs }: FollowRules, now: number): number {
  const steps = round || seen.changedAt === 0 ? 0 : Math.floor((now - seen.changedAt) / IDLE_STEP_MS);
  return pollMs * Math.min(1 + steps, LONGEST_POLL_FACTOR);
}

/** How long to wait for something that the forge normally shows within seconds, such as a commit's first check. */
export const forgeLagMs = ({ pollMs }: FollowRules): number => Math.max(20 * pollMs, 15_000);
