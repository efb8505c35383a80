import type { ProviderName } from '../agent/provider.ts';
import type { TaskRef } from '../attempt/attempt.ts';
import { isMarkedBlocked, mustRunAlone, type TaskRecord } from '../attempt/task-record.ts';
import { currentStage, type TaskGraph, waitsFor } from '../plan/graph.ts';
import { isSettled, type PlanStatus, type Task, whereIs } from '../plan/task.ts';
import type { PlanCounts, RunState } from '../run/state.ts';
import type { StopReason } from '../run/stop-reason.ts';
import { oneLine } from '../text.ts';
import { roomForTasks } from './capacity.ts';
import { type ConflictHistory, RunningTasks, remainingPaths } from './concurrency.ts';
import { batchWith, readyTasks, type TaskProgress } from './ready-tasks.ts';

/** The part of a task's record that scheduling needs. */
export interface TrackedTask
  extends Pick<TaskRecord, 'taskId' | 'fingerprint' | 'setAside' | 'takenOver'>,
    ConflictHistory {
  /** ralph marked the task as blocked in the plan, so removing that mark requeues it. */
  markedBlocked: boolean;
  /** A submitted candidate is waiting, so the task goes first. */
  submitted: boolean;
}

/** What the run knows that affects which tasks can start. */
export interface SchedulingInput {
  tracked: TrackedTask[];
  /** The tasks that have an agent, or that are about to be edited. */
  busy: string[];
  parallel: number;
  /** How many more tasks may start before one ends. */
  freeSlots: number;
}

/** The tasks of one attempt. */
export interface Assignment {
  task: TaskRef;
  batchedTasks: TaskRef[];
}

export type TasksForPerson = NonNullable<Extract<StopReason, { code: 'tasks_set_aside' }>['forPerson']>;

/** The part of the plan that the loop needs for its next decisions. Its size does not grow with the plan. */
export interface ScheduleSnapshot {
  counts: PlanCounts;
  /** Whether a done task has its own check, which must still pass when the plan is finished. */
  hasDoneChecks: boolean;
  /** The open tasks that no agent may start, and the first of them. Absent if there is none. */
  forPerson?: TasksForPerson;
  /** These can all start now, in parallel with each other and with the busy tasks. */
  ready: Assignment[];
  /** Tracked tasks that are now done, skipped or deleted from the plan. */
  closed: string[];
  /** Set-aside tasks that the user has since rewritten. They get new attempts. */
  rewritten: string[];
  /** Busy tasks that are now closed, rewritten, or waiting for another task. */
  outdated: string[];
}

export function schedulingInput(state: RunState): SchedulingInput {
  return {
    tracked: state.records.map((record) => ({
      taskId: record.taskId,
      fingerprint: record.fingerprint,
      setAside: record.setAside,
      takenOver: record.takenOver,
      files: record.conflictFiles,
      alone: mustRunAlone(record),
      markedBlocked: isMarkedBlocked(record),
      submitted: record.recheck?.why === 'submitted',
    })),
    busy: [...new Set(state.active.flatMap(({ key, batchedTaskIds }) => [key.taskId, ...batchedTaskIds]))],
    parallel: state.limits.parallel,
    freeSlots: roomForTasks(state),
  };
}

export function countTasks(tasks: readonly Pick<Task, 'status'>[]): PlanCounts {
  const count = (status: PlanStatus): number => tasks.filter((task) => task.status === status).length;
  return { total: tasks.length, done: count('done'), skipped: count('skipped'), blocked: count('blocked') };
}

/** `batchPoints` is the total size of the tasks that one attempt may take, or 0 for one task at a time. */
export function scheduleSnapshot(
  graph: TaskGraph,
  input: SchedulingInput,
  fingerprint: (task: Task) => string,
  batchPoints = 0,
  providerOf: (task: Task) => ProviderName | undefined = () => undefined,
): ScheduleSnapshot {
  const closed: string[] = [];
  const rewritten: string[] = [];
  const progress = { setAside: new Set<string>(), begun: new Set<string>() };
  for (const record of input.tracked) {
    const task = graph.byId.get(record.taskId);
    if (!task || isSettled(task)) closed.push(record.taskId);
    else if (!record.setAside) progress.begun.add(task.id);
    else if (
      record.takenOver ||
      (fingerprint(task) === record.fingerprint && !(record.markedBlocked && task.status === 'todo'))
    )
      progress.setAside.add(task.id);
    else rewritten.push(task.id);
  }
  const refTo = (task: Task): TaskRef => ({
    id: task.id,
    title: oneLine(task.title, 120),
    fingerprint: fingerprint(task),
    parentId: task.parentId,
    provider: providerOf(task),
    hasOwnCheck: task.verify !== null,
    workAlreadyLanded: graph.parts.get(task.id)?.some((id) => graph.byId.get(id)?.status === 'done') ?? false,
  });
  const ready = assign(graph, progress, input, batchPoints).map(([task, ...batched]) => ({
    task: refTo(task),
    batchedTasks: batched.map(refTo),
  }));
  const outdated = input.busy.filter((id) => {
    const known = input.tracked.find(({ taskId }) => taskId === id);
    return isOutdated(graph, id, (task) => !known || fingerprint(task) === known.fingerprint);
  });
  const hasDoneChecks = graph.tasks.some(({ status, verify }) => status === 'done' && verify !== null);
  const forPerson = tasksForPerson(graph);
  return {
    counts: countTasks(graph.tasks),
    hasDoneChecks,
    ready,
    closed,
    rewritten,
    outdated,
    ...(forPerson && { forPerson }),
  };
}

function tasksForPerson(graph: TaskGraph): TasksForPerson | undefined {
  const open = graph.tasks.filter((task) => task.needsPerson && !isSettled(task));
  if (open.length === 0) return undefined;
  const stage = currentStage(graph);
  const due = open.find((task) => (task.stage ?? 0) <= stage && waitsFor(graph, task).length === 0);
  const task = due ?? (open[0] as Task);
  return {
    count: open.length,
    taskId: task.id,
    where: whereIs(task),
    reason: task.blocker ?? '',
    due: due !== undefined,
  };
}

/** Whether the plan has changed so that work already started on a task no longer applies. */
export function isOutdated(graph: TaskGraph, id: string, isUnchanged: (task: Task) => boolean): boolean {
  const task = graph.byId.get(id);
  return !task || isSettled(task) || !isUnchanged(task) || waitsFor(graph, task).length > 0;
}

function assign(
  graph: TaskGraph,
  progress: TaskProgress,
  { tracked, busy, parallel, freeSlots }: SchedulingInput,
  batchPoints: number,
): [Task, ...Task[]][] {
  const running = new RunningTasks(graph, new Map(tracked.map((one) => [one.taskId, one])));
  const taken = new Set(busy);
  for (const task of busy.flatMap((id) => graph.byId.get(id) ?? [])) running.add(task);
  // Start the longest chains first only where that helps: with several agents, and no parallel hints in the plan.
  const urgency = parallel > 1 && !running.hinted ? remainingPaths(graph) : undefined;
  const submitted = new Set(tracked.filter((one) => one.submitted).map(({ taskId }) => taskId));
  const ready = readyTasks(graph, progress, urgency).sort(
    (a, b) => Number(submitted.has(b.id)) - Number(submitted.has(a.id)),
  );
  const attempts: [Task, ...Task[]][] = [];
  for (const task of ready) {
    if (attempts.length >= freeSlots) break;
    if (taken.has(task.id)) continue;
    if (!running.admits(task)) {
      // Start nothing ahead of a task that must run alone, or it might never get its chance.
      if (running.runsAlone(task)) break;
      continue;
    }
    const fits = (other: Task): boolean =>
      other !== task && !taken.has(other.id) && other.crew === task.crew && running.admits(other);
    const mayBatch = batchPoints > 0 && !submitted.has(task.id);
    const batched = mayBatch ? batchWith(graph, [task, ...ready.filter(fits)], progress, batchPoints) : [];
    attempts.push([task, ...batched]);
    for (const one of [task, ...batched]) {
      running.add(one);
      taken.add(one.id);
    }
  }
  return attempts;
}
