import { errorAt, type Task } from '../../../domain/plan/task.ts';
import { isFolderDocument, joinFolder, splitFolder } from '../files/folder.ts';
import {
  type Documents,
  type NewTask,
  NOT_A_PLAN,
  type ParsedPlan,
  type PlanOrigin,
  unparsablePlan,
} from '../format.ts';
import { appendLines } from '../text-edits.ts';
import { criterionFor } from '../tracker-tasks.ts';
import { BoardStatuses } from './statuses.ts';
import { newTaskFile, parseTaskFile, withStatus } from './task-file.ts';
import { type BacklogTasks, readFolderTasks, readLoneTask } from './tasks.ts';

const FORMAT = 'backlog';
/**
 * Distinguishes a Backlog.md task from other Markdown with front matter, when the file is outside that tool's
 * folder.
 */
const SIGNS_OF_BACKLOG = /^(?:id: ["']?(?:task|draft)-\d|created_date:|<!-- AC:BEGIN -->)/im;

/** Reads Backlog.md's folder of tasks, or one task's file. Returns undefined for any other Markdown. */
export function readBacklogPlan(
  documents: Documents,
  { tool, otherFiles }: PlanOrigin,
): ParsedPlan | undefined {
  const statuses = new BoardStatuses(tool?.backlog);
  const isFolder = isFolderDocument(documents.plan);
  const files = isFolder ? splitFolder(documents.plan) : new Map([['', documents.plan]]);
  let read: BacklogTasks;
  if (isFolder) {
    read = readFolderTasks(files, statuses, otherFiles);
    if (read.tasks.length === 0 && (read.problems.length > 0 || !tool?.backlog)) {
      const message =
        "this folder has no tasks of Backlog.md; name a plan's file, or the folder backlog/tasks";
      return unparsablePlan(NOT_A_PLAN, documents, errorAt(1, message));
    }
  } else {
    if (!tool?.backlog && !SIGNS_OF_BACKLOG.test(documents.plan)) return undefined;
    const file = parseTaskFile(documents.plan);
    if ('problem' in file)
      return (
        tool?.backlog &&
        unparsablePlan(FORMAT, documents, errorAt(1, `this is not a task, because ${file.problem}`))
      );
    read = readLoneTask(file, statuses);
  }

  const byId = new Map(read.tasks.map((task) => [task.id, task]));
  const withFiles = (changed: [string, string][]): Documents => {
    const all = new Map([...files, ...changed]);
    return { ...documents, plan: isFolder ? joinFolder(all) : (all.get('') ?? '') };
  };
  const edit = (id: string, change: (text: string, task: Task) => string): [string, string][] => {
    const task = byId.get(id);
    return task ? [[task.file ?? '', change(files.get(task.file ?? '') ?? '', task)]] : [];
  };
  const add = (task: NewTask): Documents => {
    const fields = {
      id: task.id ?? nextTaskId(read.tasks, files.keys(), tool?.backlog),
      title: task.title,
      status: statuses.wordFor('todo'),
      dependencies: task.dependsOn ?? [],
      parent_task_id: task.parent?.id,
    };
    const file = newTaskFile(fields, task.notes ?? '', task.verify && criterionFor(task.verify));
    return withFiles(files.has(file[0]) ? [] : [file]);
  };
  return {
    format: FORMAT,
    ...read,
    context: '',
    statusInLog: false,
    mark: (marks) =>
      withFiles(
        marks.flatMap(({ taskId, status }) =>
          edit(taskId, (text, task) => {
            const changesDone = (status === 'done') !== (task.status === 'done');
            return withStatus(text, statuses.wordFor(status), changesDone ? status === 'done' : undefined);
          }),
        ),
      ),
    clarify: (taskId, note) =>
      withFiles(edit(taskId, (text) => appendLines(text, ['', '## Clarification', '', note]))),
    add,
  };
}

function nextTaskId(
  tasks: readonly Task[],
  names: Iterable<string>,
  config: NonNullable<PlanOrigin['tool']>['backlog'],
): string {
  const highest = [...tasks.map(({ id }) => id), ...names].reduce(
    (most, name) => Math.max(most, Number(/^\p{L}+-(\d+)/u.exec(name)?.[1] ?? 0)),
    config?.highestRetired ?? 0,
  );
  const [, prefix = (config?.prefix ?? 'task').toUpperCase(), digits = ''] =
    /^(\p{L}+)-(\d+)/u.exec(tasks.at(-1)?.id ?? '') ?? [];
  return `${prefix}-${String(highest + 1).padStart(digits.startsWith('0') ? digits.length : 0, '0')}`;
}
