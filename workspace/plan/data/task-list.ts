import { groupBy } from '../../../domain/collections.ts';
import { errorAt, isSettled, type Problem, type Task, warningAt } from '../../../domain/plan/task.ts';
import { normalizeKey } from '../fields/status-words.ts';
import { type Documents, type ParsedPlan, type PlanOrigin, unparsablePlan } from '../format.ts';
import { assignTitleIds, impliedParent, normalizeText } from '../identity.ts';
import { editPlan, lineFinder } from '../text-edits.ts';
import { readEntry } from './entry.ts';
import { ALIASES, FieldReader } from './fields.ts';
import type { DataNode, DataSyntax, ListNode, MapNode } from './node.ts';
import {
  applyTaskMasterRules,
  chooseTag,
  hasTaskMasterFields,
  readTaskMasterFields,
  separateSubtasksOf,
  subtaskId,
  subtasksOf,
  withDefaultPriority,
} from './task-master.ts';
import { linkSubtask, newSubtaskEdit } from './task-master-split.ts';
import { isOpenEntry, LIST_NAMES, reportUntakenLists } from './untaken.ts';
import { ListWriter } from './writing.ts';

const SEARCH_DEPTH = 4;

interface NamedList {
  name: string;
  list: ListNode;
}

/** Finds the plan's task list, or one list per group if the tasks are grouped under phases or epics. */
function findLists(node: DataNode, depth = 0, seen = new Set<unknown>()): NamedList[] {
  const children = node.kind === 'list' ? node.items : node.kind === 'map' ? node.entries : undefined;
  if (!children || depth > SEARCH_DEPTH || seen.has(children)) return [];
  seen.add(children);
  if (node.kind === 'list') return node.items.flatMap((item) => findLists(item, depth + 1, seen));
  if (node.kind !== 'map') return [];
  const named = LIST_NAMES.flatMap((name) =>
    node.entries.flatMap(({ key, value }) =>
      normalizeKey(key) === name && value.kind === 'list' ? { name, list: value } : [],
    ),
  );
  const own = named.find(({ list }) => list.items.some((item) => item.kind === 'map')) ?? named[0];
  return own ? [own] : node.entries.flatMap(({ value }) => findLists(value, depth + 1, seen));
}

/** Reads a list of tasks out of JSON or YAML. */
export function readTaskList(
  documents: Documents,
  root: DataNode,
  syntax: DataSyntax,
  tool?: PlanOrigin['tool'],
): ParsedPlan {
  const lineAt = lineFinder(documents.plan);
  const read = (map: MapNode): FieldReader => new FieldReader(map, documents.plan, lineAt);
  const tagged = chooseTag(root, tool, lineAt);
  if (tagged && 'problem' in tagged) return unparsablePlan(syntax.name, documents, tagged.problem);
  const { tag, tags = [] } = tagged ?? {};
  const found = root.kind === 'list' ? [{ name: '', list: root }] : findLists(tag?.value ?? root);
  const last = found.at(-1);
  if (!last)
    return unparsablePlan(
      syntax.name,
      documents,
      errorAt(lineAt(root.start), 'there is no list of "tasks" or "stories"'),
    );

  const items = found.flatMap(({ list }) => list.items);
  const listed = items.flatMap((item) => (item.kind === 'map' ? read(item) : []));
  const isTaskMaster = !!tag || !!tool || hasTaskMasterFields(listed);
  const readTask = (fields: FieldReader): Task => {
    const extend = isTaskMaster ? readTaskMasterFields(fields) : undefined;
    const task = readEntry(fields);
    extend?.(task);
    return task;
  };
  const all = listed.flatMap((fields) => {
    const task = readTask(fields);
    const subtasks = (isTaskMaster ? separateSubtasksOf(fields) : []).map((own) => {
      const subtask = readTask(own);
      linkSubtask(subtask, own, task, fields);
      return { task: subtask, fields: own };
    });
    return [{ task, fields }, ...subtasks];
  });
  const tasks = all.map(({ task }) => task);
  const entries = all.map(({ fields }) => fields);
  assignTitleIds(tasks);
  resolveReferences(tasks, entries);
  const taskMaster = isTaskMaster ? applyTaskMasterRules(tasks, entries) : undefined;
  const openTags = tags.filter(
    (other) =>
      other !== tag &&
      findLists(other.value).some(({ list }) =>
        list.items.some((item) => isOpenEntry(item, true, false, read)),
      ),
  );

  const version = root.kind === 'map' ? root.entries.find(({ key }) => key === 'version')?.value : undefined;
  const ralphdex = syntax.name === 'json' && version?.kind === 'scalar' && Number(version.value) === 2;
  const stories = last.name.endsWith('stories');
  const writer = new ListWriter(
    isTaskMaster ? withDefaultPriority(syntax) : syntax,
    listed,
    stories ? 'passes' : syntax.name === 'yaml' ? 'completed' : 'status',
    isTaskMaster,
  );
  const fieldsById = new Map(tasks.map((task, index) => [task.id, entries[index]]));
  return {
    format: ralphdex ? 'ralphdex' : stories ? `prd-${syntax.name}` : `tasks-${syntax.name}`,
    tasks,
    problems: [
      ...items.flatMap((item) =>
        item.kind === 'map' ? [] : errorAt(lineAt(item.start), 'a task must be an object with a "title"'),
      ),
      ...entries.flatMap((fields) => fields.problems),
      ...openTags.map(({ key, start }) =>
        warningAt(lineAt(start), `only the current tag "${tag?.key}" is run, not the open tasks of "${key}"`),
      ),
      ...reportUntakenLists(tag?.value ?? root, new Set(found.map(({ list }) => list)), read, lineAt),
      ...(tasks.length === 0 && openTags.length > 0
        ? [
            errorAt(
              lineAt(last.list.start),
              `the tag "${tag?.key}" has no tasks; choose another with \`task-master use-tag\``,
            ),
          ]
        : []),
      ...(taskMaster?.problems ?? []),
      ...(ralphdex ? applyRalphdexRules(tasks, entries) : []),
    ],
    context: [
      root.kind === 'map' && !tag
        ? unreadFieldsAsText(
            new FieldReader(
              {
                ...root,
                entries: root.entries.filter(
                  ({ value }) => value.start > last.list.end || value.end < (found[0]?.list.start ?? 0),
                ),
              },
              documents.plan,
              lineAt,
            ),
          )
        : '',
      taskMaster?.context,
    ]
      .filter(Boolean)
      .join('\n\n'),
    statusInLog: false,
    stepIds: new Set(
      isTaskMaster
        ? all.flatMap(({ task, fields }) => subtasksOf(fields).map((step) => subtaskId(task, step)))
        : [],
    ),
    mark(marks) {
      const edits = marks.flatMap(({ taskId, status }) => {
        const fields = fieldsById.get(taskId);
        return fields ? writer.status(fields, status) : [];
      });
      return editPlan(documents, edits);
    },
    clarify: (taskId, text) =>
      editPlan(documents, [writer.clarify(fieldsById.get(taskId) as FieldReader, text)]),
    add(task) {
      const parent = isTaskMaster && task.id ? fieldsById.get(task.parent?.id ?? '') : undefined;
      return editPlan(documents, [
        parent ? newSubtaskEdit(documents.plan, syntax, parent, task) : writer.add(last.list, tasks, task),
      ]);
    },
  };
}

const unreadFieldsAsText = (fields: FieldReader): string => fields.rest().join('\n');

/**
 * Resolves dependencies and parents to task ids. A reference may be an id in any letter case, a title or a
 * name, and one string may hold several references.
 */
function resolveReferences(tasks: readonly Task[], entries: readonly FieldReader[]): void {
  const ids = new Set(tasks.map((task) => task.id));
  const names = tasks.flatMap(({ id, title }, index) =>
    [...new Set([id, title, ...(entries[index]?.texts('name') ?? [])].map(normalizeText))].map((name) => ({
      name,
      id,
    })),
  );
  const withSteps = new Map(
    tasks.flatMap(({ id }, index) =>
      entries[index]?.map.entries.some(({ key }) => normalizeKey(key) === 'subtasks')
        ? [[id, id] as const]
        : [],
    ),
  );
  const byName = groupBy(names, ({ name }) => name);
  const resolve = (reference: string): string | undefined => {
    const [only, ...others] = byName.get(normalizeText(reference)) ?? [];
    return ids.has(reference) ? reference : others.length === 0 ? only?.id : undefined;
  };
  for (const task of tasks) {
    const references = task.dependsOn.flatMap((one) =>
      resolve(one) ? one : one.split(/[,;]/).map((part) => part.trim()),
    );
    const named = references.filter((one) => resolve(one) || !/^(?:none|n\/a|-|)$/i.test(one));
    // An entry under "subtasks" is a step of its task, so a dependency on "1.2" is a dependency on task 1.
    const owningTask = (one: string): string | undefined => withSteps.get(one.replace(/\.\d+$/, ''));
    task.dependsOn = [...new Set(named.map((one) => resolve(one) ?? owningTask(one) ?? one))];
    task.parentId &&= resolve(task.parentId) ?? task.parentId;
  }
}

const RALPHDEX_NAMES = ['dependsOn', 'acceptance', 'constraints', 'context', 'mode'] as const;

/** Infers parents from ids, and warns about keys that Ralphdex accepts only as aliases. */
function applyRalphdexRules(tasks: readonly Task[], entries: readonly FieldReader[]): Problem[] {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  for (const task of tasks) {
    task.parentId ??= impliedParent(task.id, byId);
    // A new task under a finished parent is treated as having no parent.
    if (!isSettled(task) && !task.started && byId.get(task.parentId ?? '')?.status === 'done')
      task.parentId = null;
  }
  return entries.flatMap(({ map, lineAt }) =>
    map.entries.flatMap(({ key, start }) => {
      const field = RALPHDEX_NAMES.find((name) =>
        (ALIASES[name] as readonly string[]).includes(normalizeKey(key)),
      );
      if (!field || key === field) return [];
      const shadowed = map.entries.some((entry) => entry.key === field);
      return warningAt(
        lineAt(start),
        shadowed ? `"${key}" is ignored in favour of "${field}"` : `"${key}" is read as "${field}"`,
      );
    }),
  );
}
