import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { idleStatus, type Status, summarise } from '../../../domain/reporting/status.ts';
import { namedPlan } from '../../../workspace/plan/locate.ts';
import { requireValid } from '../../../workspace/plan/read.ts';
import type { ActionContext } from '../actions.ts';
import { openBranchPlan } from '../pipeline/branch-plan.ts';
import { openProject } from '../plan/project.ts';
import type { PlanChoice } from '../plan/tasks.ts';
import { lastRun } from './index.ts';

/** The plan that a view shows, and so acts on. With none, it is the one that is found. */
export function shownPlan({ checkout, cwd, plan }: ActionContext): {
  plan: string | undefined;
  ofLastRun: boolean;
} {
  const last = lastRun(checkout);
  if (!last) return { plan, ofLastRun: false };
  const { ending } = last.snapshot.state;
  const own = resolve(checkout.root, last.spec.files.plan.path);
  // A run at work, or a pipeline at a gate, is never hidden.
  const underWay = ending === null || (!!last.spec.options.job && ending.reason !== 'done');
  if (plan !== undefined && !underWay && namedPlan(plan, cwd) !== own) return { plan, ofLastRun: false };
  return { plan: existsSync(own) ? own : plan, ofLastRun: true };
}

/** For reading and editing tasks. A pipeline's plan on its branch is what they turn to when none is named. */
export async function shownPlanChoice(context: ActionContext): Promise<PlanChoice> {
  const { plan, ofLastRun } = shownPlan(context);
  return { cwd: context.cwd, plan: ofLastRun && (await openBranchPlan(context.checkout)) ? undefined : plan };
}

/** Of a plan that the last run was not of. */
export async function statusOfPlan({ checkout, cwd, plan: named }: ActionContext): Promise<Status> {
  const { plan, name } = await openProject({ cwd, plan: named });
  return idleStatus(checkout.workflowId, name, summarise(requireValid(plan, name).tasks));
}
