import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { namedPlan } from '../../../../workspace/plan/files/locate.ts';
import type { ActionContext } from '../../actions.ts';
import { pipelinePlanIn } from '../../pipeline/branch-plan.ts';
import type { PlanChoice } from '../../plan/current-plan.ts';
import { newerPlan } from '../../plan/newer-plan.ts';
import { lastRun, ranAnotherTag } from '../index.ts';

/**
 * The plan that the dashboard or the MCP server shows and acts on. If `plan` is undefined, ralph looks for a
 * plan.
 */
export async function shownPlan({ checkout, cwd, plan }: ActionContext): Promise<{
  plan: string | undefined;
  ofLastRun: boolean;
}> {
  const last = lastRun(checkout);
  if (!last) return { plan, ofLastRun: false };
  const { stopReason } = last.snapshot.state;
  const own = resolve(checkout.root, last.spec.files.plan.path);
  // A running run, or a pipeline that waits for approval, is shown even if another plan was named.
  const underWay = stopReason === null || (!!last.spec.options.job && stopReason.reason !== 'done');
  if (plan !== undefined && !underWay && namedPlan(plan, cwd) !== own) return { plan, ofLastRun: false };
  const newer = plan === undefined && (await newerPlan(checkout));
  if (newer) return { plan: newer, ofLastRun: false };
  if (!underWay && ranAnotherTag(checkout, last.spec)) return { plan: own, ofLastRun: false };
  return { plan: existsSync(own) ? own : plan, ofLastRun: true };
}

/**
 * The shown plan, as an argument for the task operations. For a plan on a pipeline's branch it names no file,
 * because those operations then open that plan themselves.
 */
export async function shownPlanChoice(context: ActionContext): Promise<PlanChoice> {
  const { plan, ofLastRun } = await shownPlan(context);
  return {
    cwd: context.cwd,
    plan: ofLastRun && (await pipelinePlanIn({ cwd: context.cwd })) ? undefined : plan,
  };
}
