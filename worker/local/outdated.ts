import type { WorkerInterceptors } from '@temporalio/worker';
import { neverRecreate } from '../../workspace/files.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { installationChanged, installationReplaced } from '../supervisor/installation.ts';

const POLL_MS = 1000;

/**
 * Ends this process as soon as the repository has moved or ralph's own files have been replaced. Either can
 * make an activity fail through no fault of its task, so the returned interceptors also check before each
 * activity starts and before its outcome is reported. The next worker retries the activity, as after a crash.
 */
export function exitWhenOutdated(checkout?: Checkout): WorkerInterceptors {
  const check = (filesChanged: () => boolean): void => {
    const reason = checkout?.hasMoved
      ? `${checkout.root} has been moved or deleted`
      : filesChanged() && "ralph's files have been replaced";
    if (!reason) return;
    console.error(`${new Date().toISOString()} This worker is exiting, because ${reason}.`);
    process.exit(1);
  };
  if (checkout) neverRecreate(checkout.root);
  check(installationChanged);
  setInterval(() => check(installationChanged), POLL_MS);
  return {
    activity: [
      () => ({
        inbound: {
          execute(input, next) {
            check(installationReplaced);
            return next(input).finally(() => check(installationReplaced));
          },
        },
      }),
    ],
  };
}
