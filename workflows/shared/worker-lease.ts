import { ApplicationFailure, CancellationScope, TimeoutFailure, workflowInfo } from '@temporalio/workflow';
import type { InRun } from '../../activities/contract.ts';
import type { SlotInput } from '../../domain/attempt/attempt.ts';
import { LEASE_LOST, leaseQueue, type WorkerLease } from '../../domain/remote/lease.ts';
import { leases, team } from './activities.ts';
import { isCancelled } from './cancellation.ts';
import { isTeamRun } from './routing.ts';

/** Whether leased work failed because its host stopped answering, or gave up the lease. */
export function isHostLost(error: unknown): boolean {
  if (!(error instanceof Error) || !isTeamRun()) return false;
  const givenUp = error instanceof ApplicationFailure && error.type === LEASE_LOST;
  return givenUp || error instanceof TimeoutFailure || isHostLost(error.cause);
}

type LeaseRequest = InRun & { taskId: string | null };

export function acquireLease(request: LeaseRequest): Promise<WorkerLease> {
  const options = { summary: 'Wait for a free slot', taskQueue: leaseQueue(workflowInfo().taskQueue) };
  return leases.acquireLease.executeWithOptions(options, [request]);
}

/** Waits for a free slot on any of a team's hosts, and holds it during `work`. A local run needs no lease. */
export async function withLease<Result>(
  request: LeaseRequest,
  work: (lease: WorkerLease | undefined) => Promise<Result>,
  ifHostLost: () => Promise<Result>,
  acquire = acquireLease,
): Promise<Result> {
  if (!isTeamRun()) return work(undefined);
  const lease = await acquire(request);
  let lost = false;
  try {
    return await work(lease);
  } catch (error) {
    lost = isHostLost(error);
    if (!lost) throw error;
    return await ifHostLost();
  } finally {
    // If this fails, the host frees the slot by itself later.
    const release = () => team.releaseLease({ runId: request.runId, lease });
    if (!lost) await CancellationScope.nonCancellable(release).catch(() => {});
  }
}

export function onLease<Input extends SlotInput>(input: Input, lease: WorkerLease | undefined): Input {
  return lease ? { ...input, lease, slot: lease.slot } : input;
}

/** If a host is lost while its work is being cancelled, the work counts as stopped. */
export function hostLostOutcome(): { kind: 'lost' | 'stopped' } {
  return { kind: isCancelled() ? 'stopped' : 'lost' };
}
