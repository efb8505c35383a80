// Finds the task that a prompt or a hand-in is for, and whether a run is waiting for it.
import { UserError } from '../../../domain/errors.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { listed } from '../../../domain/text.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { type Handoff, waitingHandoffs } from '../../../workspace/store/handoff/waiting.ts';
import type { PlanChoice } from '../plan/current-plan.ts';
import { listTasks, type TaskDetail } from '../plan/tasks.ts';

/** The named task or, with no name, the next one. Throws if that task cannot be worked on yet. */
export async function workableTask(
  choice: PlanChoice,
  plan: Plan,
  name: string | undefined,
): Promise<TaskDetail> {
  const tasks = await listTasks(choice);
  const free = new Set(
    tasks.filter(({ status, waitsFor }) => status === 'todo' && waitsFor.length === 0).map(({ id }) => id),
  );
  const wanted = name ?? plannedOrder(plan.graph).find(({ id }) => free.has(id))?.id;
  if (wanted === undefined)
    throw new UserError('No task is ready to be worked on.', 'See `ralph task list`.');
  const task = pickTask(tasks, wanted);
  const { id, status, waitsFor, waitsForStage } = task;
  if (status === 'done' || status === 'skipped')
    throw new UserError(`${id} is ${status} already.`, 'See `ralph task list`.');
  if (waitsFor.length > 0 || waitsForStage !== null)
    throw new UserError(
      `${id} waits for ${listed(waitsFor) || `phase ${waitsForStage}`}.`,
      'Do that first, or `ralph task skip` it.',
    );
  return task;
}

export function handoffFor(checkout: Checkout, name: string | undefined): Handoff | undefined {
  const waiting = waitingHandoffs(checkout);
  const id =
    waiting.length > 0 && name !== undefined && pickTask(checkout.snapshot.read()?.tasks ?? [], name).id;
  return waiting.find(
    ({ taskId, role }) => !id || (taskId === id && (role === 'build' || role === 'review')),
  );
}

/** The step that continues a run whose `ide` provider waits for a review. */
export const REVIEW_IN_NEW_CHAT =
  "Give the reviewer's prompt to a new chat, not the one that did the work. The extension does that; otherwise get the prompt with `ralph prompt --copy`.";

export function awaitsReviewInEditor(checkout: Checkout, taskId: string): boolean {
  return waitingHandoffs(checkout).some((handoff) => handoff.taskId === taskId && handoff.role === 'review');
}
