import type { Status } from '../../../../domain/reporting/status.ts';
import type { ActionContext } from '../../actions.ts';
import { withSelectedRun } from '../../context.ts';
import { statusOfPlan } from '../index.ts';
import { layoutOf, statusOfRun, storedStatus } from '../runs/past-runs.ts';
import { shownPlan } from './shown-plan.ts';

/** Calls `work` so that it reads and steers the run with this id. A named run, such as a backlog's, has its own state. */
export function inRun<Result>(
  context: ActionContext,
  runId: string | undefined,
  work: (own: ActionContext) => Result,
): Result {
  const { checkout, cwd } = context;
  const name = runId && /^[\d-]+$/.test(runId) && layoutOf(checkout, cwd).nameOf(runId);
  if (!name) return work(context);
  return withSelectedRun(name, () =>
    work({ ...context, checkout: checkout.main.named(name), plan: undefined }),
  );
}

/**
 * The status of a run. Without an id, that of the last run, or of the shown plan if the last run had another.
 * `current` is false if it is a record of the past, which commands do not act on.
 */
export async function shownRun(
  context: ActionContext,
  runId: string | undefined,
): Promise<{ status: Status; current: boolean }> {
  const { checkout, cwd } = context;
  if (!runId) {
    const { plan, ofLastRun } = await shownPlan(context);
    const status = await (ofLastRun ? statusOfRun(checkout, cwd, runId) : statusOfPlan({ ...context, plan }));
    return { status, current: true };
  }
  const status = await statusOfRun(checkout, cwd, runId);
  // The last run is `idle` if its plan has been changed since it ended.
  const ended = status.state === 'idle' && storedStatus(checkout, cwd, runId);
  return { status: ended || status, current: !ended && runId === checkout.spec.read()?.runId };
}
