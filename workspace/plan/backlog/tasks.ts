import { groupBy } from '../../../domain/collections.ts';
import {
  isSettled,
  NORMAL_PRIORITY,
  newTask,
  type Problem,
  type Task,
  warningAt,
} from '../../../domain/plan/task.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import { parsePriority } from '../fields/priority-and-size.ts';
import { statusFields } from '../fields/status-words.ts';
import type { OtherTaskFiles } from '../format.ts';
import { block, checkInCriteria, inheritDependencies } from '../tracker-tasks.ts';
import type { BoardStatuses } from './statuses.ts';
import { parseTaskFile, type TaskFile } from './task-file.ts';

export interface BacklogTasks {
  tasks: Task[];
  problems: Problem[];
}

const byNumber = new Intl.Collator('en', { numeric: true }).compare;

/**
 * The number in an id or a file's name. Backlog.md ignores case and leading zeros, and a project that changes
 * its prefix keeps references with the old prefix. Drafts are numbered separately.
 */
function numberOf(id: string): string {
  const digits = /^(?!draft-)(?:\p{L}+-)?(\d+(?:\.\d+)*)(?: |\.md$|$)/iu.exec(id)?.[1];
  return digits?.replace(/\b0+\B/g, '') ?? id.toLowerCase();
}

function taskOf(
  file: TaskFile,
  name: string | undefined,
  statuses: BoardStatuses,
  problems: Problem[],
): Task {
  const stated = statuses.meaningOf(file.status);
  const task = newTask({
    id: file.id,
    title: oneLine(file.title, 300),
    line: 1,
    ...(name && { file: name }),
    ...statusFields(stated ?? 'todo'),
    priority: parsePriority(file.priority) ?? NORMAL_PRIORITY,
    dependsOn: file.dependencies,
    parentId: file.parent_task_id[0] ?? null,
    description: file.description,
    acceptance: file.criteria,
    verify: checkInCriteria(file.criteria),
    context: [...file.references, ...file.documentation],
    files: file.modified_files,
  });
  if (stated) return task;
  const status = `the status "${oneLine(file.status, 40)}"`;
  block(task, `It has ${status}.`);
  const next = `set it to "${statuses.wordFor('todo')}" to run it`;
  problems.push(warningAt(task, `${task.id} has ${status}, so it is not run; ${next}`));
  return task;
}

/** The task of a file that the user named. It runs alone, so it waits for no other task. */
export function readLoneTask(file: TaskFile, statuses: BoardStatuses): BacklogTasks {
  const problems: Problem[] = [];
  const task = taskOf(file, undefined, statuses, problems);
  if (task.dependsOn.length > 0 && !isSettled(task)) {
    const message = `${task.id} runs alone, without waiting for ${listed(task.dependsOn)}; name its folder to run the tasks in order`;
    problems.push(warningAt(task, message));
  }
  return { tasks: [{ ...task, dependsOn: [], parentId: null }], problems };
}

/** The tasks of a folder, in the board's order. */
export function readFolderTasks(
  files: ReadonlyMap<string, string>,
  statuses: BoardStatuses,
  otherFiles: OtherTaskFiles | undefined,
): BacklogTasks {
  const problems = (otherFiles?.unread ?? []).map((file) =>
    warningAt(
      { file, line: 1 },
      'tasks in a subfolder or behind a symlink are not read; move their files into the folder itself',
    ),
  );
  const unread = new Set<string>();
  const parsed = [...files].flatMap(([name, text]) => {
    const file = parseTaskFile(text);
    if (!('problem' in file)) return { name, file, ordinal: Number(file.ordinal || Number.MAX_VALUE) };
    unread.add(numberOf(name));
    if (!/^readme\.md$/i.test(name))
      problems.push(
        warningAt({ file: name, line: 1 }, `this file is not read as a task, because ${file.problem}`),
      );
    return [];
  });
  const all = parsed
    .sort((a, b) => a.ordinal - b.ordinal || byNumber(a.file.id.toLowerCase(), b.file.id.toLowerCase()))
    .map(({ name, file }) => taskOf(file, name, statuses, problems));
  // Two branches can give the same id to different tasks. That matters only if one of them is still open.
  const tasks = [...groupBy(all, ({ id }) => id.toLowerCase()).values()].flatMap((same) =>
    same.every(isSettled) ? same.slice(0, 1) : same.map((task) => ({ ...task, id: same[0]?.id ?? task.id })),
  );

  const ids = new Map(tasks.flatMap(({ id }) => [numberOf(id), id.toLowerCase()].map((key) => [key, id])));
  const resolve = (id: string): string | undefined => ids.get(id.toLowerCase()) ?? ids.get(numberOf(id));
  const finished = otherFiles && new Set(otherFiles.retired.map(numberOf));
  for (const task of tasks) {
    for (const id of isSettled(task) ? [] : task.dependsOn.filter((other) => !resolve(other))) {
      if (/^draft-/i.test(id) || unread.has(numberOf(id)))
        block(task, `It waits for ${id}, which ralph does not run.`);
      else if (finished && !finished.has(numberOf(id)))
        problems.push(
          warningAt(task, `${task.id} depends on ${id}, which is not in the backlog, so it does not wait`),
        );
    }
    task.dependsOn = [...new Set(task.dependsOn.flatMap((id) => resolve(id) ?? []))];
    task.parentId = resolve(task.parentId ?? task.id.replace(/\.\d+$|^[^.]*$/, '')) ?? null;
    if (task.parentId === task.id) task.parentId = null;
  }
  inheritDependencies(tasks);
  return { tasks, problems };
}
