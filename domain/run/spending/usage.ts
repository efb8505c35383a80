import type { z } from 'zod';
import { grouped } from '../../text.ts';
import type { usageSchema } from './usage-schema.ts';

export type Usage = z.infer<typeof usageSchema>;

/** The tokens that were read from or written to a cache are part of `inputTokens`. */
export interface Tokens {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

/** `model` is null if the provider does not say which model it used. */
export type ModelTokens = Tokens & { model: string | null };

export const NO_TOKENS: Tokens = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };

export const addTokens = (a: Tokens, b: Tokens): Tokens => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
  cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
  cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
});

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, costUsd: null };

export const tokensOf = (usage: Usage | Tokens): number => usage.inputTokens + usage.outputTokens;

const unpriced = (usage: Usage): number =>
  usage.costUsd === null ? tokensOf(usage) : (usage.unpricedTokens ?? 0);

export function addUsage(a: Usage, b: Usage): Usage {
  const costUsd = a.costUsd === null && b.costUsd === null ? null : (a.costUsd ?? 0) + (b.costUsd ?? 0);
  const unpricedTokens = unpriced(a) + unpriced(b);
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd,
    ...(costUsd !== null && unpricedTokens > 0 && { unpricedTokens }),
    ...((a.estimated || b.estimated) && { estimated: true }),
  };
}

/**
 * What a resumed session has added to `counted`, given the `total` that its CLI reports. A CLI that was killed may
 * have lost its earlier totals, so the result is never less than what has been `seen` since the session was resumed.
 */
export function usageSince(counted: Usage, total: Usage, seen: Usage): Usage {
  if (tokensOf(total) < tokensOf(counted) + tokensOf(seen))
    return tokensOf(total) <= tokensOf(seen) || isUnknown(seen) ? total : seen;
  return {
    ...total,
    inputTokens: Math.max(total.inputTokens - counted.inputTokens, 0),
    outputTokens: Math.max(total.outputTokens - counted.outputTokens, 0),
    costUsd: total.costUsd === null ? null : Math.max(total.costUsd - (counted.costUsd ?? 0), 0),
  };
}

/** A high estimate for an agent's tokens, most of which are cached. */
const ASSUMED_USD_PER_TOKEN = 5e-6;

/** A killed agent reports tokens but no cost. For the budget, price those tokens at the average of the others. */
export function estimatedCost(usage: Usage): number {
  const cost = usage.costUsd ?? 0;
  const priced = tokensOf(usage) - unpriced(usage);
  return cost + unpriced(usage) * (priced > 0 ? cost / priced : ASSUMED_USD_PER_TOKEN);
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount < 0.1 ? 3 : 2)}`;
}

/** The cost, with a mark if it is an estimate or leaves out some tokens. Null if it is unknown. */
export function describeCost({ costUsd, unpricedTokens, estimated }: Usage): string | null {
  if (costUsd === null) return null;
  return `${unpricedTokens ? 'at least ' : ''}${dollars(costUsd)}${estimated ? ' (estimate)' : ''}`;
}

export const isUnknown = (usage: Usage): boolean => tokensOf(usage) === 0 && usage.costUsd === null;

export function describeUsage(usage: Usage): string {
  if (isUnknown(usage)) return 'tokens and cost unknown';
  return `${grouped(tokensOf(usage))} tokens, ${describeCost(usage) ?? 'cost unknown'}`;
}
