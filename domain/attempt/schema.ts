import * as z from 'zod';
import { REMEDIES } from '../recovery/playbook.ts';
import { diagnosisSchema } from '../recovery/schema.ts';
import { regressionSchema } from '../regressions/schema.ts';
import { count, flag, keyOf, text } from '../schema.ts';
import { ATTEMPT_CLASSES, TRIGGERS } from './task-record.ts';

export const attemptKeySchema = z.object({
  runId: text,
  /** Counts every agent started in the run, including those that a limit or a stop interrupted. */
  sequence: count,
  taskId: text,
  /** Which attempt at the task this is, from 1. */
  number: count,
});

export const reviewReasonSchema = z.object({
  code: z.enum([
    'gate',
    'fails_with_base_tests',
    'tests_missing',
    'new_failures',
    'fails_on_both',
    'check_removed',
    'new_check_fails',
    'no_changes',
    'no_check',
    'check_passed_before',
    'check_needs_new_tests',
    'check_flaky',
    'review_each',
  ]),
  /** The gate's finding, a number of tests, or the kind of a check. */
  detail: text.optional(),
});

export const failureSchema = z.object({
  code: z.enum([
    'no_changes',
    'unusable_files',
    'gate',
    'check',
    // The task's check cannot pass on this machine, whatever the work.
    'environment',
    'review_rejected',
    'no_verdict',
    'unfinished',
    'commit',
    'hook_rewrites',
    'task_changed',
    'branch_moved',
    'conflict',
    'fails_with_others',
    'question',
    'blocked',
    // The agent has answered a comment on a pull request without a change.
    'declined',
    'hosts_lost',
    'error',
    // Format 1 stored a sentence and no code.
    'migrated',
  ]),
  /** A short summary from the step that failed. It passes through the server, so it has no commands and no output of checks. */
  detail: text,
  /** Equal for two failures that have the same cause. */
  signature: text,
  /** Why a review was needed. */
  reviewReason: reviewReasonSchema.optional(),
  /** Set if the builder also crashed, timed out or was denied a tool. */
  agentError: text.optional(),
  /** Set if the builder changed nothing in its worktree while these files changed in the user's checkout. */
  checkoutChanges: text.optional(),
});

export const failedAttemptSchema = z.object({
  key: attemptKeySchema,
  class: z.enum(ATTEMPT_CLASSES),
  failure: failureSchema,
  /** The tree that the attempt produced, or null if it changed nothing. */
  tree: text.nullable(),
  /** The work passed its checks but not its review, so `ralph approve` can land it. */
  approvable: flag.optional(),
});

/** Why existing work is verified before any builder starts. */
export const recheckSchema = z.discriminatedUnion('why', [
  /**
   * `may_pass`: the last failure looked transient, or subtasks have done the work. `new_worktree`: the worktree
   * is suspected, and is set up again. `finished`: the build ended, but its verification was interrupted.
   * `approved`: a person has approved it in place of a reviewer. `requeued`: a person may have fixed the cause.
   */
  z.object({ why: z.enum(['may_pass', 'new_worktree', 'finished', 'approved', 'requeued']) }),
  /** A person has submitted a commit. `alreadyCommitted`: the work is on the branch, so the commit is empty. */
  z.object({ why: z.literal('submitted'), commit: text, alreadyCommitted: flag }),
]);

const remedy = keyOf(REMEDIES);

export const recoverySchema = z.object({
  /** Why a diagnosis is due, or null if none is. */
  due: keyOf(TRIGGERS).nullable(),
  /** The remedies applied since the task was last requeued. */
  tried: z.array(remedy),
  /** The task's attempt count at its last diagnosis. */
  diagnosedAt: count,
  /** How many diagnoses there have been. */
  count,
  diagnosis: diagnosisSchema.nullable(),
  /** Why the last diagnosis gave no result. */
  failure: text.nullable(),
  /** The chosen remedy, which waits for the next attempt or for a person's approval. */
  remedy: remedy.nullable(),
});

export const taskRecordSchema = z.object({
  taskId: text,
  fingerprint: text,
  /** The task's title at its latest attempt. */
  title: text.optional(),
  /** All attempts used so far. */
  attempts: count,
  /** The attempts used before the task was last requeued. They no longer count against the limit. */
  attemptsBeforeRequeue: count,
  /** Attempts since the last requeue that only conflicted with other tasks. They do not count either. */
  conflicts: count,
  conflictFiles: z.array(text),
  /** How many team workers were lost during this task, since it last used an attempt. */
  hostsLost: count,
  /** The attempts whose work the next attempt can start from, including interrupted ones. */
  earlier: z.array(attemptKeySchema),
  /** The slot in which the latest attempt started. */
  slot: count.optional(),
  /**
   * While an attempt has several candidates and none is chosen: each candidate's `earlier`, `slot` and
   * `recheck`.
   */
  candidates: z
    .array(z.object({ earlier: z.array(attemptKeySchema), slot: count, recheck: recheckSchema.nullable() }))
    .optional(),
  /** The candidates that passed their checks and were not chosen, best first. */
  runnersUp: z.array(z.object({ earlier: z.array(attemptKeySchema), slot: count })).optional(),
  history: z.array(failedAttemptSchema),
  setAside: z.enum(['dead_letter', 'blocked']).nullable(),
  question: text.nullable(),
  hint: text.nullable(),
  splittable: flag,
  /** Set if the next attempt must verify existing work first. It takes precedence over the remedy. */
  recheck: recheckSchema.nullable(),
  recovery: recoverySchema,
  /** The task had been done, and a person has asked for it to be built again. */
  redo: flag.optional(),
  /** The task that was directly ahead of it when it was last placed in the merge queue. */
  queuedBehind: text.optional(),
  /** A person is working on the task, so no builder starts on it until it is requeued. */
  takenOver: flag.optional(),
  /** Set if the task had been done, and was reopened because a later task broke its check. */
  regression: regressionSchema.nullable(),
});

/** What a person can do about a task that is set aside. */
export const personActionSchema = z.discriminatedUnion('code', [
  z.object({ code: z.literal('approve_work'), attempt: count }),
  z.object({ code: z.literal('approve_remedy'), remedy }),
  z.object({ code: z.enum(['answer', 'requeue', 'fix_environment', 'hand_in']) }),
]);
