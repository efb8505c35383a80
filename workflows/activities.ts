import {
  ActivityCancellationType,
  type ActivityOptions,
  ApplicationFailure,
  scheduleActivity,
  scheduleLocalActivity,
} from '@temporalio/workflow';
import type { Activities, MirrorRequest } from '../activities/contract.ts';
import { isSignedObject, UNSIGNED_INPUT } from '../domain/trust.ts';

const OPTIONS: ActivityOptions = {
  // Every process has its own timeout from the settings; the heartbeat is what notices a dead worker.
  startToCloseTimeout: '30 days',
  heartbeatTimeout: '15s',
  // The worker gives up much sooner on real errors. This many attempts are for crashes.
  retry: { initialInterval: '200ms', maximumInterval: '10s', maximumAttempts: 200 },
  // A stop is reported only once the processes are gone.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

/** Anyone who reaches the server can start a workflow or complete an activity; only signed data is acted on. */
export function trusted<Value>(value: Value, what: string): Value {
  if (isSignedObject(value)) return value;
  throw ApplicationFailure.nonRetryable(
    `Refused ${what}: it is not signed with ralph's key.`,
    UNSIGNED_INPUT,
  );
}

/** Runs an activity. The summary labels it in Temporal's UI. */
export async function perform<Name extends keyof Activities>(
  name: Name,
  summary: string,
  request: Parameters<Activities[Name]>[0],
): Promise<Awaited<ReturnType<Activities[Name]>>> {
  type Result = Awaited<ReturnType<Activities[Name]>>;
  return trusted(
    await scheduleActivity<Result>(name, [request], { ...OPTIONS, summary }),
    `the result of ${name}`,
  );
}

/** A local activity, whose input stays out of the history. */
export async function mirror(request: MirrorRequest): Promise<void> {
  await scheduleLocalActivity('mirror', [request], {
    startToCloseTimeout: '1m',
    retry: { initialInterval: '200ms', maximumInterval: '10s', maximumAttempts: 200 },
    summary: 'Update .ralph/',
  });
}
