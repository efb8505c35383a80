import { join } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { bookkeepingMessage } from '../../../workspace/git/commit-convention.ts';
import { commitFiles } from '../../../workspace/git/commit-files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { moveBranch, readBranches } from '../../../workspace/git/refs.ts';
import { pathsOf } from '../../../workspace/plan/documents.ts';
import type { Documents } from '../../../workspace/plan/format.ts';
import { PlanStore } from '../../../workspace/plan/store.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { openSettings, type Project } from '../plan/project.ts';
import { lastRun } from '../status/index.ts';

export interface BranchPlan {
  project: Project;
  checkout: Checkout;
  /** True while the pipeline is running. During that time, only the pipeline may move its branch. */
  running: boolean;
  commit(documents: Documents): Promise<void>;
}

/**
 * Opens the plan on the branch of the checkout's pipeline. Returns undefined unless that plan has tasks that
 * are missing from the checkout's copy.
 */
export async function openBranchPlan(checkout: Checkout): Promise<BranchPlan | undefined> {
  const { spec, snapshot } = lastRun(checkout) ?? {};
  if (!spec?.options.job || !snapshot) return undefined;
  const git = new Git(checkout.root);
  const plans = new PlanStore(checkout, git, spec);
  const branch = (await readBranches(git, [spec.branch])).get(spec.branch);
  const documents = branch && (await plans.at(branch.commit));
  const copy = plans.inCheckout();
  const { stopReason } = snapshot.state;
  if (!documents || (stopReason?.reason === 'done' && !spec.options.plan)) return undefined;
  const plan = await plans.parse(documents);
  const inCopy = copy && spec.options.plan && (await plans.parse(copy)).graph.byId;
  if (inCopy && plan.tasks.every(({ id }) => inCopy.has(id))) return undefined;

  const name = `${spec.files.plan.path} on ${spec.branch}`;
  const settings = openSettings({ cwd: join(checkout.root, spec.project) });
  const running = stopReason === null;
  return {
    checkout,
    running,
    project: { ...settings, name, plan, paths: pathsOf(checkout.root, spec.files) },
    async commit(changed) {
      if (running)
        throw new UserError(
          `The pipeline is running on ${name}.`,
          'Run `ralph stop`, then this command, then `ralph resume`.',
        );
      if (branch.checkedOutIn)
        throw new UserError(
          `${spec.branch} is checked out.`,
          `Edit ${spec.files.plan.path} there, and commit it.`,
        );
      const commit = await commitFiles(
        git,
        branch.commit,
        plans.texts(changed, true, documents),
        await bookkeepingMessage(git, spec.commitTemplate, 'Update the plan'),
      );
      await moveBranch(git, spec.branch, branch.commit, commit);
      plans.saveUntracked(changed, ['ours']);
    },
  };
}
