import type { z } from 'zod';
import type { ProviderName } from '../agent/provider.ts';
import type { Regression } from '../regressions/regression.ts';
import type { WorkerLease } from '../remote/lease.ts';
import type { Budget } from '../run/spending/budget.ts';

import { slug } from '../text.ts';
import type { attemptKeySchema, recheckSchema } from './schema.ts';
import type { FailedAttempt, Trigger } from './task-record.ts';

/** Identifies one attempt. The names of its folder, its processes and its ref derive from this. */
export type AttemptKey = z.infer<typeof attemptKeySchema>;
export type Recheck = z.infer<typeof recheckSchema>;

export function attemptName({ sequence, taskId, number }: AttemptKey): string {
  return `${String(sequence).padStart(3, '0')}-${slug(taskId)}-attempt-${number}`;
}

/** A diagnosis has a key too. Its `number` is that of the attempt before it. */
export function diagnosisName({ sequence, taskId }: AttemptKey): string {
  return `${String(sequence).padStart(3, '0')}-${slug(taskId)}-diagnosis`;
}

export function regressionReviewName({ sequence, taskId }: AttemptKey): string {
  return `${String(sequence).padStart(3, '0')}-${slug(taskId)}-regression`;
}

/** The ref of an attempt's candidate. It is deleted when the candidate lands, and kept otherwise. */
export function workRef(key: AttemptKey): string {
  return `refs/ralph/work/${key.runId}/${attemptName(key)}`;
}

/** Keeps a submitted commit reachable until the run has copied it to an attempt's ref. */
export function submittedRef(commit: string): string {
  return `refs/ralph/submitted/${commit}`;
}

/** What a workflow needs to know about a task. The task's text stays in the plan. */
export interface TaskRef {
  id: string;
  title: string;
  /** Two hashes joined by a dot: of the task's title and subtasks, and of the rest of its text. */
  fingerprint: string;
  hasOwnCheck: boolean;
  /** Its subtasks or the user have already committed the work, so the checks may pass with no change. */
  workAlreadyLanded: boolean;
  parentId: string | null;
  /** The provider of the task's crew, if the crew has its own. */
  provider?: ProviderName;
}

export type CheckName = 'project' | 'task';

/** Where a piece of work runs, and on which commit. */
export interface SlotInput {
  key: AttemptKey;
  /** The number of its worktree, from 1. */
  slot: number;
  /** On a team's workers: the lease on the host that has that worktree. */
  lease?: WorkerLease;
  /** The commit that the work started from. Its plan defines the task and the task's check. */
  origin: string;
  /** The commit that the work is checked on. It is the origin until the merge queue merges the work onto another. */
  base: string;
}

/** What both building and verifying need. */
export interface TaskInput extends SlotInput {
  task: TaskRef;
  /** More tasks for the same candidate. Each is done only if its own check passes. */
  batchedTasks: TaskRef[];
  /** The ids of done tasks whose own checks the candidate must pass too. Empty unless it repairs a regression. */
  alsoCheck: string[];
  /** What a person has said about the task with `--hint`. The builder and the reviewer both get it. */
  hint?: string;
}

/** What an agent of any role is started with. */
export interface AgentInput extends SlotInput {
  /** The most recent attempts at this task, oldest first. */
  earlier: AttemptKey[];
  provider: ProviderName;
  /** For a team's run: the guidance that the agent's host is to put in prompts. */
  guidance?: string[];
  /** The agent's share of the run's budget. */
  allowance: Budget;
}

export interface AttemptInput extends TaskInput, AgentInput {
  recheck: Recheck | null;
  preparationSteps: PreparationStep[];
}

export interface DiagnosisInput extends AgentInput {
  trigger: Trigger;
  history: FailedAttempt[];
}

/** What read-only agents can prepare for a builder's prompt. */
export const PREPARATION_STEPS = ['summary', 'approach'] as const;
export type PreparationStep = (typeof PREPARATION_STEPS)[number];

/** What the run knows that belongs in a builder's prompt. */
export interface PromptContext {
  last: Pick<FailedAttempt, 'key' | 'failure'> | null;
  /** Earlier work on the task conflicted with other tasks. */
  conflicted: boolean;
  guidance: string | null;
  question: string | null;
  hint: string | null;
  redo?: boolean;
  regression: Regression | null;
}

export function tasksOf({ task, batchedTasks }: Pick<TaskInput, 'task' | 'batchedTasks'>): TaskRef[] {
  return [task, ...batchedTasks];
}

/** Counts an agent's tool calls in one attempt. The names are those of Ralphie's events. */
export interface ToolStats {
  toolsStarted: number;
  reads: number;
  writes: number;
  commands: number;
  metaOps: number;
}

export const NO_STATS: ToolStats = { toolsStarted: 0, reads: 0, writes: 0, commands: 0, metaOps: 0 };
