import { ApplicationFailure, CancellationScope, TimeoutFailure, workflowInfo } from '@temporalio/workflow';
import type { AgentInput } from '../../domain/attempt/attempt.ts';
import { LEASE_LOST, SHARED_PREFIX, type WorkerLease } from '../../domain/remote/lease.ts';
import { perform, type Request } from './activities.ts';

const hasHosts = (): boolean => workflowInfo().workflowId.startsWith(SHARED_PREFIX);

/** Whether work that had a seat failed because its host has gone silent, or has given the seat up. */
export function isLost(error: unknown): boolean {
  if (!(error instanceof Error) || !hasHosts()) return false;
  const disowned = error instanceof ApplicationFailure && error.type === LEASE_LOST;
  return disowned || error instanceof TimeoutFailure || isLost(error.cause);
}

/** Waits for a free slot on any host, and holds it for `work`. A checkout's own worker needs no asking. */
export async function withLease<Result>(
  request: Request<'takeSeat'>,
  work: (lease: WorkerLease | undefined) => Promise<Result>,
  ifLost: () => Promise<Result>,
): Promise<Result> {
  if (!hasHosts()) return work(undefined);
  const lease = await perform('takeSeat', 'Wait for a free slot', request);
  let lost = false;
  try {
    return await work(lease);
  } catch (error) {
    lost = isLost(error);
    if (!lost) throw error;
    return await ifLost();
  } finally {
    // A host frees by itself a seat that it is not told of.
    const leave = () => perform('leaveSeat', 'Free the slot', { runId: request.runId, lease });
    if (!lost) await CancellationScope.nonCancellable(leave).catch(() => {});
  }
}

export function withLeaseIn<Order extends AgentInput>(input: Order, lease: WorkerLease | undefined): Order {
  return lease ? { ...input, lease, slot: lease.slot } : input;
}

/** A stop that meets a lost host is still a stop. */
export function loss(): { kind: 'lost' | 'stopped' } {
  return { kind: CancellationScope.current().consideredCancelled ? 'stopped' : 'lost' };
}
