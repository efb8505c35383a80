import type { z } from 'zod';
import type { TaskRef } from './attempt.ts';
import type { Failure } from './failure.ts';
import type { ProgressSigns } from './outcome.ts';
import type { failedAttemptSchema, recoverySchema, taskRecordSchema } from './schema.ts';

export const ATTEMPT_CLASSES = [
  'complete',
  'partial_progress',
  'no_progress',
  'blocked',
  'failed',
  'needs_person',
] as const;
export type AttemptClass = (typeof ATTEMPT_CLASSES)[number];

/** Why a task is diagnosed. */
export const TRIGGERS = {
  no_progress: 'two attempts in a row made no progress',
  same_failure: 'two attempts in a row failed in the same way',
  exhausted: 'its attempts are spent',
  asked: 'you asked',
  /** The remedy is then applied without a further approval. */
  recover: 'you asked to recover it',
} as const;
export type Trigger = keyof typeof TRIGGERS;

export type FailedAttempt = z.infer<typeof failedAttemptSchema>;
export type Recovery = z.infer<typeof recoverySchema>;
/** What a run remembers about a task that it has tried and not finished. */
export type TaskRecord = z.infer<typeof taskRecordSchema>;

const HISTORY_KEPT = 6;
const CONFLICTS_BEFORE_RUNNING_ALONE = 2;

export function newRecord({ id, fingerprint }: Pick<TaskRef, 'id' | 'fingerprint'>): TaskRecord {
  return {
    taskId: id,
    fingerprint,
    attempts: 0,
    attemptsBeforeRequeue: 0,
    conflicts: 0,
    conflictFiles: [],
    hostsLost: 0,
    earlier: [],
    history: [],
    setAside: null,
    question: null,
    hint: null,
    splittable: false,
    recheck: null,
    regression: null,
    recovery: {
      due: null,
      tried: [],
      diagnosedAt: 0,
      count: 0,
      diagnosis: null,
      failure: null,
      remedy: null,
    },
  };
}

export function withRecovery(record: TaskRecord, change: Partial<Recovery>): TaskRecord {
  return { ...record, recovery: { ...record.recovery, ...change } };
}

export function withFailedAttempt(record: TaskRecord, attempt: FailedAttempt): TaskRecord {
  const history = [...record.history, attempt].slice(-HISTORY_KEPT);
  return { ...record, attempts: record.attempts + 1, history };
}

/** A task that keeps conflicting runs with no other task beside it, so that it cannot conflict again. */
export function mustRunAlone(record: TaskRecord | undefined): boolean {
  return (record?.conflicts ?? 0) >= CONFLICTS_BEFORE_RUNNING_ALONE;
}

/** Whether ralph has marked the task as blocked in the plan. */
export function isMarkedBlocked({ setAside, recovery }: TaskRecord): boolean {
  return setAside === 'blocked' && recovery.tried.at(-1) === 'block';
}

export function lastFailure(record: TaskRecord | undefined): Failure | null {
  return record?.history.at(-1)?.failure ?? null;
}

/** Classifies a refused attempt by its tree and its failure's signature, never by what the builder claims. */
export function classify(
  history: readonly FailedAttempt[],
  { tree, touched, failure }: ProgressSigns & { failure: Failure },
): AttemptClass {
  const isNewWork = touched && !history.some((earlier) => earlier.tree === tree);
  if (!isNewWork) return failure.agentError || failure.code === 'error' ? 'failed' : 'no_progress';
  return history.at(-1)?.failure.signature === failure.signature ? 'failed' : 'partial_progress';
}

/** Detects a task that is not improving, from the last two attempts since its last requeue or diagnosis. */
export function stallOf({ history, attempts, attemptsBeforeRequeue, recovery }: TaskRecord): Trigger | null {
  const [before, last] = history.slice(-2);
  if (!before || !last || attempts - Math.max(attemptsBeforeRequeue, recovery.diagnosedAt) < 2) return null;
  if (before.class === 'no_progress' && last.class === 'no_progress') return 'no_progress';
  return before.failure.signature === last.failure.signature ? 'same_failure' : null;
}
