import * as z from 'zod';
import { count, text } from '../schema.ts';

/** A commit, with the git remote or URL and the branch that it can be fetched from. */
const remoteCommitSchema = z.object({ remote: text, branch: text, commit: text });
export type RemoteCommit = z.infer<typeof remoteCommitSchema>;

/** One round of work on an open pull request. */
export const repairSchema = z.object({
  /** Unique to the round, so that a repeated start is not mistaken for a new round. */
  id: text,
  pull: count,
  /** The pull request's branch, and the commit that the round starts from. */
  head: remoteCommitSchema,
  /** What to merge into that branch first, if anything. */
  merge: remoteCommitSchema.nullable(),
  /** `description` holds the log or the comments, quoted as data. */
  tasks: z.array(z.object({ id: text, kind: z.enum(['ci', 'comment']), title: text, description: text })),
});
export type Repair = z.infer<typeof repairSchema>;

/** A merge that git and the project's checks could not finish without an agent. */
export const openMergeSchema = remoteCommitSchema.extend({
  /** No agent can help with `impossible`. */
  problem: z.enum(['conflict', 'checks', 'impossible']),
  /** The conflicting files, the failed check's output, or git's error. */
  detail: text,
});
export type OpenMerge = z.infer<typeof openMergeSchema>;

/** How a round ended. `tasks` leaves out those that its budget or its provider kept it from finishing. */
export const repairResultSchema = z.object({
  /** The commit that the round left on the pull request's branch. Null if it pushed nothing. */
  pushed: text.nullable(),
  /** Why a merge was not made, as a sentence. Null if it was made, or if none was needed. */
  mergeFailure: text.nullable(),
  tasks: z.array(
    z.object({
      id: text,
      /**
       * `committed`: `commit` is on the pull request's branch. `declined`: the agent found no change to be right.
       * `question`: it needs an answer. `failed`: no attempt was accepted.
       */
      outcome: z.enum(['committed', 'declined', 'question', 'failed']),
      commit: text.nullable(),
      /** The commit's subject, the agent's reason or question, or why the last attempt was refused. */
      detail: text,
    }),
  ),
});
export type RepairResult = z.infer<typeof repairResultSchema>;
