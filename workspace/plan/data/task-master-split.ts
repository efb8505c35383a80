import type { Task } from '../../../domain/plan/task.ts';
import type { NewTask } from '../format.ts';
import { UnsupportedEditError } from '../format.ts';
import { lineEnding, type TextEdit } from '../text-edits.ts';
import type { FieldReader } from './fields.ts';
import type { DataSyntax } from './node.ts';
import { SEPARATE_KEY, subtaskId, subtaskList, subtasksOf, TASK_MASTER_WORDS } from './task-master.ts';

/**
 * Gives a subtask that runs separately its full id, and what it inherits from its parent. In Task Master, a
 * subtask's dependency that is a plain number names another subtask of the same parent.
 */
export function linkSubtask(task: Task, fields: FieldReader, parent: Task, parentFields: FieldReader): void {
  const steps = new Set(subtasksOf(parentFields).map((step) => subtaskId(parent, step)));
  const own = task.dependsOn.map((id) => (id.includes('.') ? id : `${parent.id}.${id}`));
  task.id = subtaskId(parent, fields);
  task.parentId = parent.id;
  task.priority = parent.priority;
  task.dependsOn = [...parent.dependsOn, ...own.filter((id) => !steps.has(id))];
  if (task.status === 'todo') task.status = parent.status;
}

/** Returns the edit that adds a part of a split task to the `subtasks` of `fields`, its parent's entry. */
export function newSubtaskEdit(
  source: string,
  syntax: DataSyntax,
  fields: FieldReader,
  { id = '', title, notes, verify, dependsOn = [], parent }: NewTask,
): TextEdit {
  if (fields.map.entries.some(({ key }) => key === SEPARATE_KEY))
    throw new UnsupportedEditError('a subtask of Task Master cannot have subtasks');
  const numberOf = (subtask: string): number => Number(subtask.split('.').at(-1));
  const item = {
    id: numberOf(id),
    title,
    description: notes ?? title,
    status: TASK_MASTER_WORDS.todo,
    dependencies: dependsOn.filter((other) => other.startsWith(`${parent?.id}.`)).map(numberOf),
    ...(verify && { validation: verify }),
    [SEPARATE_KEY]: true,
  };
  const list = subtaskList(fields);
  if (list?.kind === 'list' && list.items.length > 0) return syntax.append(list, item);

  const indentAt = (offset: number): string =>
    /^[ \t]*/.exec(source.slice(source.lastIndexOf('\n', offset) + 1, offset))?.[0] ?? '';
  const indent = indentAt(fields.map.entries.at(-1)?.start ?? 0);
  const text = JSON.stringify([item], null, indent.slice(indentAt(fields.map.start).length));
  const edit = list ? syntax.replace(list, null) : syntax.insert(fields.map, 'subtasks', null);
  return {
    ...edit,
    text: edit.text.replace('null', () => text.replaceAll('\n', lineEnding(source) + indent)),
  };
}
