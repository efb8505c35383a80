import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { PayloadCodec } from '@temporalio/common';
import {
  type InjectedSinks,
  NativeConnection,
  type NativeConnectionOptions,
  Worker,
  type WorkerOptions,
} from '@temporalio/worker';
import { expectCancellation, FREQUENT_HEARTBEAT_MS } from '../../activities/heartbeat.ts';
import type { WorkerSinks } from '../../workflows/shared/messages.ts';
import { packageFile } from '../../workspace/files.ts';
import { identify } from '../../workspace/process/identity.ts';
import { watchForSleep } from '../../workspace/process/sleep.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { homeCodec } from '../engine/codec.ts';
import { connectClient, embeddedTarget } from '../engine/connect.ts';
import { defaultProfileTarget, externalTarget, type Target } from '../engine/target.ts';
import { assignedToWorker, releaseAssignment, withAssignmentLock } from '../supervisor/assignment.ts';
import { isLocked } from '../supervisor/lock.ts';
import {
  sendHeartbeat,
  serverAddress,
  serverRecord,
  startLock,
  workerRecord,
} from '../supervisor/records.ts';
import { installRuntime, measured, type Telemetry } from '../telemetry.ts';
import { migrateOpenWorkflow } from '../upgrade/local.ts';
import { createActivities, type OpenBackend, RunContexts } from './activities.ts';
import { ForgeScope } from './forge-scope.ts';
import { closeOut, describeOpen, endLeftoverChildren, releaseOrphans } from './open-run.ts';
import { exitWhenOutdated } from './outdated.ts';

const POLL_MS = 1000;
const ASSIGNMENT_POLL_MS = 200;
const IDENTITY = `ralph-${process.pid}@${hostname()}`;

const sinks: InjectedSinks<WorkerSinks> = {
  activities: { cancelRequested: { fn: ({ runId }) => expectCancellation(runId) } },
};

export const WORKER_TUNING = {
  sinks,
  // With the default, a new worker waits ten seconds for the tasks of the worker that died.
  stickyQueueScheduleToStartTimeout: '1s',
  // Both leave room for the most tasks that a run can have under way.
  maxCachedWorkflows: 300,
  maxConcurrentActivityTaskExecutions: 1000,
  // Fail a workflow whose history cannot be replayed, instead of retrying forever. `ralph resume` restarts it.
  workflowFailureErrorTypes: { '*': ['NondeterminismError'] },
  workflowThreadPoolSize: 1,
} satisfies Partial<WorkerOptions>;

/** The options that local workers and a team's workers have in common. */
export async function workerOptions(
  target: Target,
  codec: PayloadCodec,
): Promise<
  Pick<
    WorkerOptions,
    | 'connection'
    | 'namespace'
    | 'identity'
    | 'workflowBundle'
    | 'dataConverter'
    | 'maxHeartbeatThrottleInterval'
  >
> {
  return {
    connection: await NativeConnection.connect(target.connection as NativeConnectionOptions),
    namespace: target.namespace,
    identity: IDENTITY,
    workflowBundle: { codePath: packageFile('dist/workflows.cjs') },
    dataConverter: { payloadCodecs: [codec] },
    maxHeartbeatThrottleInterval: FREQUENT_HEARTBEAT_MS,
  };
}

/** What all the runs of a worker process share. */
interface WorkerProcess {
  client: Client;
  options: Awaited<ReturnType<typeof workerOptions>> & Pick<WorkerOptions, 'interceptors'>;
  contexts: RunContexts;
  openBackend: OpenBackend;
  foreground: boolean;
}

/**
 * Serves the runs of a working tree that are assigned to this process, and returns when there are none left.
 * A `foreground` worker keeps its assignment when a run closes, so it serves until the user ends it.
 */
export async function runWorker(
  checkout: Checkout,
  openBackend: OpenBackend,
  foreground?: Telemetry,
): Promise<void> {
  const { home } = checkout;
  const self = identify(process.pid);
  const assigned = (): Checkout[] => assignedToWorker(checkout, self);
  const interceptors = exitWhenOutdated(checkout);
  setInterval(() => assigned().forEach(sendHeartbeat), POLL_MS);
  watchForSleep(home);
  installRuntime(foreground ?? {});
  // If the worker was started for an external server that no variable names, see `targetOfRun`.
  const isExternal = assigned().some((run) => workerRecord(run).read()?.embedded === false);
  const external = externalTarget() ?? (isExternal ? defaultProfileTarget() : undefined);
  const target = external ?? (await embeddedTarget(home));
  const shared: WorkerProcess = {
    client: await connectClient(target, homeCodec(home)),
    options: {
      ...(await workerOptions(target, homeCodec(home))),
      interceptors,
    },
    contexts: new RunContexts(),
    openBackend,
    foreground: !!foreground,
  };

  const serving = new Set<string>();
  const failures: unknown[] = [];
  for (let runs = assigned(); runs.length > 0; runs = assigned()) {
    for (const run of runs.filter(({ id }) => !serving.has(id))) {
      serving.add(run.id);
      serveRun(run, shared).then(
        () => serving.delete(run.id),
        (error) => failures.push(error),
      );
    }
    await sleep(ASSIGNMENT_POLL_MS);
    if (failures.length > 0) throw failures[0];
    const server = external ? null : serverRecord(home).read();
    if (server && serverAddress(server) !== target.connection.address)
      throw new Error('The server has moved to another port.');
  }
}

/**
 * Polls the task queue of one scope until its run has closed. Each scope has its own queue, so that a run can
 * be resumed with another environment, on another worker, without affecting the other runs.
 */
async function serveRun(checkout: Checkout, shared: WorkerProcess): Promise<void> {
  const { client, options, contexts, openBackend, foreground } = shared;
  await migrateOpenWorkflow(client, checkout);
  const forge = checkout.isForge ? new ForgeScope(client, checkout) : undefined;
  const isOpen = (): Promise<boolean> =>
    hasOpenRun(client, checkout, () => forge?.hasWork() ?? describeOpen(client, checkout.workflowId));
  const activities = createActivities(checkout, contexts, openBackend);
  const [worker] = await Promise.all([
    Worker.create({
      ...WORKER_TUNING,
      ...options,
      taskQueue: checkout.workflowId,
      activities: foreground ? measured(activities) : activities,
    }),
    forge?.releaseOrphans(IDENTITY) ?? releaseOrphans(client, checkout.workflowId, IDENTITY),
  ]);
  await worker.runUntil(async () => {
    for (let wasOpen = true; ; ) {
      await sleep(POLL_MS);
      const open = await isOpen();
      if (!open && wasOpen && (await finishRun(checkout, shared, isOpen)) && !foreground) return;
      wasOpen = open || !foreground;
    }
  });
}

/** Cleans up after a closed run. Returns false if a command has started another run in the meantime. */
function finishRun(
  checkout: Checkout,
  { client, contexts, foreground }: WorkerProcess,
  isOpen: () => Promise<boolean>,
): Promise<boolean> {
  return withAssignmentLock(checkout, async () => {
    if (await isOpen()) return false;
    await endLeftoverChildren(client, checkout.workflowId);
    await closeOut(checkout);
    contexts.release(checkout);
    if (!foreground) releaseAssignment(checkout);
    return true;
  });
}

/** A run counts as open while a command is starting it, and while the server cannot be reached. */
async function hasOpenRun(client: Client, checkout: Checkout, ask: () => Promise<unknown>): Promise<boolean> {
  const starting = (): Promise<boolean> => isLocked(startLock(checkout));
  if (await starting()) return true;
  const open = await client.withDeadline(Date.now() + 2 * POLL_MS, ask).catch(() => true);
  return !!open || starting();
}
