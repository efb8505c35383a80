import { existsSync } from 'node:fs';
import { INTERRUPTED } from '../domain/ending.ts';
import { UserError } from '../domain/errors.ts';
import type { RunSpec } from '../domain/run-spec.ts';
import type { Snapshot, TaskSummary } from '../domain/snapshot.ts';
import { idleStatus, runStatus, type Status, summarise } from '../domain/status.ts';
import { isSettled } from '../domain/task.ts';
import { isServed } from '../worker/records.ts';
import type { Checkout } from '../workspace/checkout.ts';

/** The last run as the mirror has it. One whose processes are gone is never shown as running. */
export function lastRun(checkout: Checkout): { spec: RunSpec; snapshot: Snapshot } | undefined {
  // Asked first: a worker that exits between the two reads has written its ending by then.
  const served = isServed(checkout);
  const spec = checkout.spec.read();
  const snapshot = checkout.snapshot.read();
  if (!spec || snapshot?.state.runId !== spec.runId) return undefined;
  if (served || snapshot.state.ending) return { spec, snapshot };
  return { spec, snapshot: { ...snapshot, state: { ...snapshot.state, active: null, ending: INTERRUPTED } } };
}

/** Needs no engine. Between runs the plan may have been edited or reverted, so it is read afresh. */
export async function readStatus(checkout: Checkout, cwd: string): Promise<Status> {
  const last = lastRun(checkout);
  if (last && last.snapshot.state.ending === null)
    return runStatus(last.spec, last.snapshot.state, last.snapshot.tasks);

  const [{ openProject }, { openPlan }, { requireValid }] = await Promise.all([
    import('./project.ts'),
    import('./plan.ts'),
    import('../workspace/plan/read.ts'),
  ]);
  const read = (
    plan: string | undefined,
    attempts = new Map<string, number>(),
  ): { name: string; tasks: TaskSummary[] } => {
    const opened = openPlan(openProject({ cwd, plan }));
    return { name: opened.name, tasks: summarise(requireValid(opened.plan, opened.name).tasks, attempts) };
  };
  if (!last) {
    const { name, tasks } = read(undefined);
    return idleStatus(checkout.workflowId, name, tasks);
  }

  const { spec, snapshot } = last;
  let { tasks } = snapshot;
  const inCheckout =
    spec.deliver && snapshot.state.undelivered === null && snapshot.state.ending?.reason !== 'interrupted';
  if (inCheckout && existsSync(spec.options.plan ?? '')) {
    try {
      tasks = read(spec.options.plan, new Map(tasks.map((task) => [task.id, task.attempts]))).tasks;
    } catch (error) {
      // A plan in mid-edit does not hide how the run went.
      if (!(error instanceof UserError)) throw error;
    }
  }
  const status = runStatus(spec, snapshot.state, tasks);
  return status.state === 'done' && !tasks.every(isSettled)
    ? { ...status, state: 'idle', ending: null }
    : status;
}
