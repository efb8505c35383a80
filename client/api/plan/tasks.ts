// Lists a plan's tasks, each with its status in the run. edit.ts changes them.

import { groupBy } from '../../../domain/collections.ts';
import { currentStage, waitsFor } from '../../../domain/plan/graph.ts';
import { isSettled, type Task } from '../../../domain/plan/task.ts';
import { summarise, type TaskView, taskViews } from '../../../domain/reporting/status.ts';
import { withNoActiveAgents } from '../../../domain/run/state.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import { requireValid } from '../../../workspace/plan/read.ts';
import { repositoryRoot } from '../../../workspace/store/checkout.ts';
import { resumableRuns } from '../../../workspace/store/earlier-runs.ts';
import { openCheckout } from '../context.ts';
import { withEarlierProofs } from '../status/earlier-proofs.ts';
import { statusOfLastRun } from '../status/index.ts';
import type { OpenedPlan, PlanChoice } from './current-plan.ts';
import { openWorkingPlan } from './current-plan.ts';
import type { Project } from './project.ts';

/** A task's fields from the plan, combined with its status in the run. */
export type TaskDetail = Omit<Task, 'status'> &
  TaskView & { waitsFor: string[]; waitsForStage: number | null };

/** The dependencies and the parent of each task. */
export type TaskEdges = Pick<TaskDetail, 'id' | 'dependsOn' | 'parentId'>[];

/** The tasks of a plan that is not the last run's, as its own last run and git's history describe them. */
async function archivedViews(project: Project): Promise<TaskView[]> {
  const { dir, paths, plan } = project;
  const root = repositoryRoot(dir);
  const runs = root === undefined ? [] : resumableRuns(openCheckout(root));
  const snapshot = runs.find(
    ({ spec }) => spec.options.plan === paths.plan && spec.files.tool?.tag === paths.tool?.tag,
  )?.snapshot;
  const tasks = await withEarlierProofs(summarise(plan.tasks, snapshot?.tasks), project);
  return taskViews(tasks, snapshot ? withNoActiveAgents(snapshot.state) : null);
}

export async function detailsOf({ project, checkout }: OpenedPlan): Promise<TaskDetail[]> {
  const { tasks, graph } = requireValid(project.plan, project.name);
  const fromRun = (checkout && (await statusOfLastRun(checkout))?.tasks) ?? (await archivedViews(project));
  const inRun = new Map(fromRun.map((view) => [view.id, view]));
  const views = taskViews(summarise(tasks), null).map((view) => {
    const known = inRun.get(view.id);
    // The plan file may have an edit that the run has not read yet, and the run may have landed work that has
    // not been delivered to the file.
    return known &&
      (view.status === 'todo'
        ? (known.status !== 'skipped' && known.status !== 'blocked') || known.attempts > 0
        : known.status === view.status)
      ? known
      : view;
  });
  const finished = new Set(views.filter(({ status }) => status === 'done').map(({ id }) => id));
  const stage = currentStage({ ...graph, tasks: tasks.filter(({ id }) => !finished.has(id)) });
  return tasks.map((task, index) => {
    const open = !isSettled(task) && !finished.has(task.id);
    return {
      ...task,
      ...(views[index] as TaskView),
      waitsFor: open ? waitsFor(graph, task).filter((id) => !finished.has(id)) : [],
      waitsForStage: open && (task.stage ?? 0) > stage ? stage : null,
    };
  });
}

export async function listTasks(choice: PlanChoice): Promise<TaskDetail[]> {
  return detailsOf(await openWorkingPlan(choice));
}

/** A task by its id or title, with the ids of the tasks that wait for it. */
export async function findTask(
  choice: PlanChoice,
  name: string,
): Promise<{ task: TaskDetail; blocks: string[] }> {
  const tasks = await listTasks(choice);
  const task = pickTask(tasks, name);
  return { task, blocks: tasks.filter((other) => other.waitsFor.includes(task.id)).map(({ id }) => id) };
}

export interface PlanPlace {
  /** The plan's file. Null if the plan is a pipeline's draft, or is on a run's branch instead of in the checkout. */
  file: string | null;
  /** The `--branch` of an unfinished run of the plan, which has the work so far. */
  branch: string | null;
}

export async function listPlan(choice: PlanChoice): Promise<PlanPlace & { tasks: TaskDetail[] }> {
  const opened = await openWorkingPlan(choice);
  const { project, checkout, commit } = opened;
  const isUnfinished = checkout?.snapshot.read()?.state.stopReason?.reason !== 'done';
  return {
    file: commit ? null : project.paths.plan,
    branch: (isUnfinished && checkout?.spec.read()?.options.branch) || null,
    tasks: await detailsOf(opened),
  };
}

/** Orders tasks so that each is followed by its subtasks, and gives each its depth in that tree. */
export function asTree(tasks: readonly TaskDetail[]): { task: TaskDetail; depth: number }[] {
  const children = groupBy(tasks, ({ parentId }) => parentId ?? '');
  // An explicit stack, because a plan can nest more deeply than recursion allows.
  const pending = (children.get('') ?? []).map((task) => ({ task, depth: 0 })).reverse();
  const rows: typeof pending = [];
  for (let next = pending.pop(); next; next = pending.pop()) {
    rows.push(next);
    for (const task of children.get(next.task.id)?.toReversed() ?? [])
      pending.push({ task, depth: next.depth + 1 });
  }
  return rows;
}
