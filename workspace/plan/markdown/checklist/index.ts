import { groupBy } from '../../../../domain/collections.ts';
import { errorAt, type Problem } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import type { Documents, ParsedPlan } from '../../format.ts';
import { assignTitleIds, impliedParent, normalizeText } from '../../identity.ts';
import { editPlan, lineEnding } from '../../text-edits.ts';
import { assignStages } from '../phases/stages.ts';
import type { Reading } from '../reading.ts';
import { type Checkbox, usualTick } from '../syntax/checkboxes.ts';
import { referenceKey, resolveByNumber } from '../syntax/fields.ts';
import { headingPath, type Outline, toPromptText } from '../syntax/outline.ts';
import { ChecklistWriter } from './edits.ts';
import { type ChecklistItem, findItems, isFinishedSection } from './items.ts';
import { linkPhaseSummaries } from './phase-summaries.ts';

/** Reads a plan whose tasks are checkboxes: a fix plan, a checkbox PRD, or spec-kit's or Kiro's tasks.md. */
export function readChecklist(
  documents: Documents,
  outline: Outline,
  boxes: readonly Checkbox[],
): Reading | undefined {
  const items = findItems(outline, boxes);
  if (items.length === 0) return undefined;
  const tasks = items.map(({ task }) => task);
  const mostly = (pattern: RegExp): boolean =>
    items.filter(({ task }) => pattern.test(task.id)).length > items.length / 2;
  const format = mostly(/^T\d{3}/)
    ? 'spec-kit'
    : mostly(/^\d[\d.]*$/) && items.some(({ task }) => /^\d+$/.test(task.id))
      ? 'kiro'
      : 'checklist';
  const hasIds = format !== 'checklist' || mostly(/^T\d+$/);

  const problems = resolveDuplicates(items);
  assignTitleIds(tasks);
  applyAliases(items);
  linkParents(items);
  resolveByNumber(tasks);

  const inTask = new Set(items.flatMap(({ box }) => outline.lines.slice(box.line.index, box.end)));
  const grouped = assignParallelGroups(items);
  if (!grouped) {
    const summaries = linkPhaseSummaries(items);
    const work = tasks.filter((task) => !summaries.has(task));
    problems.push(...assignStages(outline, work, { inTask, specKit: format === 'spec-kit' }));
    for (const [summary, parts] of summaries)
      summary.stage = parts.reduce((most, { stage }) => Math.max(most, stage ?? 0), 0) || null;
  }
  const byId = new Map(items.map((item) => [item.task.id, item]));
  const writer = new ChecklistWriter(outline, items, usualTick(boxes), lineEnding(documents.plan));
  const plan: ParsedPlan = {
    format,
    tasks,
    problems,
    context: toPromptText(outline.lines.filter((line) => !inTask.has(line))),
    statusInLog: false,
    howToMarkDone: 'tick its box',
    mark(marks) {
      const wanted = new Map(
        marks.flatMap(({ taskId, status }) =>
          (byId.get(taskId)?.duplicates ?? []).map((item) => [item, status] as const),
        ),
      );
      return editPlan(
        documents,
        [...wanted].flatMap(([item, status]) => writer.status(item, status)),
      );
    },
    clarify: (taskId, text) =>
      editPlan(documents, [writer.detail(byId.get(taskId) as ChecklistItem, `Clarification: ${text}`)]),
    add: (task) => editPlan(documents, writer.add(task, hasIds)),
  };
  return { plan, source: 'checkboxes', inTask };
}

/**
 * Links items that repeat one task, and clears ids that are not unique. Both occur in practice: agents copy
 * items into a "Completed" section, and numbering may restart under each heading.
 */
function resolveDuplicates(items: readonly ChecklistItem[]): Problem[] {
  const problems: Problem[] = [];
  for (const group of groupBy(items, ({ task }) => normalizeText(`${task.id} ${task.title}`)).values()) {
    if (group.length === 1) continue;
    const anywhere = group.some(({ box, task }) => /\D/.test(task.id) || isFinishedSection(box));
    const place = ({ box }: ChecklistItem): string =>
      anywhere ? '' : `${box.lead?.index} ${box.parent?.line.index}`;
    for (const duplicates of groupBy(group, place).values()) {
      const [first, ...others] = duplicates;
      const differing = others.find(
        ({ task }) => (task.status === 'done') !== (first?.task.status === 'done'),
      );
      if (first && differing) {
        const message = `"${oneLine(first.task.title, 60)}" is also on line ${first.task.line}, and only one of the two is ticked`;
        problems.push(errorAt(differing.task.line, message));
      }
      for (const item of duplicates) item.duplicates = duplicates;
      for (const { task } of others) task.id = '';
    }
  }
  for (const [id, group] of groupBy(items, ({ task }) => task.id)) {
    if (group.length > 1 && /^[\d.]+$/.test(id)) for (const { task } of group) task.id = '';
  }
  return problems;
}

/** Replaces each reference to an alias such as `S1` with the id of its task. */
function applyAliases(items: readonly ChecklistItem[]): void {
  const ids = new Map(
    items.flatMap(({ alias, task }) => (alias ? [[referenceKey(alias), task.id] as const] : [])),
  );
  for (const { task } of items)
    task.dependsOn = task.dependsOn.map((name) => ids.get(referenceKey(name)) ?? name);
}

/**
 * Sets each task's parent. A parent with a description of its own is real work, so its subtasks depend on it.
 */
function linkParents(items: readonly ChecklistItem[]): void {
  const byId = new Map(items.map(({ task }) => [task.id, task]));
  const byBox = new Map(items.map(({ box, task }) => [box, task]));
  for (const { box, task } of items) {
    // An explicit "Part of:" line takes precedence over indentation and numbering.
    if (byId.has(task.parentId ?? '')) continue;
    task.parentId = null;
    const parent =
      (box.parent && byBox.get(box.parent)) ??
      (task.id.includes('.') ? byId.get(impliedParent(task.id, byId) ?? '') : undefined);
    if (!parent) continue;
    task.parentId = parent.id;
    if (
      parent.description
        .split('\n')
        .some((line) => /\p{L}/u.test(line) && !/^\W*_?(?:requirements|verify|size|depends)/i.test(line))
    )
      task.dependsOn.push(parent.id);
    if (parent.status === 'skipped' && task.status === 'todo') task.status = 'skipped';
  }
}

/** Turns ralphy's "Parallel group" headings into stages. Returns whether the plan has any. */
function assignParallelGroups(items: readonly ChecklistItem[]): boolean {
  for (const { box, task } of items) {
    const group = Number(
      headingPath(box.line.heading)
        .map(({ text }) => /parallel[_ ]group:? *(\d+)/i.exec(text)?.[1])
        .findLast(Boolean),
    );
    if (group > 0) Object.assign(task, { stage: group, parallel: true });
  }
  return items.some(({ task }) => task.stage !== null);
}
