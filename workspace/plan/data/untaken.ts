import { errorAt, type Problem, warningAt } from '../../../domain/plan/task.ts';
import { plural } from '../../../domain/text.ts';
import { normalizeKey, parseStatusWord } from '../fields/status-words.ts';
import type { FieldReader } from './fields.ts';
import type { DataNode, ListNode, MapNode } from './node.ts';

export const LIST_NAMES = ['tasks', 'userstories', 'stories', 'features', 'todos', 'backlog', 'items'];
/** The keys under which a task lists its own steps and criteria, which may have statuses too. */
const PARTS_OF_A_TASK = /^(?:subtasks|steps|checklist|depend|blockedby)|acceptance|criteria|tests?$/;

/** Reports each list that has open entries like tasks, but is not among the lists whose entries ralph runs. */
export function reportUntakenLists(
  root: DataNode,
  taken: ReadonlySet<ListNode>,
  read: (map: MapNode) => FieldReader,
  lineAt: (offset: number) => number,
): Problem[] {
  const problems: Problem[] = [];
  const seen = new Set<unknown>();
  const visit = (node: DataNode, inTask: boolean): void => {
    // YAML aliases share their nodes, so each node is visited only once.
    const children = node.kind === 'list' ? node.items : node.kind === 'map' ? node.entries : undefined;
    if (!children || seen.has(children)) return;
    seen.add(children);
    if (node.kind === 'list') for (const item of node.items) visit(item, inTask || taken.has(node));
    if (node.kind !== 'map') return;
    const takenKey = node.entries.find(({ value }) => value.kind === 'list' && taken.has(value))?.key;
    for (const { key, start, value } of node.entries) {
      const name = normalizeKey(key);
      if (inTask && PARTS_OF_A_TASK.test(name)) continue;
      const isUntaken = value.kind === 'list' && !taken.has(value) && !seen.has(value.items);
      const open = isUntaken
        ? value.items.filter((item) => isOpenEntry(item, LIST_NAMES.includes(name), inTask, read)).length
        : 0;
      if (open === 0) {
        visit(value, inTask);
        continue;
      }
      const line = lineAt(start);
      const count = plural(open, 'open item');
      if (key === takenKey) problems.push(errorAt(line, `there are two lists named "${key}"; join them`));
      else if (inTask)
        problems.push(warningAt(line, `"${key}" has ${count}, read as part of one task and not as tasks`));
      else
        problems.push(
          warningAt(line, `"${key}" has ${count} that ralph does not run; move any tasks to the plan's list`),
        );
    }
  };
  visit(root, false);
  return problems;
}

/** Whether an entry looks like an open task: it has a title, and an open status or a list's name like "tasks". */
export function isOpenEntry(
  item: DataNode,
  inNamedList: boolean,
  inTask: boolean,
  read: (map: MapNode) => FieldReader,
): boolean {
  if (item.kind !== 'map') return inNamedList && !inTask;
  const fields = read(item);
  // A phase or an epic that groups a list of tasks is not itself a task.
  const groups = item.entries.some(
    ({ key, value }) => value.kind === 'list' && LIST_NAMES.includes(normalizeKey(key)),
  );
  if (groups || !(fields.entry('title') ?? fields.entry('description'))) return false;
  const [status, done] = [parseStatusWord(fields.text('status')), fields.flag('done')];
  if (status === 'done' || status === 'skipped' || done) return false;
  // Sample data, such as invoices, may have a description and a status too.
  return (
    inNamedList || done === false || (status !== undefined && !!(fields.entry('title') ?? fields.entry('id')))
  );
}
