import { UserError } from '../../domain/errors.ts';
import type { DraftTask } from '../../domain/plan/draft.ts';
import { reopeningMarks } from '../../domain/plan/graph.ts';
import { type PlanEdit, type Task, whereIs } from '../../domain/plan/task.ts';
import { namesPerson } from './fields/people.ts';
import { type Documents, type NewTask, UnsupportedEditError } from './format.ts';
import { hasTitleId } from './identity.ts';
import { errorsOf, type Plan } from './read.ts';

type ReparsePlan = (documents: Documents) => Promise<Plan>;

/** Adds a task, and confirms that parsing the new text gives the requested task. */
export async function addTaskToPlan(
  plan: Plan,
  requested: NewTask,
  reread: ReparsePlan,
): Promise<{ plan: Plan; task: Task }> {
  const after = await reread(plan.add(requested));
  const [task, ...others] = after.tasks.filter(({ id }) => !plan.graph.byId.has(id));
  const mismatch =
    !task || others.length > 0 || after.tasks.length <= plan.tasks.length
      ? 'it would not be read back as one new task'
      : findMisreading(task, requested);
  const problem = errorsOf(after)[0]?.message ?? mismatch;
  if (problem || !task) throw new UnsupportedEditError(problem);
  return { plan: after, task };
}

function findMisreading(
  task: Task,
  { id, verify, parent, byAgent, dependsOn = [] }: NewTask,
): string | undefined {
  if (task.status !== 'todo' && task.needsPerson !== 'placeholder' && !namesPerson(task.title))
    return `it would be read as ${task.status}`;
  if (id !== undefined && task.id !== id) return `in this format, "${id}" is not read as an id`;
  if (verify !== undefined && task.verify !== verify.trim() && !task.needsPerson)
    return 'in this format, its check would be read as prose';
  if ((parent || byAgent) && verify === undefined && task.verify !== null)
    return 'its text would be read as a check';
  if (parent && task.parentId !== parent.id) return `it would not be read as a part of ${parent.id}`;
  const lost = dependsOn.find((other) => !task.dependsOn.includes(other));
  return lost && `in this format, "${lost}" is not read as a task's id`;
}

/**
 * Adds subtasks to a task, each depending on the previous subtask. The parent keeps its check and waits for
 * them.
 */
export async function splitTask(
  plan: Plan,
  parent: Task,
  parts: readonly Pick<NewTask, 'title' | 'notes' | 'verify'>[],
  reread: ReparsePlan,
): Promise<Plan> {
  let updated = plan;
  let previous: Task | undefined;
  let number = 0;
  for (const part of parts) {
    do number++;
    while (updated.graph.byId.has(`${parent.id}.${number}`) || plan.stepIds?.has(`${parent.id}.${number}`));
    const id = hasTitleId(parent) ? undefined : `${parent.id}.${number}`;
    const dependsOn = previous ? [previous.id] : parent.dependsOn;
    const requested = {
      ...part,
      id,
      parent,
      after: previous ?? parent,
      ...(dependsOn.length > 0 && { dependsOn }),
    };
    ({ plan: updated, task: previous } = await addTaskToPlan(updated, requested, reread));
  }
  return updated;
}

/**
 * Applies an edit and returns the new documents with a commit subject. Returns undefined if nothing would
 * change, for example because the edit was already applied.
 */
export async function applyEdit(
  plan: Plan,
  edit: PlanEdit,
  reread: ReparsePlan,
): Promise<{ documents: Documents; subject: string } | undefined> {
  const task = plan.graph.byId.get(edit.taskId);
  if ('add' in edit) return addRequestedTask(plan, edit, reread);
  if ('reopen' in edit) return task?.status === 'done' ? reopenTask(plan, task, reread) : undefined;
  if (!task || task.status === 'done') return undefined;
  if ('status' in edit) {
    const verb = { skipped: 'Skip', blocked: 'Block', todo: 'Reopen', done: 'Finish' }[edit.status];
    return task.status === edit.status
      ? undefined
      : { documents: plan.mark([edit]), subject: `${verb} ${task.id}` };
  }
  try {
    if ('parts' in edit) {
      if (plan.graph.parts.has(task.id)) return undefined;
      const parts = edit.parts.map(({ title, notes }) => ({ title, ...(notes && { notes }) }));
      return {
        documents: (await splitTask(plan, task, parts, reread)).documents,
        subject: `Split ${task.id}`,
      };
    }
    if (task.description.includes(edit.clarification)) return undefined;
    const after = await reread(plan.clarify(task.id, edit.clarification));
    const now = after.graph.byId.get(task.id);
    const kept = errorsOf(after).length === 0 && after.tasks.length === plan.tasks.length;
    if (!kept || now?.verify !== task.verify || now.status !== task.status)
      throw new UnsupportedEditError('the edit would also change other parts of the plan');
    return { documents: after.documents, subject: `Clarify ${task.id}` };
  } catch (error) {
    throw error instanceof UnsupportedEditError
      ? new UnsupportedEditError(`Cannot change ${task.id} in the plan: ${error.message}.`)
      : error;
  }
}

async function addRequestedTask(
  plan: Plan,
  { taskId, add }: Extract<PlanEdit, { add: unknown }>,
  reread: ReparsePlan,
): Promise<{ documents: Documents; subject: string } | undefined> {
  const existing = plan.graph.byId.get(taskId);
  // The run may have added tasks of its own since, and one of them may have taken the expected id.
  const isAdded =
    existing && plan.tasks.slice(plan.tasks.indexOf(existing)).some(({ title }) => title === add.title);
  if (isAdded) return undefined;
  const added = await addTaskToPlan(plan, add, reread).catch((error) => {
    throw error instanceof UnsupportedEditError
      ? new UnsupportedEditError(`Cannot add "${add.title}" to the plan: ${error.message}.`)
      : error;
  });
  return { documents: added.plan.documents, subject: `Add ${added.task.id}` };
}

async function reopenTask(
  plan: Plan,
  task: Task,
  reread: ReparsePlan,
): Promise<{ documents: Documents; subject: string }> {
  const { id } = task;
  const documents = plan.mark(reopeningMarks(plan.graph, id));
  const after = await reread(documents);
  // A task that stayed done would be found broken again and again, so this error stops the run.
  if (after.graph.byId.get(id)?.status !== 'todo' || errorsOf(after).length > 0)
    throw new UserError(
      `${id} has to be built again, but ralph cannot mark ${id} as open ${whereIs(task)} of the plan.`,
      'Mark it as open yourself, then run `ralph run` again.',
    );
  return { documents, subject: `Reopen ${id}` };
}

/** Adds a draft's tasks in dependency order. The plan's format assigns their ids. */
export async function addDraft(
  plan: Plan,
  tasks: readonly DraftTask[],
  reread: ReparsePlan,
): Promise<{ plan: Plan; added: Task[] }> {
  const ids = new Map<string, string>();
  const added: Task[] = [];
  const draftIds = new Set(tasks.map(({ id }) => id));
  let updated = plan;
  while (added.length < tasks.length) {
    const next = tasks.find(
      ({ id, dependsOn }) =>
        !ids.has(id) && dependsOn.every((other) => ids.has(other) || !draftIds.has(other)),
    );
    if (!next) throw new UnsupportedEditError('its tasks depend on each other');
    const criteria = [...next.acceptance, ...next.quality].join('; ');
    const dependsOn = next.dependsOn.map((other) => ids.get(other) ?? other);
    const requested = {
      title: next.title,
      notes: `${next.description} Done when: ${criteria}`.trim(),
      ...(dependsOn.length > 0 && { dependsOn }),
    };
    // Markdown plans recognise only common command forms as a check. Any other check goes into the task's
    // notes.
    const result = await addTaskToPlan(updated, { ...requested, verify: next.check }, reread).catch(() =>
      addTaskToPlan(
        updated,
        { ...requested, byAgent: true, notes: `${requested.notes}; and this passes: ${next.check}` },
        reread,
      ),
    );
    updated = result.plan;
    ids.set(next.id, result.task.id);
    added.push(result.task);
  }
  return { plan: updated, added };
}
