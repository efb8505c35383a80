import { isSettled, type Problem, type Task, warningAt } from '../../../domain/plan/task.ts';
import { block, blockDeferredPrerequisites, inheritDependencies } from '../tracker-tasks.ts';
import type { Issue } from './issues.ts';

/** The kinds of dependency that keep an issue out of `bd ready`. The other kinds only link issues. */
const BLOCKING = ['blocks', 'waits-for', 'conditional-blocks'];

/** Gives each task the parent and the dependencies that decide when `bd ready` offers its issue. */
export function linkTasks(
  tasks: ReadonlyMap<Issue, Task>,
  issues: readonly Issue[],
  deferred: Set<Task>,
): Problem[] {
  const byId = new Map([...tasks.values()].map((task) => [task.id, task]));
  const issuesById = new Map(issues.map((issue) => [issue.id, issue]));
  const problems: Problem[] = [];
  const blockers = new Map<Task, string>();
  for (const [issue, task] of tasks) {
    for (const { depends_on_id: id, type } of issue.dependencies ?? []) {
      if (type === 'parent-child' && byId.has(id)) task.parentId ??= id;
      if (!BLOCKING.includes(type || 'blocks')) continue;
      if (byId.has(id)) task.dependsOn.push(id);
      if (isSettled(task)) continue;
      const other = issuesById.get(id);
      const isOpen = other
        ? !['closed', 'tombstone'].includes(other.status ?? '')
        : id.startsWith('external:');
      if (type === 'conditional-blocks') blockers.set(task, `It is meant to run only if ${id} fails.`);
      else if (!byId.has(id) && isOpen) blockers.set(task, `It waits for ${id}, which ralph does not run.`);
      else if (!other)
        problems.push(
          warningAt(
            task,
            `${task.id} depends on ${id || 'an issue with no id'}, which is not in this file, so it does not wait`,
          ),
        );
    }
  }

  for (const [task, above] of inheritDependencies([...tasks.values()])) {
    const blocker = [task, ...above].map((one) => blockers.get(one)).find(Boolean);
    if (!isSettled(task) && above.some((one) => deferred.has(one))) {
      Object.assign(task, { status: 'skipped', started: false });
      deferred.add(task);
    } else if (blocker) block(task, blocker);
  }
  blockDeferredPrerequisites([...tasks.values()], deferred);
  return problems;
}
