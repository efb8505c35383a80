import { CancellationScope, isCancellation, sleep } from '@temporalio/workflow';
import { budgetLeft } from '../domain/budget.ts';
import type { Run } from './run.ts';

/**
 * Waits for long work, and cancels it when the run's time is up or it is `unwanted`. Returns undefined if
 * that left it with no result.
 */
export async function withinTime<Result>(
  run: Run,
  start: () => Promise<Result>,
  unwanted = (): boolean => false,
): Promise<Result | undefined> {
  const work = new CancellationScope();
  let timer: CancellationScope | undefined;
  // The budget may be changed at any time, so the timer is set afresh at every change.
  const look = (): void => {
    const { timeMs } = budgetLeft(run.state, Date.now());
    timer?.cancel();
    timer = undefined;
    if (unwanted() || (timeMs !== null && timeMs <= 0)) work.cancel();
    else if (timeMs !== null) {
      timer = new CancellationScope();
      timer.run(() => sleep(timeMs, { summary: 'The time budget' })).then(look, () => {});
    }
  };
  try {
    return await run.during(work.run(start), look);
  } catch (error) {
    if (!isCancellation(error) || CancellationScope.current().consideredCancelled) throw error;
    return undefined;
  } finally {
    timer?.cancel();
  }
}
