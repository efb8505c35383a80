import { AsyncLocalStorage } from 'node:async_hooks';
import { setMaxListeners } from 'node:events';
import { setAwakeTimeout } from '../../process/sleep.ts';

/** Quick commands still run after a cancellation, so that a landing in progress can finish. */
const GRACE_MS = 1000;

const scopes = new AsyncLocalStorage<{ signal: AbortSignal | undefined }>();

/**
 * Makes the git commands that `work` runs cancellable. A command that is still running a second after `signal`
 * aborts (or a second after its own start, if that is later) is interrupted, and its call throws.
 */
export async function withCancellation<Result>(
  signal: AbortSignal,
  work: () => Promise<Result>,
): Promise<Result> {
  const scope: { signal: AbortSignal | undefined } = { signal };
  try {
    return await scopes.run(scope, work);
  } finally {
    // A background job that `work` started inherits the scope, but must not be cancelled after `work` has ended.
    scope.signal = undefined;
  }
}

/** Calls `interrupt` when the command that is starting now must be cancelled. Returns a function that stops watching. */
export function watchForCancellation(interrupt: () => void): () => void {
  const signal = scopes.getStore()?.signal;
  let grace: { clear(): void } | undefined;
  const startGrace = (): void => {
    grace = setAwakeTimeout(interrupt, GRACE_MS);
  };
  if (signal?.aborted) startGrace();
  else if (signal) {
    // An activity may run many commands at once, and each adds a listener.
    setMaxListeners(0, signal);
    signal.addEventListener('abort', startGrace, { once: true });
  }
  return () => {
    signal?.removeEventListener('abort', startGrace);
    grace?.clear();
  };
}
