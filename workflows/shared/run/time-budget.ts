import { condition, sleep } from '@temporalio/workflow';
import { deadlineOf, isOutOfTime, withoutSleep } from '../../../domain/run/spending/budget.ts';
import { files } from '../activities.ts';
import { cancelWhen } from '../cancellation.ts';
import type { Run } from './run.ts';

/** Past the deadline, git work gets this long to finish, so that landed work is still delivered. */
const GIT_GRACE_MS = 5000;

/** Subtracts the time that the machine has slept from the time budget's clock. */
export async function discountSleep(run: Run): Promise<void> {
  const { runId, clock, limits } = run.state;
  const { since } = clock;
  if (limits.timeMs === null || since === null) return;
  const { ms } = await run.inTurn(() => files().timeAsleep({ runId, since }));
  if (ms > 0) run.update(withoutSleep(run.state, since, ms, Date.now()));
}

/** Whether the time budget only seemed to be spent, because its clock still included machine sleep. */
export async function sleptPastDeadline(run: Run): Promise<boolean> {
  if (!isOutOfTime(run.state, Date.now())) return false;
  await discountSleep(run);
  return !isOutOfTime(run.state, Date.now());
}

/** Resolves when the time budget is spent. It follows any change of the budget, and never resolves without one. */
export async function timeIsUp(run: Run): Promise<void> {
  for (;;) {
    const deadline = deadlineOf(run.state);
    const hasMoved = (): boolean => deadlineOf(run.state) !== deadline;
    if (deadline === null) await condition(hasMoved);
    else if (deadline <= Date.now() || !(await condition(hasMoved, deadline - Date.now()))) {
      await discountSleep(run);
      if (isOutOfTime(run.state, Date.now())) return;
    }
  }
}

/** Cancels the work when the time budget is spent, and then returns undefined. */
export function withinTime<Result>(run: Run, work: () => Promise<Result>): Promise<Result | undefined> {
  return cancelWhen([() => timeIsUp(run)], work);
}

/** Like `withinTime`, for git work, which is usually quick but can hang in a hook or a signing prompt. */
export function withinTimeAndGrace<Result>(
  run: Run,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  return cancelWhen([() => timeIsUp(run).then(() => sleep(GIT_GRACE_MS))], work);
}
