import type { AgentOutcome } from './agent.ts';
import { slug } from './text.ts';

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

export function workRef(key: AttemptKey): string {
  return `refs/ralph/work/${key.runId}/${attemptName(key)}`;
}

/** What the loop needs to know of a task. Its text stays in the plan. */
export interface TaskRef {
  id: string;
  title: string;
  /** `TITLE.REST`: each part changes when that part of the task's text does. */
  fingerprint: string;
  hasOwnCheck: boolean;
  /** Its children did the work, so the checks may pass with no agent. */
  standsForParts: boolean;
}

export type ProjectCheckState = 'none' | 'green' | 'red';
export type CheckName = 'project' | 'task';

export interface AttemptOrder {
  key: AttemptKey;
  task: TaskRef;
  /** Tasks for the same agent to do as well. Each is done only if its own check passes. */
  companions: TaskRef[];
  /** The commit that the attempt starts from, and the parent of the commit that lands. */
  base: string;
  /** The most recent attempts at this task, oldest first. */
  earlier: AttemptKey[];
  projectCheck: ProjectCheckState;
}

/** A task of a shared attempt whose check failed, while others landed. */
export interface Unproved {
  task: TaskRef;
  reason: string;
}

export type AttemptOutcome =
  | { kind: 'landed'; commit: string; projectGreen: boolean; taskIds: string[]; unproved: Unproved[] }
  | { kind: 'refused'; reason: string }
  | { kind: 'blocked'; reason: string }
  | { kind: 'stopped' }
  | Extract<AgentOutcome, { kind: 'busy' | 'unusable' }>;

export function tasksOf({ task, companions }: Pick<AttemptOrder, 'task' | 'companions'>): TaskRef[] {
  return [task, ...companions];
}

/** A project check that has never been green binds only tasks that have no other proof. */
export function projectCheckBinds({
  task,
  projectCheck,
}: Pick<AttemptOrder, 'task' | 'projectCheck'>): boolean {
  return projectCheck === 'green' || (projectCheck === 'red' && !task.hasOwnCheck);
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
