import { RunContext } from '../../activities/context.ts';
import type { Activities } from '../../activities/contract.ts';
import { activitiesOf, notThisRun } from '../../activities/index.ts';
import { activityWrapper } from '../../activities/wrapper.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';

/** For a checkout's own worker, which serves the run that the owner-only spec names. */
export function createActivities(checkout: Checkout): Activities {
  let run: RunContext | undefined;
  return activitiesOf(checkout, activityWrapper(checkout.disks), (runId) => {
    if (run?.spec.runId === runId) return run;
    const spec = checkout.spec.read();
    if (!spec || spec.runId !== runId) throw notThisRun();
    run = new RunContext(checkout, spec);
    return run;
  });
}
