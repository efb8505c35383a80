import type { Diagnosis, Remedy } from '../recovery/playbook.ts';
import type { AttemptKey, Recheck, TaskRef } from './attempt.ts';

export const ATTEMPT_CLASSES = [
  'complete',
  'partial_progress',
  'no_progress',
  'blocked',
  'failed',
  'needs_person',
] as const;
export type AttemptClass = (typeof ATTEMPT_CLASSES)[number];

/** An attempt that was spent and did not finish its task. */
export interface FailedAttempt {
  key: AttemptKey;
  class: AttemptClass;
  reason: string;
  /** The same for the same failure. */
  signature: string;
  /** The files that it left; null if it changed none. */
  tree: string | null;
  /** A person may let it land. */
  approvable?: boolean;
}

/** Why a task is to be diagnosed. */
export const TRIGGERS = {
  no_progress: 'two attempts in a row made no progress',
  same_failure: 'two attempts in a row failed in the same way',
  exhausted: 'its attempts are spent',
  asked: 'you asked',
  /** The remedy is then applied as if it had been approved. */
  recover: 'you asked to recover it',
} as const;
export type Trigger = keyof typeof TRIGGERS;

export interface Recovery {
  due: Trigger | null;
  /** The remedies applied since the task was last requeued. */
  tried: Remedy[];
  /** The number of attempts that had been spent at the last diagnosis. */
  diagnosedAt: number;
  /** How many diagnoses there have been. */
  count: number;
  diagnosis: Diagnosis | null;
  /** Why the last diagnosis came to nothing. */
  failure: string | null;
  /** Chosen, and waiting for the next attempt or for a person's approval. */
  remedy: Remedy | null;
}

/** What the loop remembers of a task that it has tried and not finished. */
export interface TaskRecord {
  taskId: string;
  fingerprint: string;
  /** Attempts spent in all. */
  attempts: number;
  /** Attempts spent before the last requeue, which no longer count against the limit. */
  forgiven: number;
  /** Attempts since then that only clashed with other tasks' work, and do not count either; and in which files. */
  clashes: number;
  contested: string[];
  /** Hosts that have been lost with it since its last attempt was spent. */
  losses: number;
  /** The attempts whose files the next one may carry on from, also those that were cut short. */
  earlier: AttemptKey[];
  history: FailedAttempt[];
  setAside: 'dead_letter' | 'blocked' | null;
  question: string | null;
  hint: string | null;
  splittable: boolean;
  /** For the next attempt, whatever its remedy says. */
  recheck: Recheck | null;
  recovery: Recovery;
}

const HISTORY_KEPT = 6;
const CLASHES_TOLERATED = 2;

export function newRecord({ id, fingerprint }: Pick<TaskRef, 'id' | 'fingerprint'>): TaskRecord {
  return {
    taskId: id,
    fingerprint,
    attempts: 0,
    forgiven: 0,
    clashes: 0,
    contested: [],
    losses: 0,
    earlier: [],
    history: [],
    setAside: null,
    question: null,
    hint: null,
    splittable: false,
    recheck: null,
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

export function withFailedAttempt(record: TaskRecord, tried: FailedAttempt): TaskRecord {
  return {
    ...record,
    attempts: record.attempts + 1,
    history: [...record.history, tried].slice(-HISTORY_KEPT),
  };
}

/** A task that keeps being overtaken gets the branch to itself, after which it cannot clash again. */
export function mustWorkAlone(record: TaskRecord | undefined): boolean {
  return (record?.clashes ?? 0) >= CLASHES_TOLERATED;
}

/** Whether ralph has marked it blocked in the plan. */
export function isMarkedBlocked({ setAside, recovery }: TaskRecord): boolean {
  return setAside === 'blocked' && recovery.tried.at(-1) === 'block';
}

export function lastFailure(record: TaskRecord | undefined): string | null {
  return record?.history.at(-1)?.reason ?? null;
}

export interface ProgressSigns {
  tree: string | null;
  signature: string;
  /** Whether the agent changed the files that it was given. */
  touched: boolean;
  /** It crashed, timed out or was denied something. */
  agentFailed: boolean;
}

/** Goes by hashes alone, never by what the agent says of its work. */
export function classify(
  history: readonly FailedAttempt[],
  { tree, signature, touched, agentFailed }: ProgressSigns,
): AttemptClass {
  const fresh = touched && !history.some((tried) => tried.tree === tree);
  if (!fresh) return agentFailed ? 'failed' : 'no_progress';
  return history.at(-1)?.signature === signature ? 'failed' : 'partial_progress';
}

/** Whether the last two attempts, both made since the last requeue and diagnosis, show the task going nowhere. */
export function stall({ history, attempts, forgiven, recovery }: TaskRecord): Trigger | null {
  const [before, last] = history.slice(-2);
  if (!before || !last || attempts - Math.max(forgiven, recovery.diagnosedAt) < 2) return null;
  if (before.class === 'no_progress' && last.class === 'no_progress') return 'no_progress';
  return before.signature === last.signature ? 'same_failure' : null;
}
