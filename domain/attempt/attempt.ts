import type { Busy, ProviderName, Unusable } from '../agent/provider.ts';
import type { WorkerLease } from '../remote/lease.ts';
import type { Budget } from '../run/budget.ts';
import { slug } from '../text.ts';
import type { Proof } from '../verification/proof.ts';
import type { FailedAttempt, ProgressSigns, Trigger } from './task-record.ts';

/** Names one attempt for good: its files, its processes and the ref of its work all derive from this. */
export interface AttemptKey {
  runId: string;
  /** Counts every attempt begun in the run, also those that a limit or a stop cut short. */
  sequence: number;
  taskId: string;
  /** Which attempt at the task this is. */
  number: number;
}

export function attemptName({ sequence, taskId, number }: AttemptKey): string {
  return `${String(sequence).padStart(3, '0')}-${slug(taskId)}-attempt-${number}`;
}

/** A diagnosis is named by a key too, whose number is that of the attempt before it. */
export function diagnosisName({ sequence, taskId }: AttemptKey): string {
  return `${String(sequence).padStart(3, '0')}-${slug(taskId)}-diagnosis`;
}

export function workRef(key: AttemptKey): string {
  return `refs/ralph/work/${key.runId}/${attemptName(key)}`;
}

/** What the loop needs to know of a task. Its text stays in the plan. */
export interface TaskRef {
  id: string;
  title: string;
  /** `WHAT.REST`: the first changes with the task's title or parts, the second with the rest of its text. */
  fingerprint: string;
  hasOwnCheck: boolean;
  /** Its children did the work, or the user has committed it, so the checks may pass with no agent. */
  standsForParts: boolean;
  parentId: string | null;
  /** That of its crew role, if that has one of its own. */
  provider?: ProviderName;
}

export type ProjectCheckState = 'none' | 'green' | 'red';
export type CheckName = 'project' | 'task';

/** What an agent of any role is started with. */
export interface AgentInput {
  key: AttemptKey;
  /** Which of the worktrees it has, from 1. */
  slot: number;
  /** Where there are several hosts: the one that has that worktree. */
  lease?: WorkerLease;
  /** The commit that it starts from, whose plan says what the task and its checks are. */
  origin: string;
  /** The commit that its work is judged on: the origin, until the merge queue puts it on another. */
  base: string;
  /** The most recent attempts at this task, oldest first. */
  earlier: AttemptKey[];
  provider: ProviderName;
  /** What is left of the run's budget. */
  allowance: Budget;
}

export interface AttemptInput extends AgentInput {
  task: TaskRef;
  /** Tasks for the same agent to do as well. Each is done only if its own check passes. */
  companions: TaskRef[];
  projectCheck: ProjectCheckState;
  /** No other agent is at work, and it has the merge queue's turn from the start. */
  alone: boolean;
  /**
   * Why the earlier work is judged again before any agent starts: it may pass now (`plain`), or in a new
   * worktree (`setup`); its trial was cut short (`review`); or a person has `approved` it.
   */
  recheck: Recheck | null;
  reviewer: ProviderName;
  reviewEach: boolean;
  preludes: PreparationStep[];
}

export const PREPARATION_STEPS = ['summary', 'approach'] as const;
export type PreparationStep = (typeof PREPARATION_STEPS)[number];

export const RECHECKS = ['plain', 'setup', 'review', 'approved'] as const;
export type Recheck = (typeof RECHECKS)[number];

/** What the loop knows that belongs in an attempt's prompt. */
export interface PromptContext {
  last: Pick<FailedAttempt, 'key' | 'reason'> | null;
  /** Its work has clashed with that of other tasks. */
  clashed: boolean;
  guidance: string | null;
  question: string | null;
  hint: string | null;
}

export interface DiagnosisInput extends AgentInput {
  trigger: Trigger;
  history: FailedAttempt[];
}

export interface Refusal {
  reason: string;
  signature: string;
}

/** A task of a shared attempt whose check failed, while others landed. */
export interface Unproved extends Refusal {
  task: TaskRef;
}

/** An agent of any role may end like this. It is no fault of the task's, and spends no attempt. `lost`: with its host. */
export type Interruption = { kind: 'stopped' } | { kind: 'lost' } | { kind: 'over_budget' } | Busy | Unusable;

export interface Landed {
  kind: 'landed';
  commit: string;
  /** Null if the project check was not run. */
  projectGreen: boolean | null;
  taskIds: string[];
  unproved: Unproved[];
  flaky: boolean;
  proof: Proof;
}

export type AttemptOutcome =
  | Landed
  /** `approvable`: it passed its checks, and only the want of a reviewer's approval kept it from landing. */
  | ({ kind: 'refused'; reason: string; approvable?: boolean } & ProgressSigns)
  /** It is sound by itself, but not beside what has landed meanwhile. `files` are those that conflict. */
  | { kind: 'clashed'; reason: string; files: string[] }
  /** Someone has pushed to a team's branch since it was checked, so it is to be checked again. */
  | { kind: 'outrun' }
  | { kind: 'blocked'; reason: string; question: string | null }
  /** `reviewing`: the work is finished, and it was the judging of it that was interrupted. */
  | (Interruption & { reviewing?: boolean });

/** For a refusal that no command's output explains. */
export function refusal(reason: string): Refusal {
  return { reason, signature: reason };
}

export const UNCHANGED = 'the agent changed nothing';

export function tasksOf({ task, companions }: Pick<AttemptInput, 'task' | 'companions'>): TaskRef[] {
  return [task, ...companions];
}

/** A project check that has never been green binds only tasks that have no other proof. */
export function projectCheckBinds({
  task,
  projectCheck,
}: Pick<AttemptInput, 'task' | 'projectCheck'>): boolean {
  return projectCheck === 'green' || !task.hasOwnCheck;
}

/** What an agent did in one attempt, under the names that Ralphie's events use. */
export interface ToolStats {
  toolsStarted: number;
  reads: number;
  writes: number;
  commands: number;
  metaOps: number;
}

export const NO_STATS: ToolStats = { toolsStarted: 0, reads: 0, writes: 0, commands: 0, metaOps: 0 };
