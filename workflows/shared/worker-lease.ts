import { ApplicationFailure, CancellationScope, TimeoutFailure, workflowInfo } from '@temporalio/workflow';
import type { AgentOrder } from '../../domain/attempt/attempt.ts';
import { SEAT_LOST, type Seat, SHARED_PREFIX } from '../../domain/remote/lease.ts';
import { perform, type Request } from './activities.ts';

const hasHosts = (): boolean => workflowInfo().workflowId.startsWith(SHARED_PREFIX);

/** Whether work that had a seat failed because its host has gone silent, or has given the seat up. */
export function isLost(error: unknown): boolean {
  if (!(error instanceof Error) || !hasHosts()) return false;
  const disowned = error instanceof ApplicationFailure && error.type === SEAT_LOST;
  return disowned || error instanceof TimeoutFailure || isLost(error.cause);
}

/** Waits for a free slot on any host, and holds it for `work`. A checkout's own worker needs no asking. */
export async function withSeat<Result>(
  request: Request<'takeSeat'>,
  work: (seat: Seat | undefined) => Promise<Result>,
  ifLost: () => Promise<Result>,
): Promise<Result> {
  if (!hasHosts()) return work(undefined);
  const seat = await perform('takeSeat', 'Wait for a free slot', request);
  let lost = false;
  try {
    return await work(seat);
  } catch (error) {
    lost = isLost(error);
    if (!lost) throw error;
    return await ifLost();
  } finally {
    // A host frees by itself a seat that it is not told of.
    const leave = () => perform('leaveSeat', 'Free the slot', { runId: request.runId, seat });
    if (!lost) await CancellationScope.nonCancellable(leave).catch(() => {});
  }
}

export function seated<Order extends AgentOrder>(order: Order, seat: Seat | undefined): Order {
  return seat ? { ...order, seat, slot: seat.slot } : order;
}

/** A stop that meets a lost host is still a stop. */
export function loss(): { kind: 'lost' | 'stopped' } {
  return { kind: CancellationScope.current().consideredCancelled ? 'stopped' : 'lost' };
}
