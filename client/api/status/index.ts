import { UserError } from '../../../domain/errors.ts';
import { isSettled } from '../../../domain/plan/task.ts';
import { idleStatus, runStatus, type Status, summarise } from '../../../domain/reporting/status.ts';
import type { Snapshot, TaskSummary } from '../../../domain/run/snapshot.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { withNoActiveAgents } from '../../../domain/run/state.ts';
import { INTERRUPTED } from '../../../domain/run/stop-reason.ts';
import { isServed, workerLog } from '../../../worker/supervisor/records.ts';
import { digestOf, pathsOf, readDocuments } from '../../../workspace/plan/documents.ts';
import { readPlan, requireValid } from '../../../workspace/plan/read.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { fullDisk } from '../../../workspace/store/disk.ts';

/** A team's run does not depend on the local folder. */
const isMovedAway = (checkout: Checkout): boolean => checkout.hasMoved && !remoteViewFile(checkout).read();

/** Why a run that has no stop reason of its own has no worker. */
function interruptionOf(checkout: Checkout): typeof INTERRUPTED {
  if (isMovedAway(checkout)) {
    const message = `${checkout.root} has been moved or deleted. The agent's work is kept.`;
    return { ...INTERRUPTED, message, next: "Run `ralph resume` in the repository's new folder." };
  }
  return remoteViewFile(checkout).read()
    ? { ...INTERRUPTED, message: 'The workflow was terminated, or its history was lost. Its work is kept.' }
    : { ...INTERRUPTED, next: `${INTERRUPTED.next} If you did not end them, see ${workerLog(checkout)}.` };
}

/** The last run as the mirror has it. One whose processes are gone is never shown as running. */
export function lastRun(checkout: Checkout): { spec: RunSpec; snapshot: Snapshot } | undefined {
  // Asked first: a worker that exits between the two reads has written its ending by then.
  const served = isServed(checkout) && !isMovedAway(checkout);
  const spec = checkout.spec.read();
  const snapshot = checkout.snapshot.read();
  if (!spec || snapshot?.state.runId !== spec.runId) return undefined;
  if (served || snapshot.state.ending) return { spec, snapshot };
  const ending = interruptionOf(checkout);
  return { spec, snapshot: { ...snapshot, state: { ...withNoActiveAgents(snapshot.state), ending } } };
}

/** Needs no engine. Between runs the plan may have been edited or reverted, so it is read afresh. */
export async function readStatus(checkout: Checkout, cwd: string): Promise<Status> {
  const last = lastRun(checkout);
  if (last && last.snapshot.state.ending === null)
    return runStatus(last.spec, last.snapshot.state, last.snapshot.tasks);

  if (!last) {
    const { plan, name } = await (await import('../plan/project.ts')).openProject({ cwd });
    return idleStatus(checkout.workflowId, name, summarise(requireValid(plan, name).tasks));
  }

  const { spec, snapshot } = last;
  const inCheckout =
    spec.deliver && snapshot.state.undelivered === null && snapshot.state.ending?.reason !== 'interrupted';
  const tasks = (inCheckout && (await editedTasks(checkout, spec, snapshot))) || snapshot.tasks;
  const status = runStatus(spec, snapshot.state, tasks);
  return status.state === 'done' && !tasks.every(isSettled)
    ? { ...status, state: 'idle', ending: null }
    : status;
}

/** Undefined if the plan is as the run left it. One that is gone or in mid-edit does not hide how the run went. */
async function editedTasks(
  { root }: Checkout,
  { files }: RunSpec,
  snapshot: Snapshot,
): Promise<TaskSummary[] | undefined> {
  try {
    const documents = readDocuments(pathsOf(root, files));
    if (!documents || digestOf(documents) === snapshot.planDigest) return undefined;
    const plan = requireValid(
      await readPlan(documents, { name: files.plan.path, ownLog: files.ownLog }),
      files.plan.path,
    );
    return summarise(plan.tasks, snapshot.tasks);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** What holds a run up that it cannot write down itself. */
export function troubleOf(checkout: Checkout): string | null {
  const full = fullDisk(checkout.disks);
  return full
    ? `${full.message} An open run waits until there is room.`
    : (remoteViewFile(checkout).read()?.trouble ?? null);
}
