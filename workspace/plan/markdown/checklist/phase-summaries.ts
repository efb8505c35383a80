import { groupBy } from '../../../../domain/collections.ts';
import type { Task } from '../../../../domain/plan/task.ts';
import { phaseKey, readPhaseName } from '../phases/names.ts';
import { readLabel } from '../phases/stages.ts';
import { headingPath } from '../syntax/outline.ts';
import type { ChecklistItem } from './items.ts';

/**
 * A roadmap may list its phases as checkboxes, and give each phase's work under a heading. Such a checkbox is
 * not more work, so it becomes the parent of that work. Returns each of these parents with its subtasks.
 */
export function linkPhaseSummaries(items: readonly ChecklistItem[]): Map<Task, Task[]> {
  const placed = items.map(({ box, task }) => {
    const heading = headingPath(box.line.heading).find(({ text }) => readPhaseName(text));
    return { task, heading, key: phaseKey(heading?.text ?? '') };
  });
  const byPhase = groupBy(placed, ({ key }) => key);
  const summaries = new Map<Task, Task[]>();
  for (const { task } of byPhase.get('') ?? []) {
    const key = readLabel(task.title) && phaseKey(task.title);
    const work = (key && byPhase.get(key)) || [];
    const parts = work.map((one) => one.task).filter(({ parentId }) => parentId === null);
    if (parts.length === 0 || new Set(work.map(({ heading }) => heading)).size > 1) continue;
    for (const part of parts) part.parentId = task.id;
    summaries.set(task, parts);
  }
  return summaries;
}
