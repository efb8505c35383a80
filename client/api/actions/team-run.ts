import { submittedRunFile } from '../../../workspace/remote/run-links.ts';
import { openCheckout } from '../context.ts';
import { isUnfinished, openTeamRun } from '../remote/target.ts';
import type { ActionContext } from './action.ts';

/** A copy keeps itself up to date for as long as the process lives, so each is opened only once. */
const copies = new Map<string, string>();

/**
 * If the checkout's last run is on a team's workers, a context for the local copy of that run. Once the run is
 * done, an action on the `plan` is about the checkout's own plan again.
 */
export async function onTeamRun(context: ActionContext, subject: 'run' | 'plan'): Promise<ActionContext> {
  const last = submittedRunFile(context.checkout).read();
  if (!last) return context;
  const key = `${last.url} ${last.branchId}`;
  const cwd = copies.get(key) ?? (await openTeamRun(context.cwd, undefined));
  copies.set(key, cwd);
  if (subject === 'plan' && !isUnfinished(cwd)) return context;
  return { ...context, cwd, checkout: openCheckout(cwd), origin: context.cwd };
}
