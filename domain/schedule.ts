import TinyQueue from 'tinyqueue';
import { type TaskGraph, waitsFor } from './graph.ts';
import { isSettled, type Task } from './task.ts';

export interface Holds {
  /** Tasks that wait for a person. */
  setAside: ReadonlySet<string>;
  /** Tasks with an attempt behind them. */
  begun: ReadonlySet<string>;
}

/** The tasks that can start now: begun work first, then by priority, then in the plan's order. */
export function readyTasks(graph: TaskGraph, holds: Holds): Task[] {
  const freshness = (task: Task): number => (holds.begun.has(task.id) ? 0 : task.started ? 1 : 2);
  return graph.tasks
    .filter((task) => task.status === 'todo' && !holds.setAside.has(task.id))
    .filter((task) => waitsFor(graph, task).length === 0)
    .sort((a, b) => freshness(a) - freshness(b) || a.priority - b.priority);
}

/** The order in which the open tasks would run if every one succeeded. Those that never could are left out. */
export function plannedOrder(graph: TaskGraph): Task[] {
  const position = new Map(graph.tasks.map((task, index) => [task, index]));
  const rank = (a: Task, b: Task): number =>
    Number(b.started) - Number(a.started) ||
    a.priority - b.priority ||
    (position.get(a) ?? 0) - (position.get(b) ?? 0);
  const waiting = new Map<Task, number>();
  const followers = new Map<string, Task[]>(graph.tasks.map((task) => [task.id, []]));
  for (const task of graph.tasks.filter((candidate) => !isSettled(candidate))) {
    const before = waitsFor(graph, task);
    waiting.set(task, before.length);
    for (const id of before) followers.get(id)?.push(task);
  }

  const ready = new TinyQueue<Task>([], rank);
  const admit = (task: Task): void => {
    if (waiting.get(task) === 0 && task.status === 'todo') ready.push(task);
  };
  graph.tasks.forEach(admit);
  const order: Task[] = [];
  for (let task = ready.pop(); task; task = ready.pop()) {
    order.push(task);
    for (const follower of followers.get(task.id) ?? []) {
      waiting.set(follower, (waiting.get(follower) ?? 0) - 1);
      admit(follower);
    }
  }
  return order;
}
