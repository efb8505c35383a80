import type { ProviderName } from '../agent/provider.ts';
import type { TaskRef } from '../attempt/attempt.ts';
import type { TaskRecord } from '../attempt/task-record.ts';
import { type TaskGraph, waitsFor } from '../plan/graph.ts';
import { isSettled, type PlanStatus, type Task } from '../plan/task.ts';
import type { PlanCounts } from '../run/state.ts';
import { oneLine } from '../text.ts';
import { type ConflictHistory, RunningTasks, remainingPaths } from './concurrency.ts';
import { batchWith, readyTasks, type TaskProgress } from './ready-tasks.ts';

export type TrackedTask = Pick<TaskRecord, 'taskId' | 'fingerprint' | 'setAside'> &
  ConflictHistory & {
    /** ralph has marked it blocked in the plan, so a person who removes the mark wants it tried again. */
    marked: boolean;
  };

/** What the loop knows that bears on which tasks can start. */
export interface SchedulingInput {
  held: TrackedTask[];
  /** The tasks that agents are at work on, or that are about to be changed. */
  busy: string[];
  /** How many agents may work at once, and how many more may start now. */
  parallel: number;
  freeSlots: number;
  /** A task that goes before all others. */
  handedIn?: { taskId: string; committed: boolean };
}

/** What one attempt takes on. */
export interface Assignment {
  task: TaskRef;
  companions: TaskRef[];
}

/** The part of the plan that the loop needs for its next decisions. Its size does not grow with the plan. */
export interface ScheduleSnapshot {
  counts: PlanCounts;
  /** These can all start now, beside each other and beside those that are busy. */
  ready: Assignment[];
  /** Held tasks that are now settled or gone from the plan. */
  released: string[];
  /** Set-aside tasks that the user has since rewritten, which earns them new attempts. */
  rewritten: string[];
  /** Busy tasks that are settled, gone, rewritten, or have been made to wait for another. */
  outdated: string[];
}

export function countTasks(tasks: readonly Pick<Task, 'status'>[]): PlanCounts {
  const count = (status: PlanStatus): number => tasks.filter((task) => task.status === status).length;
  return { total: tasks.length, done: count('done'), skipped: count('skipped'), blocked: count('blocked') };
}

export function scheduleSnapshot(
  graph: TaskGraph,
  scheduling: SchedulingInput,
  fingerprint: (task: Task) => string,
  budget = 0,
  providerOf: (task: Task) => ProviderName | undefined = () => undefined,
): ScheduleSnapshot {
  const released: string[] = [];
  const rewritten: string[] = [];
  const holds = { setAside: new Set<string>(), begun: new Set<string>() };
  for (const record of scheduling.held) {
    const task = graph.byId.get(record.taskId);
    if (!task || isSettled(task)) released.push(record.taskId);
    else if (!record.setAside) holds.begun.add(task.id);
    else if (fingerprint(task) === record.fingerprint && !(record.marked && task.status === 'todo'))
      holds.setAside.add(task.id);
    else rewritten.push(task.id);
  }
  const refer = (task: Task): TaskRef => ({
    id: task.id,
    title: oneLine(task.title, 120),
    fingerprint: fingerprint(task),
    parentId: task.parentId,
    provider: providerOf(task),
    hasOwnCheck: task.verify !== null,
    standsForParts:
      (scheduling.handedIn?.taskId === task.id && scheduling.handedIn.committed) ||
      (graph.parts.get(task.id)?.some((id) => graph.byId.get(id)?.status === 'done') ?? false),
  });
  const ready = assign(graph, holds, scheduling, budget).map(([task, ...companions]) => ({
    task: refer(task),
    companions: companions.map(refer),
  }));
  const outdated = scheduling.busy.filter((id) => {
    const known = scheduling.held.find(({ taskId }) => taskId === id);
    return isOutdated(graph, id, (task) => !known || fingerprint(task) === known.fingerprint);
  });
  return { counts: countTasks(graph.tasks), ready, released, rewritten, outdated };
}

/** Whether work that was begun on a task no longer answers to the plan. */
export function isOutdated(graph: TaskGraph, id: string, asBefore: (task: Task) => boolean): boolean {
  const task = graph.byId.get(id);
  return !task || isSettled(task) || !asBefore(task) || waitsFor(graph, task).length > 0;
}

function assign(
  graph: TaskGraph,
  holds: TaskProgress,
  { held, busy, parallel, freeSlots, handedIn }: SchedulingInput,
  budget: number,
): [Task, ...Task[]][] {
  const running = new RunningTasks(graph, new Map(held.map((one) => [one.taskId, one])));
  const taken = new Set(busy);
  for (const task of busy.flatMap((id) => graph.byId.get(id) ?? [])) running.add(task);
  // One agent gains nothing by leaving the author's order, and a plan with hints depends on that order.
  const ready = readyTasks(graph, holds, parallel > 1 && !running.hinted ? remainingPaths(graph) : undefined);

  if (handedIn) ready.sort((a, b) => Number(b.id === handedIn.taskId) - Number(a.id === handedIn.taskId));

  const attempts: [Task, ...Task[]][] = [];
  for (const task of ready) {
    if (attempts.length >= freeSlots) break;
    if (taken.has(task.id)) continue;
    if (!running.admits(task)) {
      // Nothing overtakes a task that waits to work alone, or it might wait for ever.
      if (running.worksAlone(task)) break;
      continue;
    }
    const fits = (other: Task): boolean =>
      other !== task && !taken.has(other.id) && other.crew === task.crew && running.admits(other);
    const companions = budget > 0 ? batchWith(graph, [task, ...ready.filter(fits)], holds, budget) : [];
    attempts.push([task, ...companions]);
    for (const one of [task, ...companions]) {
      running.add(one);
      taken.add(one.id);
    }
  }
  return attempts;
}
