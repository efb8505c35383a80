import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { otherEntriesFor } from '../../../domain/ledger/entries.ts';
import { isSettled } from '../../../domain/plan/task.ts';
import { idleStatus, runStatus, type Status, summarise } from '../../../domain/reporting/status.ts';
import type { Snapshot, TaskSummary } from '../../../domain/run/snapshot.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { withNoActiveAgents } from '../../../domain/run/state.ts';
import type { StopReason } from '../../../domain/run/stop-reason.ts';
import { WORKFLOW_LOST } from '../../../domain/run/stop-reason.ts';
import { isServed, workerLog } from '../../../worker/supervisor/records.ts';
import { digestOf, pathsOf, readDocuments } from '../../../workspace/plan/documents.ts';
import { readPlan, requireValid } from '../../../workspace/plan/read.ts';
import { readPlanTool } from '../../../workspace/plan/tool-settings.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { fullDisk } from '../../../workspace/store/disk.ts';

/** A team's run does not depend on the local folder. */
const isMovedAway = (checkout: Checkout): boolean => checkout.hasMoved && !remoteViewFile(checkout).read();

/** The stop reason to report for a run whose worker is gone and did not record one. */
function interruptionOf(checkout: Checkout): StopReason {
  if (isMovedAway(checkout)) return { code: 'checkout_moved', reason: 'interrupted', root: checkout.root };
  return remoteViewFile(checkout).read()
    ? WORKFLOW_LOST
    : { code: 'processes_gone', reason: 'interrupted', log: workerLog(checkout) };
}

/** The last run according to its snapshot. A run whose processes are gone is reported as interrupted. */
export function lastRun(checkout: Checkout): { spec: RunSpec; snapshot: Snapshot } | undefined {
  // Check this before reading the snapshot: a worker that exits in between has already written its stop reason.
  const served = isServed(checkout) && !isMovedAway(checkout);
  const spec = checkout.spec.read();
  const snapshot = checkout.snapshot.read();
  if (!spec || snapshot?.state.runId !== spec.runId) return undefined;
  if (served || snapshot.state.stopReason) return { spec, snapshot };
  const stopReason = interruptionOf(checkout);
  return { spec, snapshot: { ...snapshot, state: { ...withNoActiveAgents(snapshot.state), stopReason } } };
}

/** Works without the engine. Between runs the user may have edited or reverted the plan, so it is read again. */
export async function readStatus(checkout: Checkout, cwd: string): Promise<Status> {
  const last = lastRun(checkout);
  if (last && last.snapshot.state.stopReason === null)
    return runStatus(last.spec, last.snapshot.state, last.snapshot.tasks, last.snapshot.otherEntries);

  if (!last) return statusOfPlan({ checkout, cwd });

  const { spec, snapshot } = last;
  const inCheckout =
    spec.deliver &&
    snapshot.state.undelivered === null &&
    snapshot.state.stopReason?.reason !== 'interrupted';
  if (inCheckout && ranAnotherTag(checkout, spec))
    return statusOfPlan({ checkout, cwd, plan: resolve(checkout.root, spec.files.plan.path) });
  const tasks = (inCheckout && (await editedTasks(checkout, spec, snapshot))) || snapshot.tasks;
  const status = runStatus(spec, snapshot.state, tasks, otherEntriesFor(tasks, snapshot));
  // An edit to the plan can make "the plan is done" untrue, and "tasks are left" too.
  const isOutdated = tasks.every(isSettled)
    ? snapshot.state.stopReason?.code === 'iteration_limit'
    : status.state === 'done';
  return isOutdated ? { ...status, state: 'idle', ending: null } : status;
}

/** Whether Task Master's current tag has changed since this run. Each tag is a plan of its own. */
export function ranAnotherTag({ root }: Checkout, { files }: RunSpec): boolean {
  const plan = resolve(root, files.plan.path);
  return !!files.tool && existsSync(plan) && readPlanTool(plan)?.settings.tag !== files.tool.tag;
}

/** The status of a plan that is not the last run's. */
export async function statusOfPlan({
  checkout,
  cwd,
  plan,
}: {
  checkout: Checkout;
  cwd: string;
  plan?: string;
}): Promise<Status> {
  const project = await (await import('../plan/project.ts')).openProject({ cwd, plan });
  const tasks = summarise(requireValid(project.plan, project.name).tasks);
  const { withEarlierProofs } = await import('./earlier-proofs.ts');
  return idleStatus(checkout.workflowId, project.name, await withEarlierProofs(tasks, project));
}

/**
 * The tasks of the checkout's plan, if it was edited after the run. A missing or invalid plan is ignored, so
 * that the run's result still shows.
 */
async function editedTasks(
  { root }: Checkout,
  { files }: RunSpec,
  snapshot: Snapshot,
): Promise<TaskSummary[] | undefined> {
  try {
    const documents = readDocuments(pathsOf(root, files));
    if (!documents || digestOf(documents) === snapshot.planDigest) return undefined;
    const plan = requireValid(
      await readPlan(documents, { name: files.plan.path, ownLog: files.ownLog, tool: files.tool }),
      files.plan.path,
    );
    return summarise(plan.tasks, snapshot.tasks);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** A problem that blocks the run, and that the run cannot record itself. */
export function troubleOf(checkout: Checkout): string | null {
  const full = fullDisk(checkout.disks);
  return full
    ? `${full.message} An open run waits until there is room.`
    : (remoteViewFile(checkout).read()?.trouble ?? null);
}
