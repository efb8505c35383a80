import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { type ActivitySlotInfo, type CustomSlotSupplier, Runtime, Worker } from '@temporalio/worker';
import type { Host } from '../../activities/remote/host.ts';
import type { Leases } from '../../activities/remote/leases.ts';
import { leaseQueue } from '../../domain/remote/lease.ts';
import { watchForSleep } from '../../workspace/process/sleep.ts';
import { teamCodec } from '../engine/codec.ts';
import type { Target } from '../engine/target.ts';
import { exitWhenOutdated } from '../local/outdated.ts';
import { WORKER_TUNING, workerOptions } from '../local/worker.ts';
import { measured, reportSlotMetrics } from '../telemetry.ts';
import { migrateTeamRuns } from '../upgrade/team.ts';
import { startBackgroundJobs } from './background-jobs.ts';

/** Kept low, because each open poll of a disconnected host can receive a task and hold it until its timeout. */
const POLLS = 2;
/** A second signal within this time is a duplicate of the first, sent by a library or a wrapper such as npm. */
const DUPLICATE_SIGNAL_MS = 1000;

/** Lets a worker poll for lease requests only while the host has a free slot. */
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
 * Serves a repository as one of a team's hosts. After the first SIGTERM or Ctrl-C, the host starts no more agents
 * and returns when its running agents finish. After the second, it uploads their unfinished work and returns.
 */
export async function serveHost(
  host: Host,
  target: Target,
  client: Client,
  provided: Parameters<Host['activities']>[0],
): Promise<void> {
  const { repository, leases } = host;
  watchForSleep(repository.home);
  const { logger: log } = Runtime.instance();
  for (const workflowId of await migrateTeamRuns(client, host.runs))
    log.info('Migrated a run', { workflowId });
  const { acquireLease, ...activities } = measured(host.activities(provided));
  const { workflowBundle, ...connected } = await workerOptions(target, teamCodec(repository.key));
  const common = {
    ...connected,
    interceptors: exitWhenOutdated(),
    maxConcurrentActivityTaskPolls: POLLS,
  } as const;
  const unused = { type: 'fixed-size', numSlots: 2 } as const;
  const [leaseWorker, ...workers] = await Promise.all([
    Worker.create({
      ...common,
      taskQueue: leaseQueue(repository.queue),
      activities: { acquireLease },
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
      // At shutdown, let running checks finish instead of cancelling them.
      shutdownGraceTime: '1h',
    }),
  ]);
  startBackgroundJobs(host, client, log);
  reportSlotMetrics(leases);
  const signals = new EventEmitter();
  for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => signals.emit('end'));
  const firstSignal = once(signals, 'end');
  const admitting = leaseWorker.run();
  const working = Promise.all(workers.map((worker) => worker.run()));
  log.info('Serving', {
    repository: repository.name,
    host: host.name,
    slots: leases.slots,
    queue: repository.queue,
  });
  await Promise.race([firstSignal, admitting, working]);

  const secondSignal = sleep(DUPLICATE_SIGNAL_MS).then(() => once(signals, 'end'));
  log.info('Draining', { agents: leases.all.length });
  leaseWorker.shutdown();
  await Promise.race([admitting.then(() => leases.allFree()), secondSignal]);
  await Promise.allSettled(leases.all.map((lease) => host.release(lease)));
  for (const worker of workers) worker.shutdown();
  // After a second signal, wait only long enough to report the released leases to their workflows.
  await Promise.race([working, secondSignal.then(() => sleep(2 * DUPLICATE_SIGNAL_MS))]);
  await host.runs.flush();
  log.info('Stopped');
  Runtime.instance().flushLogs();
}
