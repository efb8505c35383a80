// Starts a run from a view, which has no command line: whatever is not changed stays as it was in the last run.
import type { RunOptions } from '../../../domain/run/spec.ts';
import type { ActionContext } from '../actions/action.ts';
import { lastRun, statusOfLastRun } from '../status/index.ts';
import { shownPlan } from '../status/views/shown-plan.ts';
import { type Started, startRun } from './start.ts';

/** An option that is given as undefined is dropped, so that the settings decide it. */
export type OptionChanges = Partial<Omit<RunOptions, 'cwd' | 'job' | 'name' | 'branch'>>;

/** `continues`: the last run has left this plan unfinished, so the new run shares its branch and its budget. */
export async function optionsLikeLast(
  context: ActionContext,
  changes: OptionChanges,
): Promise<{ options: RunOptions; continues: boolean }> {
  const { plan, ofLastRun } = await shownPlan({ ...context, plan: changes.plan ?? context.plan });
  const last = lastRun(context.checkout);
  const { job, branch, name, prompt, bypassPermissions, ...lasting } = last?.spec.options ?? { cwd: '' };
  const isUnfinished = !!last && ofLastRun && !job && last.snapshot.state.stopReason?.reason !== 'done';
  // A plan whose tasks have all been replaced has had no run.
  const continues = isUnfinished && !!(await statusOfLastRun(context.checkout))?.runId;
  const options: RunOptions = {
    ...lasting,
    ...(continues && { branch, name, prompt, bypassPermissions }),
    iterations: null,
    ...changes,
    cwd: context.cwd,
    plan: changes.plan ?? plan,
  };
  return { options, continues };
}

export async function startLikeLast(context: ActionContext, changes: OptionChanges): Promise<Started> {
  const { options, continues } = await optionsLikeLast(context, changes);
  return startRun(options, { say: context.say, ready() {} }, continues ? { commands: [] } : undefined);
}
