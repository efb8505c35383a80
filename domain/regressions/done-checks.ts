import type { Task } from '../plan/task.ts';

/** The own check of a done task, and the commit that landed the task. */
export interface DoneCheck<Landing> {
  task: Task;
  command: string;
  landing: Landing;
}

/**
 * Each distinct own check of the done tasks that ralph landed, oldest landing first. `landings` is newest first.
 * If several tasks share a command, the task that landed last stands for them, since the command passed then.
 */
export function doneChecks<Landing extends { taskIds: readonly string[] }>(
  tasks: ReadonlyMap<string, Task>,
  landings: readonly Landing[],
): DoneCheck<Landing>[] {
  const byCommand = new Map<string, DoneCheck<Landing>>();
  for (const landing of landings) {
    for (const task of landing.taskIds.flatMap((id) => tasks.get(id) ?? [])) {
      if (task.status === 'done' && task.verify !== null && !byCommand.has(task.verify))
        byCommand.set(task.verify, { task, command: task.verify, landing });
    }
  }
  return [...byCommand.values()].reverse();
}
