import { runWorker } from '../../../worker/local/worker.ts';
import type { Telemetry } from '../../../worker/telemetry.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

/** Runs a checkout's worker in this process. The worker starts runs of its own the way a command does. */
export function serveCheckout(checkout: Checkout, foreground?: Telemetry): Promise<void> {
  return runWorker(
    checkout,
    async (scope) => new (await import('../forge/local-backend.ts')).LocalBackend(scope),
    foreground,
  );
}
