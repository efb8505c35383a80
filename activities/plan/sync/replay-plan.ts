import { completionMarks } from '../../../domain/plan/graph.ts';
import type { StatusChange } from '../../../domain/plan/task.ts';
import type { Documents } from '../../../workspace/plan/format.ts';
import { mergeTexts, withoutStatusTimes } from '../../../workspace/plan/merge.ts';
import { errorsOf, type Plan } from '../../../workspace/plan/read.ts';
import { fingerprint } from '../fingerprint.ts';

/** The title line that ralph writes at the top of a new progress log. */
const LOG_TITLE = /^\uFEFF?(?:# Progress|Progress of .*)\r?\n(?:\r?\n)?/;

/** The plan in a commit that is being replayed, in that commit's parent, and in the commit it is replayed onto. */
export interface ReplayedPlans {
  parent: Plan;
  commit: Plan;
  onto: Plan;
}

/** The marks that give the tasks of `plan` the statuses that they have in `target`. */
function marksToward(plan: Plan, target: Plan): StatusChange[] {
  return plan.tasks.flatMap(({ id, status }) => {
    const wanted = target.graph.byId.get(id)?.status ?? status;
    return wanted === status ? [] : { taskId: id, status: wanted };
  });
}

/** Both directions are tried, because marking a task does not always restore the exact earlier text. */
function differOnlyInStatuses(a: Plan, b: Plan): boolean {
  const becomes = (from: Plan, to: Plan): boolean =>
    withoutStatusTimes(from.mark(marksToward(from, to)).plan) === withoutStatusTimes(to.documents.plan);
  return becomes(a, b) || becomes(b, a);
}

/** Whether both plans have this task, and ask for the same work in it. */
function isSameTask(id: string, ...plans: Plan[]): boolean {
  const prints = plans.map(({ graph }) => {
    const task = graph.byId.get(id);
    return task && fingerprint(graph, task);
  });
  return prints.every((print) => print !== undefined && print === prints[0]);
}

/**
 * The plan and progress log after replaying a commit, or null if the plan conflicts in more than its statuses.
 * Git cannot merge these by lines: the statuses of neighbouring tasks conflict, and a union merge of the log
 * would restore the entries of a dropped commit.
 *
 * `taskIds` are the tasks that the commit landed. `mergedByGit` is the plan's text if git could merge it.
 */
export async function replayPlan(
  { parent, commit, onto }: ReplayedPlans,
  taskIds: readonly string[],
  mergedByGit: string | null,
  parse: (documents: Documents) => Promise<Plan>,
): Promise<Documents | null> {
  const changed = marksToward(parent, commit);
  const sameTasks = changed.every(({ taskId }) => isSameTask(taskId, commit, onto));
  let plan = mergedByGit;
  if (sameTasks && (taskIds.length > 0 || differOnlyInStatuses(parent, commit))) plan ??= onto.documents.plan;
  if (differOnlyInStatuses(parent, onto)) plan ??= commit.documents.plan;
  if (plan === null) return null;

  const merged = await parse({ ...onto.documents, plan, progress: replayLog({ parent, commit, onto }) });
  if (errorsOf(merged).length > 0) return null;
  // The commit may also have completed a parent task, which stays open if another of its parts was dropped.
  const ownMarks = taskIds.length > 0 ? completionMarks(onto.graph, taskIds) : changed;
  const wanted = new Map([...marksToward(merged, onto), ...ownMarks].map((mark) => [mark.taskId, mark]));
  const marks = [...wanted.values()].filter(
    ({ taskId, status }) =>
      isSameTask(taskId, merged, onto) && merged.graph.byId.get(taskId)?.status !== status,
  );
  return marks.length > 0 ? merged.mark(marks) : merged.documents;
}

/** The log of `onto`, followed by the lines that the commit added. */
function replayLog({ parent, commit, onto }: ReplayedPlans): string | null {
  const [base, ours] = [parent.documents, commit.documents];
  if (ours.progress === base.progress) return onto.documents.progress;
  // The log is missing if the commit that created it was dropped.
  const progress = onto.documents.progress ?? LOG_TITLE.exec(ours.progress ?? '')?.[0] ?? '';
  return mergeTexts({ base, ours, theirs: { ...onto.documents, progress } }).progress;
}
