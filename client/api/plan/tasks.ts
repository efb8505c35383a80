import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import type { DraftTask } from '../../../domain/plan/draft.ts';
import { completionMarks, currentStage, waitsFor } from '../../../domain/plan/graph.ts';
import { isSettled, type PlanEdit, type Task, whereIs } from '../../../domain/plan/task.ts';
import type { Subtask } from '../../../domain/recovery/playbook.ts';
import { summarise, type TaskView, taskViews } from '../../../domain/reporting/status.ts';
import { withNoActiveAgents } from '../../../domain/run/state.ts';
import { oneLine, shellQuote } from '../../../domain/text.ts';
import { addDraft, addTaskToPlan, splitTask } from '../../../workspace/plan/edit.ts';
import { writeFiles } from '../../../workspace/plan/files/documents.ts';
import { changedFiles } from '../../../workspace/plan/files/folder.ts';
import { NoPlanError } from '../../../workspace/plan/files/locate.ts';
import type { Documents, NewTask } from '../../../workspace/plan/format.ts';
import { UnsupportedEditError } from '../../../workspace/plan/format.ts';
import { groupBy, pickTask } from '../../../workspace/plan/identity.ts';
import { type Plan, readPlan, requireRecorded, requireValid } from '../../../workspace/plan/read.ts';
import { replacingExample } from '../../../workspace/plan/starter.ts';
import { type Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { resumableRuns } from '../../../workspace/store/earlier-runs.ts';
import { openCheckout } from '../context.ts';
import { type BranchPlan, pipelinePlanIn } from '../pipeline/branch-plan.ts';
import { withEarlierProofs } from '../status/earlier-proofs.ts';
import { lastRun, statusOfLastRun } from '../status/index.ts';
import { newerPlan } from './newer-plan.ts';
import { openProject, openSettings, type Project } from './project.ts';
import { committedChecks } from './validate.ts';

export interface PlanChoice {
  cwd: string;
  /** The plan file. The default is the plan of the checkout's last run, or else the plan that ralph finds. */
  plan?: string;
}

/** A task's fields from the plan, combined with its status in the run. */
export type TaskDetail = Omit<Task, 'status'> &
  TaskView & { waitsFor: string[]; waitsForStage: number | null };

/** The dependencies and the parent of each task. */
export type TaskEdges = Pick<TaskDetail, 'id' | 'dependsOn' | 'parentId'>[];

interface OpenedPlan extends Partial<Pick<BranchPlan, 'commit'>> {
  project: Project;
  /** Set only if the checkout's last run used this plan. */
  checkout: Checkout | undefined;
}

/** The file of the plan that commands act on by default. Undefined if ralph has to look for a plan. */
async function currentPlanFile(checkout: Checkout, cwd: string): Promise<string | undefined> {
  const spec = checkout.spec.read();
  if (!spec) return undefined;
  const last = spec.options.plan ?? resolve(checkout.root, spec.files.plan.path);
  const isDone = checkout.snapshot.read()?.state.stopReason?.reason === 'done';
  // In a monorepo, a finished run says nothing about the plan of another package.
  if (isDone && openSettings({ cwd }).dir !== join(checkout.root, spec.project)) return undefined;
  return (await newerPlan(checkout)) ?? (existsSync(last) ? last : undefined);
}

export async function openCurrentPlan({ cwd, plan }: PlanChoice): Promise<OpenedPlan> {
  const root = repositoryRoot(cwd);
  const checkout = root === undefined ? undefined : openCheckout(root);
  const spec = checkout?.spec.read();
  const last = spec && checkout && (spec.options.plan ?? resolve(checkout.root, spec.files.plan.path));
  const file = plan ?? (checkout && (await currentPlanFile(checkout, cwd)));
  const project = await openProject({ cwd, plan: file }).catch((error) => {
    if (file === undefined && last && existsSync(last)) return openProject({ cwd, plan: last });
    throw error;
  });
  const isLast = project.paths.plan === last && project.paths.tool?.tag === spec?.files.tool?.tag;
  return { project, checkout: isLast ? checkout : undefined };
}

/** Like `openCurrentPlan`, but also finds the plan of a pipeline or a team's run: a draft, or a plan on a branch. */
export async function openWorkingPlan(choice: PlanChoice): Promise<OpenedPlan> {
  const ofPipeline = await pipelinePlanIn(choice);
  if (ofPipeline) return ofPipeline;
  if (choice.plan === undefined) requireNotDrafting(choice.cwd);
  return openCurrentPlan(choice);
}

/** While a planner writes the current plan, an older plan in the checkout must not stand in for it. */
function requireNotDrafting(cwd: string): void {
  const { spec, snapshot } = (repositoryRoot(cwd) && lastRun(openCheckout(cwd))) || {};
  const { job, plan } = spec?.options ?? {};
  if (job && plan === undefined && snapshot?.state.stopReason === null)
    throw new NoPlanError(
      `The pipeline "${job.title}" has no plan yet.`,
      'Wait for it with `ralph attach`, or name another plan with --plan.',
    );
}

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

async function detailsOf({ project, checkout }: OpenedPlan): Promise<TaskDetail[]> {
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

/** The plan's name, as shown in messages. */
export async function planName(choice: PlanChoice): Promise<string> {
  return (await openWorkingPlan(choice)).project.name;
}

export interface PlanPlace {
  /** The plan's file. Null if the plan is a pipeline's draft, or is on a run's branch instead of in the checkout. */
  file: string | null;
  /** The `--branch` of an unfinished run of the plan, which has the work so far. */
  branch: string | null;
}

/** The plan's tasks, and where the plan is. */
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

export async function addTask(choice: PlanChoice, asked: NewTask): Promise<Task> {
  const opened = await openWorkingPlan(choice);
  const { plan, name } = opened.project;
  // A plan with no tasks is invalid, but adding its first task is allowed.
  if (plan.tasks.length > 0 || plan.add(asked) === plan.documents) requireValid(plan, name);
  const title = oneLine(asked.title, 300);
  if (title === '')
    throw new UserError('A task needs a title.', 'Give one: ralph task add "Add a login form".');
  const dependsOn = asked.dependsOn?.map((other) => pickTask(plan.tasks, other).id);

  const reread = rereader(opened.project);
  const grown = await replacingExample(plan, reread, async (base) => {
    const after = await addTaskToPlan(base, { ...asked, title, dependsOn }, reread);
    return { plan: after.plan, added: [after.task] };
  }).catch(rethrowUnsupportedEdit(`Cannot add that task to ${name}`));
  const task = grown.added[0] as Task;
  const { id, notes, verify } = asked;
  await save(opened, grown.plan.documents, [
    { taskId: task.id, add: { title, id, notes, verify, dependsOn } },
  ]);
  return task;
}

const rethrowUnsupportedEdit =
  (what: string) =>
  (error: unknown): never => {
    throw error instanceof UnsupportedEditError
      ? new UserError(`${what}: ${error.message}.`, 'Change it, or make the edit in an editor.')
      : error;
  };

/** Adds subtasks to a task and returns them. */
export async function addSubtasks(
  choice: PlanChoice,
  name: string,
  parts: readonly Subtask[],
): Promise<Task[]> {
  const opened = await openWorkingPlan(choice);
  const { project } = opened;
  const { id, status } = pickTask(await detailsOf(opened), name);
  if (status === 'done' || status === 'skipped' || status === 'running')
    throw new UserError(
      `${id} is ${status}.`,
      status === 'running' ? 'Wait for its attempt to end.' : 'Split a task that is open.',
    );
  const parent = project.plan.graph.byId.get(id) as Task;
  // Without a project check, the subtasks inherit the parent's check, so that some check runs on their work.
  const unproved =
    !opened.checkout?.spec.read()?.projectCheck &&
    !(await committedChecks(project)).some(({ kind }) => kind === 'test');
  const asked = parts.map(({ title, notes }) => ({
    title: oneLine(title, 300),
    ...(notes && { notes }),
    ...(unproved && parent.verify && { verify: parent.verify }),
  }));
  const after = await splitTask(project.plan, parent, asked, rereader(project)).catch(
    rethrowUnsupportedEdit(`Cannot split ${id}`),
  );
  const reopened = status === 'blocked' ? [{ taskId: id, status: 'todo' } as const] : [];
  await save(opened, after.mark(reopened), [{ taskId: id, parts: [...parts] }, ...reopened]);
  return after.tasks.filter((task) => !project.plan.graph.byId.has(task.id));
}

/**
 * Stops the agent that is working on a task, or clears the task's in-progress mark. `from` says which
 * happened.
 */
export async function releaseTask(
  choice: PlanChoice,
  name: string,
): Promise<{ id: string; from: 'agent' | 'mark' | null }> {
  const opened = await openWorkingPlan(choice);
  const { id, status, started } = pickTask(await detailsOf(opened), name);
  if (status === 'running' && opened.checkout) {
    await (await import('../run/control.ts')).sendCommands(opened.checkout, () => {}, [
      { kind: 'release', taskId: id },
    ]);
    return { id, from: 'agent' };
  }
  if (!started) return { id, from: null };
  const marks = [{ taskId: id, status: 'todo' } as const];
  await save(opened, opened.project.plan.mark(marks), marks);
  return { id, from: 'mark' };
}

export async function skipTask(choice: PlanChoice, name: string): Promise<TaskDetail> {
  const opened = await openWorkingPlan(choice);
  const task = pickTask(await detailsOf(opened), name);
  if (task.status === 'done')
    throw new UserError(
      `${task.id} is done already.`,
      `To have it built again, run \`ralph redo ${shellQuote(task.id)}\`.`,
    );
  const { plan } = opened.project;
  const withParts = new Set([task.id]);
  for (const id of withParts) for (const part of plan.graph.parts.get(id) ?? []) withParts.add(part);
  const open = plan.tasks.filter((one) => withParts.has(one.id) && !isSettled(one));
  const marks = open.map(({ id }) => ({ taskId: id, status: 'skipped' as const }));
  const after = await rereader(opened.project)(plan.mark(marks));
  requireRecorded(plan, after, marks, opened.project.name);
  await save(opened, after.documents, marks);
  return task;
}

/** Marks an open task that is meant for a person as done. Returns undefined for any other task. */
export async function finishManualTask(choice: PlanChoice, name: string): Promise<TaskDetail | undefined> {
  const opened = await openWorkingPlan(choice);
  const { plan } = opened.project;
  if (!plan.tasks.some(({ needsPerson }) => needsPerson)) return undefined;
  const task = pickTask(await detailsOf(opened), name);
  if (!task.needsPerson || isSettled(pickTask(plan.tasks, task.id))) return undefined;
  if (task.needsPerson === 'placeholder')
    throw new UserError(
      `${task.id} is a placeholder, so there is nothing to finish.`,
      `Write the task ${whereIs(task)} of the plan, or leave it out with \`ralph task skip\`.`,
    );
  const marks = completionMarks(plan.graph, [task.id]);
  const after = await rereader(opened.project)(plan.mark(marks));
  requireRecorded(plan, after, marks, opened.project.name);
  await save(opened, after.documents, marks);
  return { ...task, status: 'done' };
}

function rereader({ paths }: Project): (documents: Documents) => Promise<Plan> {
  return (documents) => readPlan(documents, { name: paths.plan, ownLog: paths.ownLog, tool: paths.tool });
}

/**
 * Writes the plan, with the same effect as saving it in an editor: a busy run reads the edit before its next
 * task, and an idle run is woken.
 */
async function save(
  { project: { plan, paths, root }, checkout, commit }: OpenedPlan,
  documents: Documents,
  edits: readonly PlanEdit[],
): Promise<void> {
  if (commit) await commit(documents, edits);
  else {
    writeFiles(root, changedFiles(paths.plan, documents.plan, plan.documents.plan));
    if (documents.progress)
      writeFiles(root, changedFiles(paths.progress, documents.progress, plan.documents.progress));
  }
  if (checkout) await (await import('../run/control.ts')).wake(checkout);
}

/** Adds a draft's tasks to the current version of the plan. */
export async function seedTasks(choice: PlanChoice, tasks: readonly DraftTask[]): Promise<Task[]> {
  const opened = await openWorkingPlan(choice);
  const { plan, name } = opened.project;
  const reread = rereader(opened.project);
  const grown = await replacingExample(requireValid(plan, name), reread, (base) => {
    // The planner may have made a task depend on the example.
    const isKept = (id: string): boolean =>
      !plan.graph.byId.has(id) || base.graph.byId.has(id) || tasks.some((task) => task.id === id);
    const drafted = tasks.map((task) => ({ ...task, dependsOn: task.dependsOn.filter(isKept) }));
    return addDraft(base, drafted, reread);
  }).catch(rethrowUnsupportedEdit(`Cannot add those tasks to ${name}`));
  const edits = grown.added.map(({ id, title, description, verify, dependsOn }) => ({
    taskId: id,
    add: { title, notes: description, verify: verify ?? undefined, dependsOn },
  }));
  await save(opened, grown.plan.documents, edits);
  return grown.added;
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
