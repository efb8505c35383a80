// The plan of a pipeline or of a team's run, which is not a file in the user's checkout.

import { join } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import type { PlanEdit } from '../../../domain/plan/task.ts';
import { bookkeepingMessage } from '../../../workspace/git/commit-convention.ts';
import { commitFiles } from '../../../workspace/git/commit-files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { moveBranch, readBranches, resolveCommit } from '../../../workspace/git/refs.ts';
import { pathsOf } from '../../../workspace/plan/documents.ts';
import { applyEdit } from '../../../workspace/plan/edit.ts';
import type { Documents } from '../../../workspace/plan/format.ts';
import { findPlan, NoPlanError } from '../../../workspace/plan/locate.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import { isUneditedStarter } from '../../../workspace/plan/starter.ts';
import { PlanStore } from '../../../workspace/plan/store.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import { type Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { openCheckout } from '../context.ts';
import { openSettings, type Project } from '../plan/project.ts';
import { lastRun } from '../status/index.ts';
import { openGate } from './gate.ts';

export interface BranchPlan {
  project: Project;
  /** Undefined for a draft, whose tasks the run does not know yet. */
  checkout: Checkout | undefined;
  /** Stores a change, which is given both as the new documents and as the edits that lead to them. */
  commit(documents: Documents, edits: readonly PlanEdit[]): Promise<void>;
}

/** Undefined if the plan to act on is a file in the checkout. */
export async function pipelinePlanIn(cwd: string): Promise<BranchPlan | undefined> {
  const root = repositoryRoot(cwd);
  if (root === undefined) return undefined;
  const checkout = openCheckout(root);
  const gate = openGate(checkout);
  if (!gate) return openBranchPlan(checkout);
  if (!gate.isDraft) return undefined;
  const { spec, folder, file, documents } = gate;
  const paths = {
    ...pathsOf(root, spec.files),
    plan: folder.path('tasks.json'),
    objective: folder.path('prd.md'),
  };
  return {
    checkout: undefined,
    project: {
      ...openSettings({ cwd: join(root, spec.project) }),
      name: file,
      plan: await gate.parse(documents),
      paths,
    },
    commit: async ({ plan }) => folder.write('tasks.json', plan),
  };
}

/** Whether the user has gone on from a finished pipeline: by merging its work, or with another plan. */
async function isSuperseded(plans: PlanStore, plan: Plan, dir: string, root: string): Promise<boolean> {
  const copy = plans.inCheckout();
  if (copy) {
    const { byId } = (await plans.parse(copy)).graph;
    return plan.tasks.every(({ id, status }) => byId.get(id)?.status === status);
  }
  return findPlan(dir, root).then(
    (file) => !isUneditedStarter(file),
    (error) => !(error instanceof NoPlanError),
  );
}

async function withEdits(plans: PlanStore, documents: Documents, edits: readonly PlanEdit[]): Promise<Plan> {
  let plan = await plans.parse(documents);
  for (const edit of edits) {
    const change = await applyEdit(plan, edit, (texts) => plans.parse(texts)).catch(() => undefined);
    if (change) plan = await plans.parse(change.documents);
  }
  return plan;
}

/** The plan on the run's branch, with the edits that the run has accepted and not yet committed. */
async function openBranchPlan(checkout: Checkout): Promise<BranchPlan | undefined> {
  const { spec, snapshot } = lastRun(checkout) ?? {};
  const isRemote = !!remoteViewFile(checkout).read();
  if (!spec || !snapshot || !(spec.options.job || isRemote)) return undefined;
  const git = new Git(checkout.root);
  const plans = new PlanStore(checkout, git, spec);
  const branch = (await readBranches(git, [spec.branch])).get(spec.branch);
  const tip = branch?.commit ?? (isRemote ? await resolveCommit(git, 'HEAD') : null);
  const documents = tip && (await plans.at(tip));
  if (!documents) return undefined;
  const { stopReason, edits: pending } = snapshot.state;
  const plan = await withEdits(plans, documents, pending);
  const dir = join(checkout.root, spec.project);
  if (!isRemote && stopReason?.reason === 'done' && (await isSuperseded(plans, plan, dir, checkout.root)))
    return undefined;

  const name = `${spec.files.plan.path} on ${spec.branch}`;
  return {
    checkout,
    project: { ...openSettings({ cwd: dir }), name, plan, paths: pathsOf(checkout.root, spec.files) },
    async commit(changed, edits) {
      // While a run works, only the run may move its branch.
      if (isRemote || stopReason === null || pending.length > 0) return sendEdits(checkout, edits);
      if (branch?.checkedOutIn)
        throw new UserError(
          `${spec.branch} is checked out.`,
          `Edit ${spec.files.plan.path} there, and commit it.`,
        );
      const message = await bookkeepingMessage(git, spec.commitTemplate, 'Update the plan');
      await moveBranch(
        git,
        spec.branch,
        tip,
        await commitFiles(git, tip, plans.texts(changed, true, documents), message),
      );
      plans.saveUntracked(changed, ['ours']);
    },
  };
}

async function sendEdits(checkout: Checkout, edits: readonly PlanEdit[]): Promise<void> {
  const { sendCommands } = await import('../run/control.ts');
  await sendCommands(checkout, () => {}, [{ kind: 'edit_plan', edits: [...edits] }], [{ kind: 'stop' }]);
}
