import type { DraftTask } from '../../domain/plan/draft.ts';
import type { PlanEdit, Task } from '../../domain/plan/task.ts';
import type { Documents, NewTask } from './format.ts';
import { isNamedByText } from './identity.ts';
import { errorsOf, type Plan } from './read.ts';

type Reread = (documents: Documents) => Promise<Plan>;

/** The plan's format cannot say this, or would be read as saying something else. */
export class UnfitEdit extends Error {}

/** Adds a task, and confirms that it reads back as asked. */
export async function addTo(plan: Plan, asked: NewTask, reread: Reread): Promise<{ plan: Plan; task: Task }> {
  const after = await reread(plan.add(asked));
  const [task, ...others] = after.tasks.filter(({ id }) => !plan.graph.byId.has(id));
  const misread =
    !task || others.length > 0 ? 'it would not be read back as one new task' : misreading(task, asked);
  const problem = errorsOf(after)[0]?.message ?? misread;
  if (problem || !task) throw new UnfitEdit(problem);
  return { plan: after, task };
}

function misreading(
  task: Task,
  { id, verify, parent, byAgent, dependsOn = [] }: NewTask,
): string | undefined {
  if (task.status !== 'todo') return `it would be read as ${task.status}`;
  if (id !== undefined && task.id !== id) return `in this format, "${id}" is not read as an id`;
  if (verify !== undefined && task.verify !== verify.trim())
    return 'in this format, its check would be read as prose';
  if ((parent || byAgent) && verify === undefined && task.verify !== null)
    return 'its words would be read as a check';
  if (parent && task.parentId !== parent.id) return `it would not be read as a part of ${parent.id}`;
  const lost = dependsOn.find((other) => !task.dependsOn.includes(other));
  return lost && `in this format, "${lost}" is not read as a task's id`;
}

/** Adds parts to a task, each depending on the one before. The task keeps its check, and waits for them. */
export async function split(
  plan: Plan,
  parent: Task,
  parts: readonly Pick<NewTask, 'title' | 'notes' | 'verify'>[],
  reread: Reread,
): Promise<Plan> {
  let grown = plan;
  let previous: Task | undefined;
  let number = 0;
  for (const part of parts) {
    do number++;
    while (grown.graph.byId.has(`${parent.id}.${number}`));
    const id = isNamedByText(parent) ? undefined : `${parent.id}.${number}`;
    const dependsOn = previous ? [previous.id] : parent.dependsOn;
    const asked = {
      ...part,
      id,
      parent,
      after: previous ?? parent,
      ...(dependsOn.length > 0 && { dependsOn }),
    };
    ({ plan: grown, task: previous } = await addTo(grown, asked, reread));
  }
  return grown;
}

/** Undefined when there is nothing to do, as when the edit has been made already. */
export async function applyEdit(
  plan: Plan,
  edit: PlanEdit,
  reread: Reread,
): Promise<{ documents: Documents; subject: string } | undefined> {
  const task = plan.graph.byId.get(edit.taskId);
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
      return { documents: (await split(plan, task, parts, reread)).documents, subject: `Split ${task.id}` };
    }
    if (task.description.includes(edit.clarification)) return undefined;
    const after = await reread(plan.clarify(task.id, edit.clarification));
    const now = after.graph.byId.get(task.id);
    const kept = errorsOf(after).length === 0 && after.tasks.length === plan.tasks.length;
    if (!kept || now?.verify !== task.verify || now.status !== task.status)
      throw new UnfitEdit('it would change what else the plan says');
    return { documents: after.documents, subject: `Clarify ${task.id}` };
  } catch (error) {
    throw error instanceof UnfitEdit
      ? new UnfitEdit(`Cannot change ${task.id} in the plan: ${error.message}.`)
      : error;
  }
}

/** Adds a draft's tasks in their order of dependence, under the ids that the plan's format gives them. */
export async function addDraft(
  plan: Plan,
  tasks: readonly DraftTask[],
  reread: Reread,
): Promise<{ plan: Plan; added: Task[] }> {
  const ids = new Map<string, string>();
  const added: Task[] = [];
  const own = new Set(tasks.map(({ id }) => id));
  let grown = plan;
  while (added.length < tasks.length) {
    const next = tasks.find(
      ({ id, dependsOn }) => !ids.has(id) && dependsOn.every((other) => ids.has(other) || !own.has(other)),
    );
    if (!next) throw new UnfitEdit('its tasks depend on each other');
    const criteria = [...next.acceptance, ...next.quality].join('; ');
    const dependsOn = next.dependsOn.map((other) => ids.get(other) ?? other);
    const asked = {
      title: next.title,
      notes: `${next.description} Done when: ${criteria}`.trim(),
      ...(dependsOn.length > 0 && { dependsOn }),
    };
    // Markdown reads only the usual forms of command as one.
    const result = await addTo(grown, { ...asked, verify: next.check }, reread).catch(() =>
      addTo(
        grown,
        { ...asked, byAgent: true, notes: `${asked.notes}; and this passes: ${next.check}` },
        reread,
      ),
    );
    grown = result.plan;
    ids.set(next.id, result.task.id);
    added.push(result.task);
  }
  return { plan: grown, added };
}
