import { CancellationScope, isCancellation } from '@temporalio/workflow';

/**
 * Runs `work`, and cancels it as soon as any of the `triggers` resolves. Returns undefined if the work ended
 * with that cancellation. A cancellation of the caller's own scope is thrown as usual.
 */
export async function cancelWhen<Result>(
  triggers: readonly (() => Promise<unknown>)[],
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const [workScope, triggerScope] = [new CancellationScope(), new CancellationScope()];
  try {
    const result = workScope.run(work);
    triggerScope
      .run(() => Promise.race(triggers.map((trigger) => trigger())))
      .then(
        () => workScope.cancel(),
        () => {},
      );
    return await result;
  } catch (error) {
    if (!isCancellation(error) || isCancelled()) throw error;
    return undefined;
  } finally {
    triggerScope.cancel();
  }
}

export function isCancelled(): boolean {
  return CancellationScope.current().consideredCancelled;
}
