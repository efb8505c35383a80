import { CancellationScope, isCancellation, sleep } from '@temporalio/workflow';
import { budgetLeft } from '../../domain/run/budget.ts';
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
  let timer: { scope: CancellationScope; at: number } | undefined;
  // The budget may be changed at any time.
  const look = (): void => {
    const { timeMs } = budgetLeft(run.state, Date.now());
    const at = timeMs === null ? undefined : Date.now() + timeMs;
    if (unwanted() || (timeMs !== null && timeMs <= 0)) work.cancel();
    else if (at !== timer?.at) {
      timer?.scope.cancel();
      timer =
        at === undefined
          ? undefined
          : { at, scope: new CancellationScope({ cancellable: true, parent: work }) };
      const ring = (): void => {
        timer = undefined;
        look();
      };
      timer?.scope.run(() => sleep(timeMs ?? 0, { summary: 'The time budget' })).then(ring, () => {});
    }
  };
  run.watchers.add(look);
  try {
    const result = work.run(start);
    look();
    return await result;
  } catch (error) {
    if (!isCancellation(error) || CancellationScope.current().consideredCancelled) throw error;
    return undefined;
  } finally {
    run.watchers.delete(look);
    timer?.scope.cancel();
  }
}
