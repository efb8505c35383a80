import { listed, oneLine } from '../text.ts';
import {
  errorAt,
  isSettled,
  type Problem,
  type StatusChange,
  type Task,
  warningAt,
  whereIs,
} from './task.ts';

const MAX_ID_LENGTH = 200;

export interface TaskGraph {
  tasks: readonly Task[];
  byId: ReadonlyMap<string, Task>;
  /**
   * The subtask ids of each parent that only groups its subtasks. Such a parent waits until they are settled.
   */
  parts: ReadonlyMap<string, readonly string[]>;
  /** Whether tasks wait for earlier stages. False if any task depends on a task of a later stage. */
  staged: boolean;
  problems: Problem[];
}

/** Indexes the tasks and reports duplicate ids, unknown references and cycles. */
export function buildGraph(tasks: readonly Task[]): TaskGraph {
  const byId = new Map<string, Task>();
  const problems: Problem[] = [];
  for (const task of tasks) {
    const duplicate = byId.get(task.id);
    if (duplicate) problems.push(errorAt(task, `the id "${task.id}" is already used ${whereIs(duplicate)}`));
    else byId.set(task.id, task);
  }
  problems.push(...tasks.flatMap((task) => checkReferences(task, byId)));

  const report = (what: string, cycle: string[]): void => {
    const place = byId.get(cycle[0] ?? '') ?? 1;
    const path = cycle.length > 12 ? [...cycle.slice(0, 10), '…'] : cycle;
    problems.push(errorAt(place, `${what} form a cycle: ${[...path, cycle[0]].join(' → ')}`));
  };
  const dependencies = (id: string): readonly string[] => byId.get(id)?.dependsOn ?? [];
  const dependencyCycle = findCycle(byId.keys(), dependencies);
  if (dependencyCycle) report('dependencies', dependencyCycle);
  const parentCycle = findCycle(byId.keys(), (id) => [byId.get(id)?.parentId ?? []].flat());
  if (parentCycle) report('parents', parentCycle);

  const parts = problems.length > 0 ? new Map<string, string[]>() : findParts(tasks, dependencies);
  const needsLaterStage = tasks.find((task) =>
    [...task.dependsOn, ...(parts.get(task.id) ?? [])].some(
      (id) => (byId.get(id)?.stage ?? 0) > (task.stage ?? Number.POSITIVE_INFINITY),
    ),
  );
  if (needsLaterStage)
    problems.push(
      warningAt(
        needsLaterStage.line,
        `${needsLaterStage.id} needs a task of a later phase, so tasks do not wait for earlier phases to finish`,
      ),
    );
  problems.push(...tasks.flatMap((task) => warnIfDoneTooEarly(task, byId)));
  return { tasks, byId, parts, staged: !needsLaterStage, problems };
}

/**
 * Reports a task that is done before its dependency or subtask. This is only a warning, because reverting a
 * task's commit leaves the plan in that state.
 */
function warnIfDoneTooEarly(task: Task, byId: ReadonlyMap<string, Task>): Problem[] {
  const open = task.dependsOn.flatMap((id) => byId.get(id) ?? []).find((other) => !isSettled(other));
  const parent = byId.get(task.parentId ?? '');
  if (task.status === 'done' && open) {
    return [
      warningAt(task, `${task.id} is done, but ${open.id} ${whereIs(open)}, which it depends on, is not`),
    ];
  }
  const openUnderDoneParent =
    parent?.status === 'done' && !isSettled(task) && !task.dependsOn.includes(parent.id);
  return openUnderDoneParent
    ? [warningAt(task, `${task.id} is open, but its parent ${parent.id} ${whereIs(parent)} is done`)]
    : [];
}

/** The earliest stage that has unsettled tasks. Tasks of later stages wait for it. */
export function currentStage({ tasks, staged }: TaskGraph): number {
  const open = staged ? tasks.filter((task) => !isSettled(task)) : [];
  return open.reduce((least, { stage }) => Math.min(least, stage ?? least), Number.POSITIVE_INFINITY);
}

function checkReferences(task: Task, byId: ReadonlyMap<string, Task>): Problem[] {
  const messages: string[] = [];
  if (task.id.length > MAX_ID_LENGTH || /\p{Cc}/u.test(task.id)) {
    messages.push(`the id "${oneLine(task.id, 40)}" must be one line of at most ${MAX_ID_LENGTH} characters`);
  }
  const unknown = task.dependsOn.filter((id) => !byId.has(id));
  if (unknown.length > 0)
    messages.push(`${task.id} depends on ${listed(unknown)}, which the plan does not contain`);
  if (task.parentId !== null && !byId.has(task.parentId)) {
    messages.push(`${task.id} has the parent ${task.parentId}, which the plan does not contain`);
  }
  return messages.map((message) => errorAt(task, message));
}

function findParts(
  tasks: readonly Task[],
  dependencies: (id: string) => readonly string[],
): Map<string, string[]> {
  const parts = new Map<string, string[]>();
  for (const { id, parentId } of tasks) {
    if (parentId === null) continue;
    if (!parts.has(parentId)) parts.set(parentId, []);
    parts.get(parentId)?.push(id);
  }
  // If a subtask depends on its parent, the parent is an ordinary task and must not wait for its subtasks.
  for (const { parentId, dependsOn } of tasks) {
    if (parentId !== null && dependsOn.includes(parentId)) parts.delete(parentId);
  }
  const edges = (id: string): string[] => [...dependencies(id), ...(parts.get(id) ?? [])];
  for (let cycle = findCycle(parts.keys(), edges); cycle; cycle = findCycle(parts.keys(), edges)) {
    for (const id of cycle) parts.delete(id);
  }
  return parts;
}

/**
 * Finds one cycle by depth-first search. Uses an explicit stack, because a dependency chain can be thousands
 * of tasks long.
 */
function findCycle(ids: Iterable<string>, edges: (id: string) => readonly string[]): string[] | undefined {
  const seen = new Map<string, 'open' | 'closed'>();
  for (const start of ids) {
    if (seen.has(start)) continue;
    const path = [{ id: start, rest: edges(start)[Symbol.iterator]() }];
    seen.set(start, 'open');
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { value: id, done } = top.rest.next();
      if (done) {
        seen.set(top.id, 'closed');
        path.pop();
      } else if (seen.get(id) === 'open') {
        return path.slice(path.findIndex((step) => step.id === id)).map((step) => step.id);
      } else if (!seen.has(id)) {
        seen.set(id, 'open');
        path.push({ id, rest: edges(id)[Symbol.iterator]() });
      }
    }
  }
  return undefined;
}

/** The unsettled tasks that must come before this one. */
export function waitsFor(graph: TaskGraph, task: Task): string[] {
  const before = new Set([...task.dependsOn, ...(graph.parts.get(task.id) ?? [])]);
  return [...before].filter((id) => {
    const other = graph.byId.get(id);
    return other !== undefined && !isSettled(other);
  });
}

/**
 * Returns the status changes that mark these tasks done, along with each ancestor that has no other open
 * subtask and no check of its own.
 */
export function completionMarks(graph: TaskGraph, taskIds: readonly string[]): StatusChange[] {
  const finished = new Set(taskIds);
  // Iterating a Set also visits entries added during the loop, so this climbs through all ancestors.
  for (const id of finished) {
    const parent = graph.byId.get(graph.byId.get(id)?.parentId ?? '');
    const automatic =
      parent && graph.parts.has(parent.id) && parent.status === 'todo' && parent.verify === null;
    if (automatic && waitsFor(graph, parent).every((other) => finished.has(other))) finished.add(parent.id);
  }
  return [...finished].map((taskId) => ({ taskId, status: 'done' }));
}

/** Returns the status changes that open a done task again, along with each ancestor that it had completed. */
export function reopeningMarks(graph: TaskGraph, taskId: string): StatusChange[] {
  const reopened = new Set([taskId]);
  for (const id of reopened) {
    const parent = graph.byId.get(graph.byId.get(id)?.parentId ?? '');
    if (parent && graph.parts.has(parent.id) && parent.status === 'done' && parent.verify === null)
      reopened.add(parent.id);
  }
  return [...reopened].map((id) => ({ taskId: id, status: 'todo' }));
}
