import { workRef } from './attempt.ts';
import type { Ending } from './ending.ts';
import type { RunSpec } from './run-spec.ts';
import { type Phase, phaseOf, type RunState } from './run-state.ts';
import type { TaskSummary } from './snapshot.ts';
import type { PlanStatus, Task } from './task.ts';
import { NO_USAGE, type Usage } from './usage.ts';

export type TaskStatus = PlanStatus | 'running' | 'dead_letter';

export interface TaskView {
  id: string;
  title: string;
  status: TaskStatus;
  attempts: number;
  /** Why its last attempt did not land, or why the plan calls it blocked. */
  reason: string | null;
  /** The git ref that holds the work of a task that was set aside. */
  ref: string | null;
}

/** What `ralph status --json` prints and `.ralph/run.json` holds. */
export interface Status {
  version: 1;
  state: Phase | 'idle';
  workflowId: string;
  runId: string | null;
  plan: string | null;
  branch: string | null;
  provider: string | null;
  tasks: TaskView[];
  usage: Usage;
  waitingUntil: string | null;
  undelivered: string | null;
  ending: Ending | null;
}

export function summarise(tasks: readonly Task[], attempts: ReadonlyMap<string, number>): TaskSummary[] {
  return tasks.map(({ id, title, status, blocker }) => ({
    id,
    title,
    status,
    blocker: status === 'blocked' ? blocker : null,
    attempts: status === 'done' ? (attempts.get(id) ?? 0) : 0,
  }));
}

export function taskViews(tasks: readonly TaskSummary[], state: RunState | null): TaskView[] {
  const records = new Map(state?.records.map((record) => [record.taskId, record]));
  return tasks.map(({ id, title, status, attempts, blocker }) => {
    const view: TaskView = { id, title, status, attempts, reason: blocker, ref: null };
    const record = records.get(id);
    if (status === 'todo' && state?.active?.companions.includes(id))
      return { ...view, status: 'running', attempts: 1 };
    if (!record || status !== 'todo') return view;
    const tried = { ...view, attempts: record.attempts, reason: record.lastFailure };
    const active = state?.active?.key;
    if (active?.taskId === id) return { ...tried, status: 'running', attempts: active.number };
    const last = record.earlier.at(-1);
    return record.setAside ? { ...tried, status: record.setAside, ref: last ? workRef(last) : null } : tried;
  });
}

export function runStatus(spec: RunSpec, state: RunState, tasks: readonly TaskSummary[]): Status {
  const phase = phaseOf(state);
  return {
    version: 1,
    state: phase,
    workflowId: spec.workflowId,
    runId: spec.runId,
    plan: spec.files.plan.path,
    branch: spec.branch,
    provider: spec.provider.name,
    tasks: taskViews(tasks, state),
    usage: state.usage,
    waitingUntil: phase === 'waiting' && state.busy ? new Date(state.busy.until).toISOString() : null,
    undelivered: state.undelivered,
    ending: state.ending,
  };
}

export function idleStatus(workflowId: string, plan: string | null, tasks: readonly TaskSummary[]): Status {
  return {
    version: 1,
    state: 'idle',
    workflowId,
    runId: null,
    plan,
    branch: null,
    provider: null,
    tasks: taskViews(tasks, null),
    usage: NO_USAGE,
    waitingUntil: null,
    undelivered: null,
    ending: null,
  };
}

export function needsPerson(task: TaskView): boolean {
  return task.status === 'dead_letter' || task.status === 'blocked';
}

export function progressOf(tasks: readonly Pick<TaskView, 'status'>[]): { done: number; total: number } {
  const counted = tasks.filter((task) => task.status !== 'skipped');
  return { done: counted.filter((task) => task.status === 'done').length, total: counted.length };
}
