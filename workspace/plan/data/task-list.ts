import { errorAt, NORMAL_PRIORITY, newTask, type PlanStatus, type Task } from '../../../domain/task.ts';
import { oneLine } from '../../../domain/text.ts';
import { type Documents, type Reading, unreadable } from '../format.ts';
import { inferParents } from '../identity.ts';
import { applyEdits, type Edit, lineFinder } from '../source.ts';
import { type Meaning, meaningOf, plainName, STATUS_HELP, statusFields, wordFor } from '../status-words.ts';
import { Fields } from './fields.ts';
import type { DataNode, DataSyntax } from './node.ts';

const PRIORITIES: Record<string, number> = { critical: 0, high: 1, normal: 2, medium: 2, low: 3 };

/** Reads a list of tasks out of structured data. */
export function readTaskList(documents: Documents, root: DataNode, syntax: DataSyntax): Reading {
  const lineAt = lineFinder(documents.plan);
  const list =
    root.kind === 'map' ? root.entries.find(({ key }) => plainName(key) === 'tasks')?.value : undefined;
  if (list?.kind !== 'list') {
    return unreadable(syntax.name, documents, errorAt(lineAt(root.start), 'there is no "tasks" list'));
  }
  const strays = list.items.filter((item) => item.kind !== 'map');
  const entries = list.items.flatMap((item) =>
    item.kind === 'map' ? new Fields(item, documents.plan, lineAt) : [],
  );
  const tasks = inferParents(entries.map(readTask));
  const fieldsById = new Map(tasks.map((task, index) => [task.id, entries[index]]));
  const words = [...new Set(entries.map((fields) => fields.text('status')).filter(Boolean))];

  const write = (fields: Fields, status: PlanStatus): Edit => {
    const entry = fields.entry('status');
    const word = wordFor(status, words);
    return entry ? syntax.replace(entry.value, word) : syntax.insert(fields.map, 'status', word);
  };
  return {
    format: 'ralphdex',
    tasks,
    problems: [
      ...strays.map((item) => errorAt(lineAt(item.start), 'a task must be an object')),
      ...entries.flatMap((fields) => fields.problems),
    ],
    context: '',
    mark(marks) {
      const edits = marks.flatMap(({ taskId, status }) => {
        const fields = fieldsById.get(taskId);
        return fields ? write(fields, status) : [];
      });
      return { ...documents, plan: applyEdits(documents.plan, edits) };
    },
  };
}

function readTask(fields: Fields): Task {
  const line = fields.lineAt(fields.map.start);
  const id = fields.text('id');
  const title = oneLine(fields.text('title'), 500);
  if (!id) fields.problems.push(errorAt(line, 'this task has no "id"'));
  if (!title) fields.problems.push(errorAt(line, 'this task has no "title"'));
  const risks = fields.texts('risks');
  return newTask({
    id,
    title,
    line,
    ...statusFields(readStatus(fields)),
    priority: PRIORITIES[fields.text('priority').toLowerCase()] ?? NORMAL_PRIORITY,
    dependsOn: fields.references('dependsOn'),
    parentId: fields.text('parentId') || null,
    verify: fields.text('verify') || null,
    description: [...fields.texts('description'), ...fields.texts('notes')].join('\n\n'),
    acceptance: fields.texts('acceptance'),
    constraints: [
      ...fields.texts('constraints'),
      ...(risks.length > 0 ? [`Take care with: ${risks.join(', ')}`] : []),
    ],
    context: fields.texts('context'),
    blocker: fields.texts('blocker').join('; ') || null,
    documentationOnly: fields.texts('mode').includes('documentation'),
  });
}

function readStatus(fields: Fields): Meaning {
  const entry = fields.entry('status');
  const word = fields.text('status');
  const meaning = word ? meaningOf(word) : 'todo';
  if (entry && !meaning) fields.refuse(entry, `is "${oneLine(word, 40)}"; ${STATUS_HELP}`);
  return meaning ?? 'todo';
}
