import type { ProviderName } from './agent.ts';
import type { TaskRef } from './attempt.ts';
import type { TaskGraph } from './graph.ts';
import type { TaskRecord } from './record.ts';
import type { PlanCounts } from './run-state.ts';
import { companionsOf, readyTasks } from './schedule.ts';
import { isSettled, type PlanStatus, type Task } from './task.ts';
import { oneLine } from './text.ts';

export type Held = Pick<TaskRecord, 'taskId' | 'fingerprint' | 'setAside'> & {
  /** ralph has marked it blocked in the plan, so a person who removes the mark wants it tried again. */
  marked: boolean;
};

/** The part of the plan that the loop needs for its next decision. Its size does not grow with the plan. */
export interface Survey {
  counts: PlanCounts;
  next: TaskRef | null;
  /** Other tasks that fit into the same attempt. */
  companions: TaskRef[];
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
  budget = 0,
  providerOf: (task: Task) => ProviderName | undefined = () => undefined,
): Survey {
  const released: string[] = [];
  const rewritten: string[] = [];
  const holds = { setAside: new Set<string>(), begun: new Set<string>() };
  for (const record of held) {
    const task = graph.byId.get(record.taskId);
    if (!task || isSettled(task)) released.push(record.taskId);
    else if (!record.setAside) holds.begun.add(task.id);
    else if (fingerprint(task) === record.fingerprint && !(record.marked && task.status === 'todo'))
      holds.setAside.add(task.id);
    else rewritten.push(task.id);
  }
  const ready = readyTasks(graph, holds);
  const refer = (task: Task): TaskRef => ({
    id: task.id,
    title: oneLine(task.title, 120),
    fingerprint: fingerprint(task),
    parentId: task.parentId,
    provider: providerOf(task),
    hasOwnCheck: task.verify !== null,
    standsForParts: graph.parts.get(task.id)?.some((id) => graph.byId.get(id)?.status === 'done') ?? false,
  });
  const companions = companionsOf(
    graph,
    ready.filter(({ crew }) => crew === ready[0]?.crew),
    holds,
    budget,
  ).map(refer);
  return {
    counts: countTasks(graph.tasks),
    next: ready[0] ? refer(ready[0]) : null,
    companions,
    released,
    rewritten,
  };
}
