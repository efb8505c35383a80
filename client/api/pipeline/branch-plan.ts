// The plan of a pipeline or of a team's run, which is not a file in the user's checkout.

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import type { PlanEdit } from '../../../domain/plan/task.ts';
import { bookkeepingMessage } from '../../../workspace/git/commits/convention.ts';
import { commitFiles } from '../../../workspace/git/commits/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { moveBranch } from '../../../workspace/git/refs.ts';
import { pathsOf } from '../../../workspace/plan/files/documents.ts';
import { PlanStore } from '../../../workspace/plan/files/store.ts';
import type { Documents } from '../../../workspace/plan/format.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import { type Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { openCheckout } from '../context.ts';
import type { PlanChoice } from '../plan/current-plan.ts';
import { newerPlan } from '../plan/newer-plan.ts';
import { openSettings, type Project } from '../plan/project.ts';
import { lastRun } from '../status/index.ts';
import { openGate, readBranchPlan } from './stored-plan.ts';

export interface BranchPlan {
  project: Project;
  /** Undefined for a draft, whose tasks the run does not know yet. */
  checkout: Checkout | undefined;
  /** Stores a change, which is given both as the new documents and as the edits that lead to them. */
  commit(documents: Documents, edits: readonly PlanEdit[]): Promise<void>;
}

/** Undefined if the plan to act on is a file in the checkout. */
export async function pipelinePlanIn({ cwd, plan }: PlanChoice): Promise<BranchPlan | undefined> {
  const root = repositoryRoot(cwd);
  if (root === undefined) return undefined;
  const checkout = openCheckout(root);
  if (plan === undefined) return (await newerPlan(checkout)) ? undefined : openPipelinePlan(checkout);
  // A name stands for the plan on the branch only if the checkout has no such file.
  const [file, spec] = [resolve(cwd, plan), checkout.spec.read()];
  const isOnBranch = spec && file === resolve(root, spec.files.plan.path) && !existsSync(file);
  return isOnBranch ? openPipelinePlan(checkout) : undefined;
}

/** The draft at the gate, or the plan on the run's branch. */
async function openPipelinePlan(checkout: Checkout): Promise<BranchPlan | undefined> {
  const { root } = checkout;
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

async function openBranchPlan(checkout: Checkout): Promise<BranchPlan | undefined> {
  const { spec, snapshot } = lastRun(checkout) ?? {};
  const found = spec && snapshot && (await readBranchPlan(checkout, spec, snapshot.state));
  // The plan in the checkout is not a named run's.
  if (!found && checkout.name)
    throw new UserError(`The run ${checkout.name} has no tasks.`, 'See what it does with `ralph status`.');
  if (!spec || !snapshot || !found) return undefined;
  const { plan, documents, tip, checkedOutIn } = found;
  const { stopReason, edits: pending } = snapshot.state;
  const isRemote = !!remoteViewFile(checkout).read();
  const git = new Git(checkout.root);
  const plans = new PlanStore(checkout, git, spec);
  const dir = join(checkout.root, spec.project);
  const name = `${spec.files.plan.path} on ${spec.branch}`;
  return {
    checkout,
    project: { ...openSettings({ cwd: dir }), name, plan, paths: pathsOf(checkout.root, spec.files) },
    async commit(changed, edits) {
      if (spec.options.job?.repair)
        throw new UserError(
          'The tasks of a round of work on a pull request cannot be edited.',
          'Comment on the pull request instead.',
        );
      // While a run works, only the run may move its branch.
      if (isRemote || stopReason === null || pending.length > 0) return sendEdits(checkout, edits);
      if (checkedOutIn)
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
