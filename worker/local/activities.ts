import { statSync } from 'node:fs';
import { RunContext } from '../../activities/context.ts';
import type { Activities, ForgeActivities } from '../../activities/contract.ts';
import type { Backend } from '../../activities/forge/backend.ts';
import { forgeActivities } from '../../activities/forge/index.ts';
import { activitiesOf, notThisRun } from '../../activities/index.ts';
import { activityWrapper } from '../../activities/wrapper.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';

export type OpenBackend = (scope: Checkout) => Promise<Backend>;

/** The contexts of the runs that a worker serves, by run id. */
export class RunContexts {
  private readonly contexts = new Map<string, RunContext>();
  private readonly specWrittenAt = new WeakMap<RunContext, number | undefined>();

  /** A run id is accepted only if it is in the scope's spec, which only the user can write. */
  get(checkout: Checkout, runId: string): RunContext {
    const known = this.contexts.get(runId);
    const isKnown = known?.checkout.id === checkout.id;
    const writtenAt = statSync(checkout.spec.path, { throwIfNoEntry: false })?.mtimeMs;
    if (isKnown && writtenAt === this.specWrittenAt.get(known)) return known;
    const spec = checkout.spec.read();
    if (isKnown) {
      // `ralph resume` and `ralph requeue` rewrite the spec if the user has changed a setting.
      if (spec?.runId === runId) known.reconfigure(spec);
      this.specWrittenAt.set(known, writtenAt);
      return known;
    }
    if (!spec || spec.runId !== runId) throw notThisRun();
    this.release(checkout);
    const context = new RunContext(checkout, spec);
    this.contexts.set(runId, context);
    this.specWrittenAt.set(context, writtenAt);
    return context;
  }

  /** Drops the context of the scope's run, once that run has closed or been replaced. */
  release({ id }: Checkout): void {
    for (const [runId, { checkout }] of this.contexts) if (checkout.id === id) this.contexts.delete(runId);
  }
}

/** The activities for the task queue of one scope. */
export function createActivities(
  checkout: Checkout,
  contexts: RunContexts,
  openBackend: OpenBackend,
): Activities & ForgeActivities {
  const wrap = activityWrapper(checkout.disks);
  return {
    ...activitiesOf(checkout, wrap, (runId) => contexts.get(checkout, runId)),
    ...forgeActivities(wrap, () => openBackend(checkout)),
  };
}
