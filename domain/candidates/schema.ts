import * as z from 'zod';
import { failureSchema } from '../attempt/schema.ts';
import { usageSchema } from '../run/spending/usage-schema.ts';
import { count, flag, text } from '../schema.ts';

/** The progress of one candidate in an attempt that has several. */
const standingSchema = z.discriminatedUnion('is', [
  /** `waiting`: the candidate has no worktree yet, for example because a team has no free slot. */
  z.object({ is: z.enum(['waiting', 'building', 'chosen', 'not_chosen']) }),
  /**
   * `tasks` is how many of the attempt's tasks the candidate may land. `doubts` counts the reasons for a
   * review.
   */
  z.object({ is: z.literal('passed'), tasks: count, doubts: count }),
  z.object({ is: z.literal('failed'), failure: failureSchema }),
]);

export const contenderSchema = z.object({
  /** Which candidate this is, from 1. */
  number: count,
  of: count,
  standing: standingSchema,
  /** What the candidate's agents had used when `standing` last changed. */
  usage: usageSchema.optional(),
  /** Set once its builder has ended. */
  work: z.object({ commit: text, tree: text, changed: flag }).optional(),
});
