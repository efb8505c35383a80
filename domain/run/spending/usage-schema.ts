import * as z from 'zod';
import { count, flag } from '../../schema.ts';

export const usageSchema = z.object({
  inputTokens: count,
  outputTokens: count,
  /** Null until a provider reports a cost. */
  costUsd: count.nullable(),
  /** In a sum that has a cost: the tokens that the cost does not cover. */
  unpricedTokens: count.optional(),
  /** ralph worked out some of the cost from tokens and a price. */
  estimated: flag.optional(),
});
