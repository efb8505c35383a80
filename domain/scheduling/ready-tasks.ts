import TinyQueue from 'tinyqueue';
import { currentStage, type TaskGraph, waitsFor } from '../plan/graph.ts';
import { isSettled, type Task } from '../plan/task.ts';
import { slug } from '../text.ts';

export interface TaskProgress {
  /** Tasks that wait for a person. */
  setAside: ReadonlySet<string>;
  /** Tasks that have had at least one attempt. */
  begun: ReadonlySet<string>;
}

/** The tasks that can start now: begun work first, then by priority, then by `urgency`, then in the plan's order. */
export function readyTasks(
  graph: TaskGraph,
  progress: TaskProgress,
  urgency?: ReadonlyMap<string, number>,
): Task[] {
  const urgent = ({ id }: Task): number => urgency?.get(id) ?? 0;
  const freshness = (task: Task): number => (progress.begun.has(task.id) ? 0 : task.started ? 1 : 2);
  const stage = currentStage(graph);
  return graph.tasks
    .filter((task) => (task.stage ?? 0) <= stage)
    .filter((task) => task.status === 'todo' && !progress.setAside.has(task.id))
    .filter((task) => waitsFor(graph, task).length === 0)
    .sort((a, b) => freshness(a) - freshness(b) || a.priority - b.priority || urgent(b) - urgent(a));
}

/**
 * The order in which the open tasks would run if every one succeeded. Tasks that could never start are left
 * out.
 */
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

  const stages = new Map<number, Task[]>();
  for (const task of waiting.keys()) {
    if (!graph.staged || task.stage === null) continue;
    if (!stages.has(task.stage)) stages.set(task.stage, []);
    stages.get(task.stage)?.push(task);
    waiting.set(task, (waiting.get(task) ?? 0) + 1);
  }
  const laterStages = [...stages].sort(([a], [b]) => b - a).map(([, tasks]) => tasks);

  const ready = new TinyQueue<Task>([], rank);
  const release = (task: Task, waits = 1): void => {
    waiting.set(task, (waiting.get(task) ?? 0) - waits);
    if (waiting.get(task) === 0 && task.status === 'todo') ready.push(task);
  };
  let leftInStage = 0;
  const openNextStage = (): void => {
    const tasks = laterStages.pop() ?? [];
    leftInStage = tasks.length;
    for (const task of tasks) release(task);
  };
  for (const task of waiting.keys()) release(task, 0);
  openNextStage();

  const order: Task[] = [];
  for (let task = ready.pop(); task; task = ready.pop()) {
    order.push(task);
    for (const follower of followers.get(task.id) ?? []) release(follower);
    if (graph.staged && task.stage !== null && --leftInStage === 0) openNextStage();
  }
  return order;
}

const MAX_TASKS_PER_ATTEMPT = 8;

/**
 * The ready tasks that can share an attempt with the first one, up to `maxPoints` in total. Each needs its
 * own check, so that it can be verified separately. A task that has been tried before is not added to a
 * batch.
 */
export function batchWith(
  graph: TaskGraph,
  [lead, ...others]: readonly Task[],
  progress: TaskProgress,
  maxPoints: number,
): Task[] {
  const provable = (task: Task): boolean => task.verify !== null && !graph.parts.has(task.id);
  if (!lead || !provable(lead)) return [];
  let left = maxPoints - lead.points;
  const batched: Task[] = [];
  for (const task of others) {
    if (batched.length + 1 === MAX_TASKS_PER_ATTEMPT) break;
    // An attempt's files are named by each task's slug, which two long ids can share.
    const distinct = ![lead, ...batched].some(
      ({ id, verify }) => verify === task.verify || slug(id) === slug(task.id),
    );
    if (task.points > left || !provable(task) || !distinct || progress.begun.has(task.id)) continue;
    batched.push(task);
    left -= task.points;
  }
  return batched;
}
