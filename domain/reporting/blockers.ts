import { buildGraph, currentStage, waitsFor } from '../plan/graph.ts';
import { newTask } from '../plan/task.ts';
import type { TaskView } from './status.ts';

/** What an open task waits for: other tasks or, if there are none, the end of an earlier stage. */
export interface Blockers {
  taskIds: string[];
  stage: number | null;
}

/** The tasks that cannot start yet, by id. */
export function blockersOf(
  views: readonly Pick<TaskView, 'id' | 'status' | 'edges'>[],
): Map<string, Blockers> {
  const graph = buildGraph(
    views.map(({ id, status, edges }) => {
      const inPlan = status === 'running' || status === 'dead_letter' ? 'blocked' : status;
      return newTask({ id, title: id, line: 1, status: inPlan, ...edges });
    }),
  );
  const current = currentStage(graph);
  const blockers = new Map<string, Blockers>();
  for (const task of graph.tasks.filter(({ status }) => status === 'todo')) {
    const taskIds = waitsFor(graph, task);
    const stage = taskIds.length === 0 && (task.stage ?? 0) > current ? current : null;
    if (taskIds.length > 0 || stage !== null) blockers.set(task.id, { taskIds, stage });
  }
  return blockers;
}
