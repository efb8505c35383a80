import { setTimeout as sleep } from 'node:timers/promises';
import { workRef } from '../../../domain/attempt/attempt.ts';
import type { TaskRecord } from '../../../domain/attempt/task-record.ts';
import { UserError } from '../../../domain/errors.ts';
import { whereIs } from '../../../domain/plan/task.ts';
import { type Diagnosis, REMEDIES, type Remedy } from '../../../domain/recovery/playbook.ts';
import { approvalOf } from '../../../domain/recovery/remediation.ts';
import type { DeadLetter } from '../../../domain/reporting/dead-letter-view.ts';
import { taskLabel } from '../../../domain/reporting/labels.ts';
import type { TaskView } from '../../../domain/reporting/status.ts';
import { recordOf } from '../../../domain/run/state.ts';
import { listed, shellQuote } from '../../../domain/text.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';

import { maskInstructions } from '../../../workspace/secrets/mask.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { lastRun, readStatus } from '../status/index.ts';
import { sendCommands, stop } from './control.ts';
import type { Say } from './runtime.ts';

const POLL_MS = 100;

async function findTask(checkout: Checkout, name: string): Promise<TaskView> {
  return pickTask((await readStatus(checkout, checkout.root)).tasks, name);
}

export async function listDeadLetters(checkout: Checkout): Promise<DeadLetter[]> {
  return lastRun(checkout) ? (await readStatus(checkout, checkout.root)).deadLetters : [];
}

export async function findDeadLetter(checkout: Checkout, name: string): Promise<DeadLetter> {
  const task = await findTask(checkout, name);
  const { id } = task;
  const letter = (await listDeadLetters(checkout)).find(({ taskId }) => taskId === id);
  if (letter) return letter;
  throw new UserError(
    `${id} has not been set aside by a run: it is ${task.status === 'todo' ? 'open' : taskLabel(task)}.`,
    'See `ralph dead-letter list`.',
  );
}

/** Gives the named task new attempts. With no name, does so for every task that is set aside. Returns the task ids. */
export async function requeue(
  checkout: Checkout,
  say: Say,
  name: string | undefined,
  hint?: string,
): Promise<string[]> {
  const task = name === undefined ? undefined : await findTask(checkout, name);
  if (task?.status === 'done') {
    throw new UserError(
      `${task.id} is done.`,
      `To have it built again, run \`ralph redo ${shellQuote(task.id)} --hint "…"\`.`,
    );
  }
  const { runId, plan } = await readStatus(checkout, checkout.root);
  if (task && runId === null)
    throw new UserError(`${plan} has no run to continue.`, 'Start one with `ralph run --all`.');
  if (task?.status === 'blocked') await requireForAgent(checkout, task.id);
  if (task?.status === 'todo' && !hint) await requireNotWaiting(checkout, task.id);
  const ids = task ? [task.id] : (await listDeadLetters(checkout)).map(({ taskId }) => taskId);
  if (ids.length === 0) return ids;
  const { handBack } = await import('../handoff/take-over.ts');
  await handBack(checkout, say, ids, hint && maskInstructions(hint));
  return ids;
}

/** A task's own words make it a person's task or a placeholder, so only an edit can give it to an agent. */
async function requireForAgent(checkout: Checkout, taskId: string): Promise<void> {
  const { listTasks } = await import('../plan/tasks.ts');
  const task = (await listTasks({ cwd: checkout.root })).find(({ id }) => id === taskId);
  if (task?.needsPerson)
    throw new UserError(
      `${taskId} is ${task.needsPerson === 'manual' ? 'meant for a person' : 'a placeholder'}, so no agent starts it.`,
      `To give it to an agent, reword it or its heading, ${whereIs(task)} of the plan.`,
    );
}

/** Requeueing a task cannot start it while a task that it depends on is set aside. */
async function requireNotWaiting(checkout: Checkout, taskId: string): Promise<void> {
  const setAside = new Set((await listDeadLetters(checkout)).map((letter) => letter.taskId));
  if (setAside.size === 0) return;
  const { listTasks } = await import('../plan/tasks.ts');
  const waitsFor = new Map((await listTasks({ cwd: checkout.root })).map((task) => [task.id, task.waitsFor]));
  const awaited = new Set(waitsFor.get(taskId));
  for (const id of awaited) for (const other of waitsFor.get(id) ?? []) awaited.add(other);
  const cause = [...awaited].find((id) => setAside.has(id));
  if (cause !== undefined)
    throw new UserError(
      `${taskId} is not set aside. It waits for ${cause}, which is.`,
      `Run \`ralph requeue ${shellQuote(cause)}\` or \`ralph task skip ${shellQuote(cause)}\`.`,
    );
}

/**
 * Approves the named task or, with no name, the only thing that waits for approval. Returns a description of
 * what was approved.
 */
export async function approve(
  checkout: Checkout,
  say: Say,
  name: string | undefined,
  seenPlan?: string,
): Promise<string> {
  const named =
    name === undefined || name === checkout.snapshot.read()?.state.pipeline?.id
      ? undefined
      : await findTask(checkout, name);
  const { records = [], stopReason, pipeline } = lastRun(checkout)?.snapshot.state ?? {};
  if (!named && stopReason?.reason === 'approval') {
    const { approvalOfGate } = await import('../pipeline/gate.ts');
    await sendCommands(checkout, say, [await approvalOfGate(checkout, seenPlan)]);
    return `the ${pipeline?.phase === 'approve-push' ? 'push' : 'plan'}`;
  }
  const [first, ...others] = records.flatMap((record) => {
    const approval = (!named || record.taskId === named.id) && approvalOf(record);
    return approval ? { taskId: record.taskId, approval } : [];
  });
  if (!first)
    throw new UserError(
      `Nothing${named ? ` of ${named.id}` : ''} waits for approval.`,
      'See `ralph dead-letter list`.',
    );
  const { taskId, approval } = first;
  if (others.length > 0) {
    throw new UserError(
      `${listed([first, ...others].map((one) => one.taskId))} each wait for approval.`,
      `Name one, as in \`ralph approve ${shellQuote(taskId)}\`.`,
    );
  }

  await sendCommands(checkout, say, [{ kind: 'approve', taskId }]);
  return `${taskId}: ${'work' in approval ? `land the work under ${workRef(approval.work.key)}` : REMEDIES[approval.proposal]}`;
}

export async function recover(checkout: Checkout, say: Say, name: string): Promise<string> {
  const { taskId } = await findDeadLetter(checkout, name);
  await sendCommands(checkout, say, [{ kind: 'recover', taskId }]);
  return taskId;
}

export interface Diagnosed {
  taskId: string;
  diagnosis: Diagnosis;
  /** Null once the remedy has been applied. */
  remedy: Remedy | null;
}

/**
 * Returns the stored diagnosis of a task's last attempt. Runs a new one if there is none, or if `again` is
 * set.
 */
export async function diagnose(
  checkout: Checkout,
  say: Say,
  name: string,
  again: boolean,
): Promise<Diagnosed> {
  const { id: taskId, status } = await findTask(checkout, name);
  const read = (): TaskRecord | undefined =>
    recordOf(lastRun(checkout)?.snapshot.state ?? { records: [] }, taskId);
  const before = read();
  if (!before?.history.length || status === 'done')
    throw new UserError(`${taskId} has no failed attempt to diagnose.`, 'See `ralph status`.');

  const { diagnosedAt, failure, diagnosis, count } = before.recovery;
  if (again || !diagnosis || failure !== null || diagnosedAt !== before.attempts) {
    say(`Diagnosing ${taskId}. Ctrl-C stops waiting; the result is kept.`);
    // If no run is open, one is started, and paused so that it does nothing but this diagnosis.
    const wasOpen = await sendCommands(checkout, say, [{ kind: 'diagnose', taskId }], [{ kind: 'pause' }]);
    while (read()?.recovery.count === count && !lastRun(checkout)?.snapshot.state.stopReason)
      await sleep(POLL_MS);
    if (!wasOpen) await stop(checkout, say, false);
    if (read()?.recovery.count === count) {
      const { message = 'The run ended.', next = '' } =
        (await readStatus(checkout, checkout.root)).ending ?? {};
      throw new UserError(`${taskId} was not diagnosed. ${message}`, next);
    }
  }
  const found = read()?.recovery;
  if (found?.diagnosis && found.failure === null)
    return { taskId, diagnosis: found.diagnosis, remedy: found.remedy };
  throw new UserError(
    `${taskId} could not be diagnosed: ${found?.failure ?? 'the task was completed in the meantime'}.`,
    `See \`ralph logs ${shellQuote(taskId)}\`.`,
  );
}
