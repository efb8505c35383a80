import * as z from 'zod';
import { count, flag, text } from '../schema.ts';

export const placementSchema = z.object({
  /** The commit that the candidate is merged onto: the branch's head, or the `commit` of an entry ahead. */
  onto: text,
  /** The merged tree, or null if the merge conflicts. */
  tree: text.nullable(),
  /** The commit that the next entry is merged onto. */
  commit: text,
  conflicts: z.array(text),
});

export const queueEntrySchema = z.object({
  sequence: count,
  taskId: text,
  /** The commit that the candidate was built on. */
  origin: text,
  /** The candidate's commit and tree. */
  commit: text,
  tree: text,
  placement: placementSchema.nullable(),
  /** Only the first entry can hold the landing lock. While it does, nothing else moves the branch. */
  hasLock: flag,
  /** The candidate left the queue to repeat a failure, and has joined again. It does that only once. */
  rejoined: flag.optional(),
});
