import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { stepsFolders } from '../../../activities/worktrees/slot.ts';
import { identityOf, otherEntriesFor } from '../../../domain/ledger/entries.ts';
import { isSettled } from '../../../domain/plan/task.ts';
import { idleStatus, runStatus, type Status, summarise } from '../../../domain/reporting/status.ts';
import type { Snapshot, TaskSummary } from '../../../domain/run/snapshot.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { isClosed, withNoActiveAgents } from '../../../domain/run/state.ts';
import type { StopReason } from '../../../domain/run/stop-reason.ts';
import { WORKFLOW_LOST } from '../../../domain/run/stop-reason.ts';
import { isServed, workerLog } from '../../../worker/supervisor/records.ts';
import { readPlanTool } from '../../../workspace/plan/files/tool-settings.ts';
import { requireValid } from '../../../workspace/plan/read.ts';
import { liveSteps } from '../../../workspace/process/step.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { fullDisk } from '../../../workspace/store/disk.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import { newerPlan } from '../plan/newer-plan.ts';
import { editedTasks, isDelivered } from './edited-tasks.ts';

/** A team's run does not depend on the local folder. */
const isMovedAway = (checkout: Checkout): boolean => checkout.hasMoved && !remoteViewFile(checkout).read();

/** The stop reason to report for a run whose worker is gone and did not record one. */
function interruptionOf(checkout: Checkout): StopReason {
  if (isMovedAway(checkout)) return { code: 'checkout_moved', reason: 'interrupted', root: checkout.root };
  if (remoteViewFile(checkout).read()) return WORKFLOW_LOST;
  const stillRunning = stepsFolders(checkout).flatMap(liveSteps).length;
  return { code: 'processes_gone', reason: 'interrupted', log: workerLog(checkout), stillRunning };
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

/** The status of the plan that commands act on. Works without the engine. */
export async function readStatus(checkout: Checkout, cwd: string): Promise<Status> {
  const last = lastRun(checkout);
  if (last && isDelivered(last.spec, last.snapshot) && ranAnotherTag(checkout, last.spec))
    return statusOfPlan({ checkout, cwd, plan: resolve(checkout.root, last.spec.files.plan.path) });
  const plan = await newerPlan(checkout);
  return (!plan && (await statusOfLastRun(checkout))) || statusOfPlan({ checkout, cwd, plan });
}

/** Whether a run has closed, and its plan's file now has none of its tasks. That is a new plan, with no run yet. */
function isReplaced(snapshot: Snapshot, tasks: readonly TaskSummary[]): boolean {
  const { state } = snapshot;
  const before = new Set(snapshot.tasks.map(identityOf));
  return (
    isClosed(state) &&
    !state.pipeline &&
    before.size > 0 &&
    !tasks.some((task) => before.has(identityOf(task)))
  );
}

/** The user may have edited or reverted the plan since the run read it, so it is read again. */
export async function statusOfLastRun(checkout: Checkout): Promise<Status | undefined> {
  const last = lastRun(checkout);
  if (!last) return undefined;
  const { spec, snapshot } = last;
  const tasks = await editedTasks(checkout, spec, snapshot);
  if (snapshot.state.stopReason === null) {
    const running = runStatus(spec, snapshot.state, tasks, snapshot.otherEntries);
    if (running.agents.length === 0 && !running.pipeline) return running;
    const { withRunningCalls } = await import('./running-calls.ts');
    return withRunningCalls(running, snapshot.state, new RunFiles(checkout, spec));
  }
  if (isReplaced(snapshot, tasks)) return idleStatus(spec.workflowId, spec.files.plan.path, tasks);
  const status = runStatus(spec, snapshot.state, tasks, otherEntriesFor(tasks, snapshot));
  // An edit to the plan can make "the plan is done" untrue, and "tasks are left" too.
  const isOutdated = tasks.every(isSettled)
    ? snapshot.state.stopReason?.code === 'iteration_limit'
    : status.state === 'done' && !spec.options.job?.repair;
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

/** A problem that blocks the run, and that the run cannot record itself. */
export function troubleOf(checkout: Checkout): string | null {
  const full = fullDisk(checkout.disks);
  return full
    ? `${full.message} An open run waits until there is room.`
    : (remoteViewFile(checkout).read()?.trouble ?? null);
}
export { NoPlanError } from '../../../workspace/plan/files/locate.ts';
