import { relative, resolve } from 'node:path';
import { INTERRUPTED } from '../domain/ending.ts';
import { UserError } from '../domain/errors.ts';
import type { RunSpec } from '../domain/run-spec.ts';
import type { Snapshot, TaskSummary } from '../domain/snapshot.ts';
import { idleStatus, runStatus, type Status, summarise } from '../domain/status.ts';
import { isSettled } from '../domain/task.ts';
import { isServed, workerLog } from '../worker/records.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { requireValid } from '../workspace/plan/read.ts';
import { openPlan } from './plan.ts';

/** The last run as the mirror has it. One whose processes are gone is never shown as running. */
export function lastRun(checkout: Checkout): { spec: RunSpec; snapshot: Snapshot } | undefined {
  // Asked first: a worker that exits between the two reads has written its ending by then.
  const served = isServed(checkout);
  const spec = checkout.spec.read();
  const snapshot = checkout.snapshot.read();
  if (!spec || snapshot?.state.runId !== spec.runId) return undefined;
  if (served || snapshot.state.ending) return { spec, snapshot };
  const ending = {
    ...INTERRUPTED,
    next: `${INTERRUPTED.next} If you did not end them, see ${workerLog(checkout)}.`,
  };
  return { spec, snapshot: { ...snapshot, state: { ...snapshot.state, active: null, ending } } };
}

/** Needs no engine. Between runs the plan may have been edited or reverted, so it is read afresh. */
export async function readStatus(checkout: Checkout, cwd: string): Promise<Status> {
  const last = lastRun(checkout);
  if (last && last.snapshot.state.ending === null)
    return runStatus(last.spec, last.snapshot.state, last.snapshot.tasks);

  const read = (dir: string, file: string, attempts = new Map<string, number>()): TaskSummary[] => {
    const { plan, name } = openPlan({ checkout, dir }, file);
    return summarise(requireValid(plan, name).tasks, attempts);
  };
  if (!last) {
    const project = (await import('./project.ts')).openProject({ cwd });
    const file = project.planPath();
    return idleStatus(checkout.workflowId, relative(checkout.root, file), read(project.dir, file));
  }

  const { spec, snapshot } = last;
  let { tasks } = snapshot;
  const inCheckout =
    spec.deliver && snapshot.state.undelivered === null && snapshot.state.ending?.reason !== 'interrupted';
  if (inCheckout) {
    try {
      const attempts = new Map(tasks.map((task) => [task.id, task.attempts]));
      tasks = read(
        resolve(checkout.root, spec.project),
        resolve(checkout.root, spec.files.plan.path),
        attempts,
      );
    } catch (error) {
      // A plan that is gone or in mid-edit does not hide how the run went.
      if (!(error instanceof UserError)) throw error;
    }
  }
  const status = runStatus(spec, snapshot.state, tasks);
  return status.state === 'done' && !tasks.every(isSettled)
    ? { ...status, state: 'idle', ending: null }
    : status;
}
