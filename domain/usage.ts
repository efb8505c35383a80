import { grouped } from './text.ts';

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** Null while no provider has reported a cost. */
  costUsd: number | null;
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, costUsd: null };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd === null && b.costUsd === null ? null : (a.costUsd ?? 0) + (b.costUsd ?? 0),
  };
}

export function describeUsage({ inputTokens, outputTokens, costUsd }: Usage): string {
  const tokens = inputTokens + outputTokens;
  if (tokens === 0 && costUsd === null) return 'tokens and cost unknown';
  const cost = costUsd === null ? 'cost unknown' : `$${costUsd.toFixed(costUsd < 0.1 ? 3 : 2)}`;
  return `${grouped(tokens)} tokens, ${cost}`;
}
