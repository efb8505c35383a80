import type { z } from 'zod';
import { grouped } from '../text.ts';
import type { usageSchema } from './schema.ts';

export type Usage = z.infer<typeof usageSchema>;

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, costUsd: null };

export const tokensOf = (usage: Usage): number => usage.inputTokens + usage.outputTokens;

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

export function describeUsage(usage: Usage): string {
  const { costUsd, unpricedTokens } = usage;
  if (tokensOf(usage) === 0 && costUsd === null) return 'tokens and cost unknown';
  const cost = costUsd === null ? 'cost unknown' : `${unpricedTokens ? 'at least ' : ''}${dollars(costUsd)}`;
  return `${grouped(tokensOf(usage))} tokens, ${cost}`;
}
