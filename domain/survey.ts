import type { TaskRef } from './attempt.ts';
import type { TaskGraph } from './graph.ts';
import type { PlanCounts, TaskRecord } from './run-state.ts';
import { readyTasks } from './schedule.ts';
import { isSettled, type PlanStatus, type Task } from './task.ts';
import { oneLine } from './text.ts';

export type Held = Pick<TaskRecord, 'taskId' | 'fingerprint' | 'setAside'>;

/** The part of the plan that the loop needs for its next decision. Its size does not grow with the plan. */
export interface Survey {
  counts: PlanCounts;
  next: TaskRef | null;
  /** Held tasks that are now settled or gone from the plan. */
  released: string[];
  /** Set-aside tasks that the user has since rewritten, which earns them new attempts. */
  rewritten: string[];
}

export function countTasks(tasks: readonly Pick<Task, 'status'>[]): PlanCounts {
  const count = (status: PlanStatus): number => tasks.filter((task) => task.status === status).length;
  return { total: tasks.length, done: count('done'), skipped: count('skipped'), blocked: count('blocked') };
}

export function surveyPlan(
  graph: TaskGraph,
  held: readonly Held[],
  fingerprint: (task: Task) => string,
): Survey {
  const released: string[] = [];
  const rewritten: string[] = [];
  const holds = { setAside: new Set<string>(), begun: new Set<string>() };
  for (const record of held) {
    const task = graph.byId.get(record.taskId);
    if (!task || isSettled(task)) released.push(record.taskId);
    else if (!record.setAside) holds.begun.add(task.id);
    else if (fingerprint(task) === record.fingerprint) holds.setAside.add(task.id);
    else rewritten.push(task.id);
  }
  const [task] = readyTasks(graph, holds);
  const next = task && {
    id: task.id,
    title: oneLine(task.title, 120),
    fingerprint: fingerprint(task),
    hasOwnCheck: task.verify !== null,
    standsForParts: graph.parts.get(task.id)?.some((id) => graph.byId.get(id)?.status === 'done') ?? false,
  };
  return { counts: countTasks(graph.tasks), next: next ?? null, released, rewritten };
}
