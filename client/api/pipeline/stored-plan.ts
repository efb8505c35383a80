// Reads the plan of a pipeline or of a team's run: at its gate, or on its branch.
import { relative } from 'node:path';
import { PipelineFolder } from '../../../activities/pipeline/folder.ts';
import { isAtPlanGate } from '../../../domain/pipeline/pipeline.ts';
import type { PlanEdit } from '../../../domain/plan/task.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import type { RunState } from '../../../domain/run/state.ts';
import { Git } from '../../../workspace/git/git.ts';
import { readBranches, resolveCommit } from '../../../workspace/git/refs.ts';
import { applyEdit } from '../../../workspace/plan/edit.ts';
import { PlanStore } from '../../../workspace/plan/files/store.ts';
import type { Documents } from '../../../workspace/plan/format.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import { openPlanStore } from '../../../workspace/plan/repair-plan.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';

export interface Gate {
  spec: RunSpec;
  folder: PipelineFolder;
  /** Whether a planner wrote the plan. Otherwise it is the user's own file. */
  isDraft: boolean;
  file: string;
  documents: Documents;
  parse(documents: Documents): Promise<Plan>;
}

/** Undefined unless the checkout's pipeline is at its plan gate, even if it was stopped there. */
export function openGate(checkout: Checkout): Gate | undefined {
  const [spec, state] = [checkout.spec.read(), checkout.snapshot.read()?.state];
  const pipeline = state?.pipeline;
  if (!spec || !pipeline || (pipeline.phase !== 'approve-plan' && !isAtPlanGate(state))) return undefined;
  const folder = new PipelineFolder(new RunFiles(checkout, spec), pipeline.id);
  const plans = new PlanStore(checkout, new Git(checkout.root), spec);
  const isRemote = !!remoteViewFile(checkout).read();
  const draft = folder.draft();
  const documents = draft ?? (isRemote ? null : plans.inCheckout());
  if (!documents) return undefined;
  const draftFile = isRemote ? folder.path('tasks.json') : relative(checkout.root, folder.path('tasks.json'));
  const file = draft ? draftFile : spec.files.plan.path;
  return { spec, folder, isDraft: !!draft, file, documents, parse: (texts) => plans.parse(texts) };
}

/** Whether the checkout has a finished pipeline's plan as it ended, which it does once the user has merged the work. */
async function isMerged(plans: PlanStore, plan: Plan): Promise<boolean> {
  const copy = plans.inCheckout();
  if (!copy) return false;
  const { byId } = (await plans.parse(copy)).graph;
  return plan.tasks.every(({ id, status }) => byId.get(id)?.status === status);
}

async function withEdits(plans: PlanStore, documents: Documents, edits: readonly PlanEdit[]): Promise<Plan> {
  let plan = await plans.parse(documents);
  for (const edit of edits) {
    const change = await applyEdit(plan, edit, (texts) => plans.parse(texts)).catch(() => undefined);
    if (change) plan = await plans.parse(change.documents);
  }
  return plan;
}

/**
 * The plan on the run's branch. `plan` also has the edits that the run has accepted and not yet committed. Undefined
 * if the branch has no plan, or if the checkout has it: because the user has merged it, or git ignores it.
 */
export async function readBranchPlan(
  checkout: Checkout,
  spec: RunSpec,
  { stopReason, edits }: RunState,
): Promise<{ plan: Plan; documents: Documents; tip: string; checkedOutIn: string | null } | undefined> {
  const isRemote = !!remoteViewFile(checkout).read();
  if (!spec.options.job && !isRemote) return undefined;
  const git = new Git(checkout.root);
  const plans = openPlanStore(checkout, git, spec);
  // A run that has stopped has written an ignored plan back to the checkout.
  const isIdle = !!stopReason && stopReason.reason !== 'interrupted' && edits.length === 0;
  if (!isRemote && isIdle && !spec.files.plan.tracked && plans.inCheckout()) return undefined;
  const branch = (await readBranches(git, [spec.branch])).get(spec.branch);
  const tip =
    branch?.commit ?? (isRemote && !spec.options.job?.repair ? await resolveCommit(git, 'HEAD') : null);
  const documents = tip && (await plans.at(tip));
  if (!tip || !documents) return undefined;
  const plan = await withEdits(plans, documents, edits);
  if (!isRemote && !checkout.name && stopReason?.reason === 'done' && (await isMerged(plans, plan)))
    return undefined;
  return { plan, documents, tip, checkedOutIn: branch?.checkedOutIn ?? null };
}
