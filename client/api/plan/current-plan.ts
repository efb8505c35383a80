// Finds and opens the plan that a command acts on.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { NoPlanError } from '../../../workspace/plan/files/locate.ts';
import { type Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { openCheckout } from '../context.ts';
import { type BranchPlan, pipelinePlanIn } from '../pipeline/branch-plan.ts';
import { lastRun } from '../status/index.ts';
import { newerPlan } from './newer-plan.ts';
import { openProject, openSettings, type Project } from './project.ts';

export interface PlanChoice {
  cwd: string;
  /** The plan file. The default is the plan of the checkout's last run, or else the plan that ralph finds. */
  plan?: string;
}

export interface OpenedPlan extends Partial<Pick<BranchPlan, 'commit'>> {
  project: Project;
  /** Set only if the checkout's last run used this plan. */
  checkout: Checkout | undefined;
}

/** The file of the plan that commands act on by default. Undefined if ralph has to look for a plan. */
async function currentPlanFile(checkout: Checkout, cwd: string): Promise<string | undefined> {
  const spec = checkout.spec.read();
  if (!spec) return undefined;
  const last = spec.options.plan ?? resolve(checkout.root, spec.files.plan.path);
  const isDone = checkout.snapshot.read()?.state.stopReason?.reason === 'done';
  // In a monorepo, a finished run says nothing about the plan of another package.
  if (isDone && openSettings({ cwd }).dir !== join(checkout.root, spec.project)) return undefined;
  return (await newerPlan(checkout)) ?? (existsSync(last) ? last : undefined);
}

export async function openCurrentPlan({ cwd, plan }: PlanChoice): Promise<OpenedPlan> {
  const root = repositoryRoot(cwd);
  const checkout = root === undefined ? undefined : openCheckout(root);
  const spec = checkout?.spec.read();
  const last = spec && checkout && (spec.options.plan ?? resolve(checkout.root, spec.files.plan.path));
  const file = plan ?? (checkout && (await currentPlanFile(checkout, cwd)));
  const project = await openProject({ cwd, plan: file }).catch((error) => {
    if (file === undefined && last && existsSync(last)) return openProject({ cwd, plan: last });
    throw error;
  });
  const isLast = project.paths.plan === last && project.paths.tool?.tag === spec?.files.tool?.tag;
  return { project, checkout: isLast ? checkout : undefined };
}

/** Like `openCurrentPlan`, but also finds the plan of a pipeline or a team's run: a draft, or a plan on a branch. */
export async function openWorkingPlan(choice: PlanChoice): Promise<OpenedPlan> {
  const ofPipeline = await pipelinePlanIn(choice);
  if (ofPipeline) return ofPipeline;
  if (choice.plan === undefined) requireNotDrafting(choice.cwd);
  return openCurrentPlan(choice);
}

/** While a planner writes the current plan, an older plan in the checkout must not stand in for it. */
function requireNotDrafting(cwd: string): void {
  const { spec, snapshot } = (repositoryRoot(cwd) && lastRun(openCheckout(cwd))) || {};
  const { job, plan } = spec?.options ?? {};
  if (job && plan === undefined && snapshot?.state.stopReason === null)
    throw new NoPlanError(
      `The pipeline "${job.title}" has no plan yet.`,
      'Wait for it with `ralph attach`, or name another plan with --plan.',
    );
}

/** The plan's name, as shown in messages. */
export async function planName(choice: PlanChoice): Promise<string> {
  return (await openWorkingPlan(choice)).project.name;
}
