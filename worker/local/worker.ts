import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { PayloadCodec } from '@temporalio/common';
import {
  NativeConnection,
  type NativeConnectionOptions,
  Worker,
  type WorkerOptions,
} from '@temporalio/worker';
import { packageFile } from '../../workspace/files.ts';
import { watchForSleep } from '../../workspace/process/sleep.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { homeCodec } from '../engine/codec.ts';
import { connectClient, embeddedTarget } from '../engine/connect.ts';
import { externalTarget, type Target } from '../engine/target.ts';
import { isLocked } from '../supervisor/lock.ts';
import { serverAddress, serverRecord, showLife, startLock } from '../supervisor/records.ts';
import { installRuntime, measured, type Telemetry } from '../telemetry.ts';
import { createActivities } from './activities.ts';
import { closeOut, describeOpen, releaseOrphans } from './open-run.ts';

const LOOK_MS = 1000;
const IDENTITY = `ralph-${process.pid}@${hostname()}`;

export const WORKER_TUNING = {
  // With the defaults, a stop is noticed after many seconds, and a new worker waits ten for the dead one's tasks.
  maxHeartbeatThrottleInterval: '200ms',
  stickyQueueScheduleToStartTimeout: '1s',
  maxCachedWorkflows: 100,
  // A history that cannot be replayed would otherwise hang for ever. A failed run carries on from git when resumed.
  workflowFailureErrorTypes: { '*': ['NondeterminismError'] },
  workflowThreadPoolSize: 1,
} satisfies Partial<WorkerOptions>;

/** What every worker has, whichever queue it polls. */
export async function workerOptions(
  target: Target,
  codec: PayloadCodec,
): Promise<
  Pick<WorkerOptions, 'connection' | 'namespace' | 'identity' | 'workflowBundle' | 'dataConverter'>
> {
  return {
    connection: await NativeConnection.connect(target.connection as NativeConnectionOptions),
    namespace: target.namespace,
    identity: IDENTITY,
    workflowBundle: { codePath: packageFile('dist/workflows.cjs') },
    dataConverter: { payloadCodecs: [codec] },
  };
}

/** Serves a checkout's runs until none is open or, in the `foreground`, until the process is ended. */
export async function runWorker(checkout: Checkout, foreground?: Telemetry): Promise<void> {
  const { home, workflowId } = checkout;
  setInterval(() => showLife(checkout), LOOK_MS);
  watchForSleep(home);
  installRuntime(foreground ?? {});
  const external = externalTarget();
  const target = external ?? (await embeddedTarget(home));
  const client = await connectClient(target, homeCodec(home));
  const activities = createActivities(checkout);
  const [worker] = await Promise.all([
    Worker.create({
      ...WORKER_TUNING,
      ...(await workerOptions(target, homeCodec(home))),
      taskQueue: workflowId,
      activities: foreground ? measured(activities) : activities,
    }),
    releaseOrphans(client, workflowId, IDENTITY),
  ]);

  const watch = async (): Promise<void> => {
    for (let wasOpen = true; existsSync(home.dir); ) {
      await sleep(LOOK_MS);
      const server = external ? null : serverRecord(home).read();
      if (server && serverAddress(server) !== target.connection.address)
        throw new Error('The server has moved to another port.');
      const open = await hasOpenRun(client, checkout);
      if (!open && wasOpen) await closeOut(checkout);
      if (!open && !foreground) return;
      wasOpen = open;
    }
  };
  await Promise.race([worker.run(), watch()]);
}

/** A run that a command is starting counts as open, and so does any while the server cannot say. */
async function hasOpenRun(client: Client, checkout: Checkout): Promise<boolean> {
  const starting = (): Promise<boolean> => isLocked(startLock(checkout));
  if (await starting()) return true;
  const open = await client
    .withDeadline(Date.now() + 2 * LOOK_MS, () => describeOpen(client, checkout.workflowId))
    .catch(() => true);
  return !!open || starting();
}
