import { isSettled, type PlanStatus, type StatusChange, type Task } from '../../domain/plan/task.ts';
import type { Documents } from './format.ts';
import type { Plan } from './read.ts';
import { appendLines } from './text-edits.ts';

export interface MergeVersions<Version> {
  /** The version that the user started editing from. */
  base: Version | null;
  /** The run's current version. */
  ours: Version | null;
  /** The user's current version. */
  theirs: Version;
}

/**
 * Takes the user's version of each document that they edited, and the run's version of the rest.
 * `statusCorrections` fixes the statuses afterwards.
 */
export function mergeTexts({ base, ours, theirs }: MergeVersions<Documents>): Documents {
  if (!ours) return theirs;
  const edited = (name: keyof Documents): boolean => theirs[name] !== null && theirs[name] !== base?.[name];
  return {
    plan: edited('plan') ? theirs.plan : ours.plan,
    objective: edited('objective') ? theirs.objective : ours.objective,
    progress: edited('progress')
      ? mergeLogs(base?.progress ?? '', ours.progress ?? '', theirs.progress ?? '')
      : ours.progress,
  };
}

/** Returns the user's log followed by the lines that only the run has added. */
function mergeLogs(base: string, ours: string, theirs: string): string {
  const lines = (text: string): string[] => text.split(/\r?\n/);
  const known = new Set([...lines(base), ...lines(theirs)]);
  return appendLines(
    theirs,
    lines(ours).filter((line) => line !== '' && !known.has(line)),
  );
}

/** When a run reads an edit: as it starts, after it has waited for a person, or while it works. */
export type EditTime = 'start' | 'waiting' | 'working';

/**
 * Returns the status changes that restore the run's statuses in a plan that the user edited. During a run
 * only a check decides what is done, so an edit cannot mark a task done. While the run works, an edit cannot
 * reopen a task either, because it may come from an editor that has not seen the task land.
 */
export function statusCorrections(
  { base, ours, theirs }: MergeVersions<Plan>,
  time: EditTime,
): StatusChange[] {
  if (!ours) return [];
  const duringRun = time !== 'start';
  // The user may have reused an id for different work, which must not inherit the old task's status.
  const counterpart = (task: Task, plan: Plan): Task | undefined => {
    const other = plan.graph.byId.get(task.id);
    const sameText = task.description !== '' && other?.description === task.description;
    return other?.title === task.title || sameText ? other : undefined;
  };
  // A finished task that was renamed looks like one removed task and one new task, so allow that many new
  // done tasks.
  let renamed = ours.tasks.filter((task) => task.status === 'done' && !counterpart(task, theirs)).length;

  const correctStatus = (task: Task): PlanStatus => {
    const { id, status } = task;
    const known = counterpart(task, ours);
    if (!known) return duringRun && status === 'done' && renamed-- <= 0 ? 'todo' : status;
    // No check can decide that a person's task is done, so the person's own mark counts.
    if (known.needsPerson === 'manual' && status === 'done') return status;
    if ((duringRun && status === 'done') || (time === 'working' && known.status === 'done'))
      return known.status;
    const untouched = status === (base?.graph.byId.get(id)?.status ?? 'todo');
    return untouched && (isSettled(known) || known.status === 'todo') ? known.status : status;
  };
  return theirs.tasks.flatMap((task) => {
    const status = correctStatus(task);
    return status === task.status ? [] : { taskId: task.id, status };
  });
}

/** Removes the times that are written with a status in beads' issues, so that two versions can be compared. */
export function withoutStatusTimes(plan: string): string {
  return plan.replace(/,"(?:updated|closed)_at": ?"[^"]*"/g, '');
}
