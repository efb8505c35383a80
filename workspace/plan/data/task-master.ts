import { buildGraph } from '../../../domain/plan/graph.ts';
import {
  errorAt,
  isSettled,
  type PlanStatus,
  type Problem,
  type Task,
  warningAt,
} from '../../../domain/plan/task.ts';
import { listed } from '../../../domain/text.ts';
import { normalizeKey, parseStatusWord } from '../fields/status-words.ts';
import { block, blockDeferredPrerequisites } from '../tracker-tasks.ts';
import type { FieldReader } from './fields.ts';
import type { DataNode, DataSyntax, MapEntry, MapNode } from './node.ts';

/** The statuses that Task Master accepts. */
export const TASK_MASTER_WORDS: Record<PlanStatus, string> = {
  todo: 'pending',
  done: 'done',
  skipped: 'cancelled',
  blocked: 'blocked',
};

/** Gives each new task a priority, because `task-master list` fails on a task without one. */
export function withDefaultPriority(syntax: DataSyntax): DataSyntax {
  return {
    ...syntax,
    append: (list, item) => syntax.append(list, { ...item, priority: item.priority ?? 'medium' }),
  };
}

const has = (node: DataNode, name: string): boolean =>
  node.kind === 'map' && node.entries.some(({ key }) => key === name);

/**
 * Task Master keeps a separate list of tasks under each key of the root, called a tag. Returns the tag to run,
 * a problem if that is unclear, or undefined if the file has no tags. `current` is known to be Task Master's.
 */
export function chooseTag(
  root: DataNode,
  current: { tag?: string } | undefined,
  lineAt: (offset: number) => number,
): { tag: MapEntry; tags: MapEntry[] } | { problem: Problem } | undefined {
  const tags = root.kind === 'map' ? root.entries.filter(({ value }) => has(value, 'tasks')) : [];
  const [first] = tags;
  const wanted = current?.tag ?? 'master';
  const tag = tags.find(({ key }) => key === wanted);
  if (tag) return { tag, tags };
  // Other plans group their tasks under keys too, such as phases.
  if (!first || has(root, 'tasks') || !(current || tags.every(({ value }) => has(value, 'metadata'))))
    return undefined;
  if (tags.length === 1 && wanted === 'master') return { tag: first, tags };
  const names = listed(tags.map(({ key }) => `"${key}"`));
  const message = `Task Master's current tag is "${wanted}", but this file has only ${names}; choose one with \`task-master use-tag\``;
  return { problem: errorAt(lineAt(first.start), message) };
}

/** Whether a list without tags was written by Task Master, whose earlier versions had no tags. */
export function hasTaskMasterFields(entries: readonly FieldReader[]): boolean {
  return entries.some(({ map }) => has(map, 'testStrategy'));
}

/** The key that makes a subtask a task for an agent of its own, and not a step of its parent. */
export const SEPARATE_KEY = 'runSeparately';

export const subtaskList = ({ map }: FieldReader): DataNode | undefined =>
  map.entries.find(({ key }) => normalizeKey(key) === 'subtasks')?.value;

function nestedEntries(fields: FieldReader, separate: boolean): FieldReader[] {
  const list = subtaskList(fields);
  const isSeparate = ({ entries }: MapNode): boolean =>
    entries.some(({ key, value }) => key === SEPARATE_KEY && value.kind === 'scalar' && value.value === true);
  return list?.kind === 'list'
    ? list.items.flatMap((item) =>
        item.kind === 'map' && isSeparate(item) === separate ? fields.nested(item) : [],
      )
    : [];
}

/** The subtasks that are steps of a task. */
export const subtasksOf = (fields: FieldReader): FieldReader[] => nestedEntries(fields, false);
export const separateSubtasksOf = (fields: FieldReader): FieldReader[] => nestedEntries(fields, true);

export const statusOf = (fields: FieldReader): string => parseStatusWord(fields.text('status')) ?? 'todo';

export function subtaskId(task: Task, subtask: FieldReader): string {
  const id = subtask.text('id');
  return id.includes('.') ? id : `${task.id}.${id}`;
}

/**
 * Reads the fields that only Task Master has. Call this before the entry is read, so that they are not passed
 * on as unknown fields. The result does not depend on which subtasks are done.
 */
export function readTaskMasterFields(fields: FieldReader): (task: Task) => void {
  const strategy = fields.texts('testStrategy');
  const subtasks = subtasksOf(fields).filter((subtask) => statusOf(subtask) !== 'skipped');
  fields.ignore([
    'subtasks',
    normalizeKey(SEPARATE_KEY),
    'updatedat',
    'expansionprompt',
    'recommendedsubtasks',
  ]);
  return (task) => {
    const steps = subtasks.map((subtask) => {
      subtask.ignore(['status', 'updatedat', 'parentid', 'parenttaskid']);
      const heading = `Subtask ${subtaskId(task, subtask)}: ${subtask.text('title')}`;
      return [heading, ...subtask.texts('description'), ...subtask.rest()].join('\n');
    });
    task.description = [task.description, ...steps].filter(Boolean).join('\n\n');
    task.acceptance.push(...strategy);
  };
}

/** Applies the meaning that Task Master gives to statuses and subtasks. Also returns a note for prompts. */
export function applyTaskMasterRules(
  tasks: readonly Task[],
  entries: readonly FieldReader[],
): { problems: Problem[]; context: string } {
  const leftOpen: { id: string; line: number }[] = [];
  const deferred = new Set<Task>();
  const finished: string[] = [];
  const ids = new Set(tasks.map(({ id }) => id));
  const withSubtaskDependencies = tasks.map((task, index) => {
    const fields = entries[index] as FieldReader;
    const word = normalizeKey(fields.text('status'));
    if (word === 'review') block(task, 'It is finished, and waits for your review in Task Master.');
    if (word === 'deferred') deferred.add(task);
    const subtasks = subtasksOf(fields);
    const open = subtasks.filter((subtask) => !['done', 'skipped'].includes(statusOf(subtask)));
    for (const subtask of task.status === 'done' ? open : [])
      leftOpen.push({ id: subtaskId(task, subtask), line: fields.lineAt(subtask.map.start) });
    if (isSettled(task)) return task;
    for (const subtask of subtasks) if (statusOf(subtask) === 'done') finished.push(subtaskId(task, subtask));
    // A subtask's dependency "3.1" is on a subtask of task 3. A plain number is a subtask of the same task.
    const others = open
      .flatMap((subtask) => subtask.references('dependsOn'))
      .flatMap((id) => /^(.+)\.\d+$/.exec(id)?.[1] ?? [])
      .filter((id) => id !== task.id && ids.has(id));
    return { ...task, dependsOn: [...new Set([...task.dependsOn, ...others])] };
  });
  // The subtasks of two tasks may wait for each other, which whole tasks cannot do.
  if (buildGraph(withSubtaskDependencies).problems.every(({ severity }) => severity !== 'error'))
    for (const [index, task] of tasks.entries())
      task.dependsOn = withSubtaskDependencies[index]?.dependsOn ?? [];
  blockDeferredPrerequisites(tasks, deferred);
  const names = listed(leftOpen.map(({ id, line }) => `${id} on line ${line}`));
  return {
    problems: leftOpen
      .slice(0, 1)
      .map(({ line }) => warningAt(line, `an open subtask of a done task is not run: ${names}`)),
    context: finished.length > 0 ? `These subtasks are done already: ${finished.join(', ')}.` : '',
  };
}
