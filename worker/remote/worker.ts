import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { type ActivitySlotInfo, type CustomSlotSupplier, Runtime, Worker } from '@temporalio/worker';
import type { RemoteActivities } from '../../activities/contract.ts';
import type { Host } from '../../activities/remote/host.ts';
import type { Leases } from '../../activities/remote/leases.ts';
import { leaseQueue } from '../../domain/remote/lease.ts';
import { watchForSleep } from '../../workspace/process/sleep.ts';
import { teamCodec } from '../engine/codec.ts';
import type { Target } from '../engine/target.ts';
import { exitWhenOutdated } from '../local/outdated.ts';
import { WORKER_TUNING, workerOptions } from '../local/worker.ts';
import { measured, showSlots } from '../telemetry.ts';
import { startBackgroundJobs } from './background-jobs.ts';

/** A poll by a host that has been cut off swallows a task until that times out, so there are few. */
const POLLS = 2;
const ECHO_MS = 1000;

/** Has a worker poll for an agent only while the host has a slot for it. */
function freeSlots(leases: Leases): CustomSlotSupplier<ActivitySlotInfo> {
  return {
    type: 'custom',
    reserveSlot: (_, signal) => leases.reserve(signal).then(() => ({})),
    tryReserveSlot: () => null,
    markSlotUsed() {},
    releaseSlot: () => leases.unreserve(),
  };
}

/**
 * Serves a repository beside its other hosts. At a first SIGTERM or Ctrl-C it takes on no more agents, and returns
 * once its own have finished. At a second it hands their work over as it is.
 */
export async function serveHost(
  host: Host,
  target: Target,
  client: Client,
  openRun: RemoteActivities['openRun'],
): Promise<void> {
  const { repository, leases } = host;
  watchForSleep(repository.home);
  const { logger: log } = Runtime.instance();
  const { takeSeat, ...activities } = measured(host.activities(openRun));
  const { workflowBundle, ...connected } = await workerOptions(target, teamCodec(repository.key));
  const common = {
    ...connected,
    interceptors: exitWhenOutdated(),
    // Hosts are many and heartbeats are billed, so a stop takes a moment longer than on the embedded engine.
    maxHeartbeatThrottleInterval: '2s',
    maxConcurrentActivityTaskPolls: POLLS,
  } as const;
  const unused = { type: 'fixed-size', numSlots: 2 } as const;
  const [door, ...workers] = await Promise.all([
    Worker.create({
      ...common,
      taskQueue: leaseQueue(repository.queue),
      activities: { takeSeat },
      maxConcurrentActivityTaskPolls: 1,
      tuner: {
        activityTaskSlotSupplier: freeSlots(leases),
        workflowTaskSlotSupplier: unused,
        localActivityTaskSlotSupplier: unused,
        nexusTaskSlotSupplier: unused,
      },
    }),
    Worker.create({
      ...common,
      taskQueue: host.queue,
      activities,
      maxConcurrentActivityTaskExecutions: 1000,
    }),
    Worker.create({
      ...WORKER_TUNING,
      ...common,
      taskQueue: repository.queue,
      workflowBundle,
      activities,
      stickyQueueScheduleToStartTimeout: '5s',
      maxConcurrentWorkflowTaskPolls: 2 * POLLS,
      // Its own checks end first, rather than being cancelled.
      shutdownGraceTime: '1h',
    }),
  ]);
  startBackgroundJobs(host, client, log);
  showSlots(leases);
  const signals = new EventEmitter();
  for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => signals.emit('end'));
  const asked = once(signals, 'end');
  const admitting = door.run();
  const working = Promise.all(workers.map((worker) => worker.run()));
  log.info('Serving', {
    repository: repository.name,
    host: host.name,
    slots: leases.slots,
    queue: repository.queue,
  });
  await Promise.race([asked, admitting, working]);

  // A library, or a wrapper such as npm, raises the same signal once more.
  const again = sleep(ECHO_MS).then(() => once(signals, 'end'));
  log.info('Draining', { agents: leases.all.length });
  door.shutdown();
  await Promise.race([admitting.then(() => leases.allFree()), again]);
  await Promise.allSettled(leases.all.map((taken) => host.release(taken)));
  for (const worker of workers) worker.shutdown();
  // Long enough to tell the workflows of the work that was given up.
  await Promise.race([working, again.then(() => sleep(2 * ECHO_MS))]);
  await host.runs.flush();
  log.info('Stopped');
  Runtime.instance().flushLogs();
}
