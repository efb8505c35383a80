import {
  ActivityCancellationType,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  scheduleActivity,
  scheduleLocalActivity,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities as Local, RemoteActivities } from '../../activities/contract.ts';
import { HOST_TIMEOUT_MS, leaseQueue, type WorkerLease } from '../../domain/remote/lease.ts';
import { isSignedObject, UNSIGNED_INPUT } from '../../domain/run/signed-payload.ts';

type Activities = Local & RemoteActivities;

const OPTIONS: ActivityOptions = {
  // Every process has its own timeout from the settings; the heartbeat is what notices a dead worker.
  startToCloseTimeout: '30 days',
  heartbeatTimeout: '15s',
  // The worker gives up much sooner on real errors. This many attempts are for crashes.
  retry: { initialInterval: '200ms', maximumInterval: '10s', maximumAttempts: 200 },
  // A stop is reported only once the processes are gone.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

const agentRetry = { ...OPTIONS.retry, initialInterval: '1s' } as const;
/** Where they differ. An agent is retried when its provider has an outage, and a notice when its webhook has. */
const RETRIES: Partial<Record<keyof Activities, ActivityOptions['retry']>> = {
  runAgent: agentRetry,
  diagnose: agentRetry,
  review: agentRetry,
  runPrelude: agentRetry,
  ask: agentRetry,
  publishBranch: agentRetry,
  takeSeat: { ...OPTIONS.retry, maximumAttempts: Number.POSITIVE_INFINITY },
  notify: { initialInterval: '1s', maximumAttempts: 3 },
};

/** Anyone who reaches the server can start a workflow or complete an activity; only signed data is acted on. */
export function trusted<Value>(value: Value, what: string): Value {
  if (isSignedObject(value)) return value;
  throw ApplicationFailure.nonRetryable(
    `Refused ${what}: it is not signed with ralph's key.`,
    UNSIGNED_INPUT,
  );
}

type Name = keyof Activities;
export type Request<N extends Name> = Parameters<Activities[N]>[0];
export type Result<N extends Name> = Awaited<ReturnType<Activities[N]>>;

/** Whatever has a seat goes to the host of that seat, which is taken for lost if it does not take it up. */
function routeOf(name: Name, request: object): Partial<ActivityOptions> {
  if (name === 'takeSeat') return { taskQueue: leaseQueue(workflowInfo().taskQueue) };
  const { input, lease = input?.lease } = request as { lease?: WorkerLease; input?: { lease?: WorkerLease } };
  return lease ? { taskQueue: lease.queue, scheduleToStartTimeout: HOST_TIMEOUT_MS } : {};
}

/** Runs an activity. The summary labels it in Temporal's UI. */
export async function perform<N extends Name>(
  name: N,
  summary: string,
  request: Request<N>,
): Promise<Result<N>> {
  return trusted(
    await scheduleActivity<Result<N>>(name, [request], {
      ...OPTIONS,
      ...routeOf(name, request),
      retry: RETRIES[name] ?? OPTIONS.retry,
      summary,
    }),
    `the result of ${name}`,
  );
}

/** For brief bookkeeping: a local activity saves a round trip, and its input stays out of the history. */
export async function performLocally<N extends Name>(
  name: N,
  summary: string,
  request: Request<N>,
): Promise<Result<N>> {
  const options = { startToCloseTimeout: '30m', retry: OPTIONS.retry, summary } as const;
  const result = await CancellationScope.nonCancellable(() =>
    scheduleLocalActivity<Result<N>>(name, [request], options),
  );
  return trusted(result, `the result of ${name}`);
}
