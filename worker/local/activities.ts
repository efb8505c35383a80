import { RunContext } from '../../activities/context.ts';
import type { Activities } from '../../activities/contract.ts';
import { activitiesOf, notThisRun } from '../../activities/index.ts';
import { activityWrapper } from '../../activities/wrapper.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';

/** The contexts of the runs that a worker serves, by run id. */
export class RunContexts {
  private readonly contexts = new Map<string, RunContext>();

  /** A run id is accepted only if it is in the scope's spec, which only the user can write. */
  get(checkout: Checkout, runId: string): RunContext {
    const known = this.contexts.get(runId);
    if (known?.checkout.id === checkout.id) return known;
    const spec = checkout.spec.read();
    if (!spec || spec.runId !== runId) throw notThisRun();
    this.release(checkout);
    const context = new RunContext(checkout, spec);
    this.contexts.set(runId, context);
    return context;
  }

  /** Drops the context of the scope's run, once that run has closed or been replaced. */
  release({ id }: Checkout): void {
    for (const [runId, { checkout }] of this.contexts) if (checkout.id === id) this.contexts.delete(runId);
  }
}

/** The activities for the task queue of one scope. */
export function createActivities(checkout: Checkout, contexts: RunContexts): Activities {
  return activitiesOf(checkout, activityWrapper(checkout.disks), (runId) => contexts.get(checkout, runId));
}
