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
  /** The commit that the attempt starts from, and the parent of the commit that lands. */
  base: string;
  /** The most recent attempts at this task, oldest first. */
  earlier: AttemptKey[];
  projectCheck: ProjectCheckState;
}

export type AttemptOutcome =
  | { kind: 'landed'; commit: string; projectGreen: boolean }
  | { kind: 'refused'; reason: string }
  | { kind: 'blocked'; reason: string }
  | { kind: 'stopped' }
  | Extract<AgentOutcome, { kind: 'busy' | 'unusable' }>;

export interface PlannedCheck {
  name: CheckName;
  /** Whether its failure refuses the attempt. */
  binding: boolean;
}

/** A project check that has never been green binds only tasks that have no other proof. */
export function checksFor({
  task,
  projectCheck,
}: Pick<AttemptOrder, 'task' | 'projectCheck'>): PlannedCheck[] {
  const own: PlannedCheck[] = task.hasOwnCheck ? [{ name: 'task', binding: true }] : [];
  if (projectCheck === 'none') return own;
  return [...own, { name: 'project', binding: projectCheck === 'green' || !task.hasOwnCheck }];
}
