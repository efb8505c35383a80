// The tasks of a run's plan with the edits that the run has not read yet.
import { UserError } from '../../../domain/errors.ts';
import type { Task } from '../../../domain/plan/task.ts';
import { summarise } from '../../../domain/reporting/status.ts';
import type { Snapshot, TaskSummary } from '../../../domain/run/snapshot.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { digestOf, pathsOf, readDocuments } from '../../../workspace/plan/files/documents.ts';
import { type Plan, readPlan, requireValid } from '../../../workspace/plan/read.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

/** Whether the run has stopped, and the checkout's plan has all its work. */
export function isDelivered({ deliver }: RunSpec, { state }: Snapshot): boolean {
  return (
    deliver && state.undelivered === null && !!state.stopReason && state.stopReason.reason !== 'interrupted'
  );
}

async function planInCheckout(
  { root }: Checkout,
  { files }: RunSpec,
  known: string,
): Promise<Plan | undefined> {
  const documents = readDocuments(pathsOf(root, files));
  if (!documents || digestOf(documents) === known) return undefined;
  return readPlan(documents, { name: files.plan.path, ownLog: files.ownLog, tool: files.tool });
}

async function editedPlan(checkout: Checkout, spec: RunSpec, snapshot: Snapshot): Promise<Plan | undefined> {
  const inCheckout = (): Promise<Plan | undefined> => planInCheckout(checkout, spec, snapshot.planDigest);
  const { pipeline, stopReason, edits } = snapshot.state;
  if (!pipeline && !remoteViewFile(checkout).read())
    return isDelivered(spec, snapshot) ? inCheckout() : undefined;
  // While the run works, every edit of the plan on its branch is in `edits` first.
  if (checkout.isSideJob || (stopReason === null && edits.length === 0)) return undefined;
  const { openGate, readBranchPlan } = await import('../pipeline/stored-plan.ts');
  const gate = openGate(checkout);
  if (gate) return gate.parse(gate.documents);
  const onBranch = await readBranchPlan(checkout, spec, snapshot.state);
  return (
    onBranch?.plan ??
    (stopReason && (stopReason.reason === 'done' || !spec.files.plan.tracked) ? inCheckout() : undefined)
  );
}

/** A missing or invalid plan is ignored, so that the run's result still shows. */
export async function editedTasks(
  checkout: Checkout,
  spec: RunSpec,
  snapshot: Snapshot,
): Promise<TaskSummary[]> {
  let tasks: readonly Task[];
  try {
    const plan = await editedPlan(checkout, spec, snapshot);
    if (!plan) return snapshot.tasks;
    ({ tasks } = requireValid(plan, spec.files.plan.path));
  } catch (error) {
    if (error instanceof UserError) return snapshot.tasks;
    throw error;
  }
  const edited = summarise(tasks, snapshot.tasks);
  if (snapshot.state.stopReason) return edited;
  // A task is on the branch a moment before the snapshot has its proof.
  const known = new Map(snapshot.tasks.map((task) => [task.id, task]));
  return edited.map((task) => (task.status === 'done' && known.get(task.id)) || task);
}
