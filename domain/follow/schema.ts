import * as z from 'zod';
import { budgetSchema } from '../run/schema.ts';
import { usageSchema } from '../run/spending/usage-schema.ts';
import { count, flag, text } from '../schema.ts';

export const followRulesSchema = z.object({
  pollMs: count,
  merge: flag,
  ciRounds: count,
  reviewRounds: count,
  /** The budget for a pull request's whole life, including the pipeline that opened it. */
  budget: budgetSchema,
});

/** Something that only a person can resolve. `detail` completes the message that text.ts has for the code. */
const needSchema = z.object({
  code: z.enum([
    'no_checks',
    'ci_stuck',
    'ci_approval',
    'base_fails',
    'ci_unrepaired',
    'ci_rounds',
    'review_rounds',
    'merge_failed',
    'conflict_rounds',
    'budget',
    'run_stopped',
    'open_comment',
    'merge_refused',
    'reverted',
    'revert_failed',
  ]),
  detail: text,
});

const roundSchema = z.object({
  number: count,
  kind: z.enum(['ci', 'review', 'merge']),
  /** The tips of the pull request's branch and of its base when the round began. */
  head: text,
  base: text,
  /** The keys of the comments that the round answers. */
  comments: z.array(text),
});

/** The id of an issue's last comment, and a digest of its title and body. */
export const issueReadSchema = z.object({ lastComment: count, text });

/** Why the last poll or step failed, and how many have failed in a row. */
export const troubleSchema = z.object({ message: text, polls: count }).nullable();

export const followStateSchema = z.object({
  number: count,
  url: text,
  title: text,
  /** The issue that the pull request closes. */
  issue: count.nullable(),
  /** The pull request belongs to the backlog, whose daily budget applies to it. */
  inBacklog: flag,
  /** `watching`: ralph has merged the pull request, and waits for the base's CI. */
  stage: z.enum(['open', 'watching', 'merged', 'reverted', 'closed', 'stopped']),
  activity: z.enum([
    'starting',
    'awaiting_ci',
    'awaiting_base',
    'rerunning',
    'gathering_comments',
    'repairing_ci',
    'answering',
    'merging_base',
    'awaiting_budget',
    'awaiting_rules',
    'awaiting_merge',
    'merging',
    'needs_person',
  ]),
  need: needSchema.nullable(),
  /** The needs that have been reported, as `needKey` gives them. */
  reported: z.array(text),
  trouble: troubleSchema,
  usage: usageSchema,
  spentMs: count,

  /** The commit whose CI is being watched, and when it was first seen. */
  commit: z.object({ id: text, since: count }),
  /** The CI and the open comments at the last poll. ralph acts on each only once it has stopped changing. */
  seen: z.object({ ci: text, comments: text, changedAt: count }),
  /** The failed checks of `commit` that ralph has asked to run again. `until` ends the wait for them to start. */
  reruns: z.array(z.object({ name: text, attemptId: text, until: count })),
  round: roundSchema.nullable(),
  roundsStarted: count,
  /** The rounds that count against each limit. A merge counts only if it needed an agent. */
  rounds: z.object({ ci: count, review: count, merge: count }),
  /** The head from before a round's push. The forge may still report it as the head until `until`. */
  replaced: z.object({ head: text, until: count }).nullable(),
  /** The rounds that did not succeed, which are not repeated on the same commits. */
  failedRounds: z.array(roundSchema.extend({ detail: text })),
  /** A round's run stopped early, so the next starts no sooner than `until`. */
  backoff: z.object({ detail: text, until: count }).nullable(),
  /**
   * The comments that ralph's reply has not settled. Each blocks the merge. `thread` is null for a comment in
   * the conversation.
   */
  unsettled: z.array(z.object({ url: text, thread: count.nullable(), lastApproval: text.nullable() })),
  /**
   * The version of the issue that the pipeline was given. Later comments and edits count as comments on the
   * pull request.
   */
  issueRead: issueReadSchema.nullable(),
  /** The latest comments that were answered. ralph's replies record that too, but a person can delete them. */
  answered: z.array(text),
  /** Set just before ralph merges, so that it recognises its own merge after a crash. */
  merging: z.object({ head: text, base: text, refusal: text.nullable(), retryAt: count }).nullable(),
});

/** What the inputs of the `pullRequest` and `backlog` workflows have in common. */
export const pollingFields = {
  version: z.literal(1),
  /** Rises each time a person starts the workflow again, which may change its spec and rules. */
  revision: count,
  /** A reference to the `FollowSpec`. */
  spec: text,
};

/** The input of the `pullRequest` workflow. It is also what a local worker stores. */
export const followInputSchema = z.object({
  ...pollingFields,
  rules: followRulesSchema,
  state: followStateSchema,
});
