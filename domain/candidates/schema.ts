import * as z from 'zod';
import { failureSchema } from '../attempt/schema.ts';
import { usageSchema } from '../run/spending/usage-schema.ts';
import { count, flag, text } from '../schema.ts';

/** How far one of an attempt's several candidates has got. */
export const standingSchema = z.discriminatedUnion('is', [
  /** `waiting`: it has no worktree yet, as on a team with no free slot. */
  z.object({ is: z.enum(['waiting', 'building', 'chosen', 'not_chosen']) }),
  /** `tasks` is how many of the attempt's tasks it may land. `doubts` counts the reasons for a review. */
  z.object({ is: z.literal('passed'), tasks: count, doubts: count }),
  z.object({ is: z.literal('failed'), failure: failureSchema }),
]);

export const contenderSchema = z.object({
  /** Which candidate this is, from 1. */
  number: count,
  of: count,
  standing: standingSchema,
  /** What its agents have used, as of its last change of standing. */
  usage: usageSchema.optional(),
  /** Set once its builder has ended. */
  work: z.object({ commit: text, tree: text, changed: flag }).optional(),
});
