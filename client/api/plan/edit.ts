// Edits the plan: adds, splits, skips and releases tasks.
import { UserError } from '../../../domain/errors.ts';
import type { DraftTask } from '../../../domain/plan/draft.ts';
import { completionMarks } from '../../../domain/plan/graph.ts';
import { isSettled, type PlanEdit, type Task, whereIs } from '../../../domain/plan/task.ts';
import type { Subtask } from '../../../domain/recovery/playbook.ts';
import { oneLine, shellQuote } from '../../../domain/text.ts';
import { addDraft, addTaskToPlan, splitTask } from '../../../workspace/plan/edit.ts';
import { writeFiles } from '../../../workspace/plan/files/documents.ts';
import { changedFiles } from '../../../workspace/plan/files/folder.ts';
import type { Documents, NewTask } from '../../../workspace/plan/format.ts';
import { UnsupportedEditError } from '../../../workspace/plan/format.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import { type Plan, readPlan, requireRecorded, requireValid } from '../../../workspace/plan/read.ts';
import { replacingExample } from '../../../workspace/plan/starter.ts';
import type { OpenedPlan, PlanChoice } from './current-plan.ts';
import { openWorkingPlan } from './current-plan.ts';
import type { Project } from './project.ts';
import type { TaskDetail } from './tasks.ts';
import { detailsOf } from './tasks.ts';
import { committedChecks } from './validate.ts';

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
