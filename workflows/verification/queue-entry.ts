import {
  CancellationScope,
  condition,
  getExternalWorkflowHandle,
  isCancellation,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { AttemptInput } from '../../domain/attempt/attempt.ts';
import type { Placement, QueuePosition } from '../../domain/merge-queue/queue.ts';
import { isSignedObject } from '../../domain/run/signed-payload.ts';
import { placeSignal, queueSignal } from '../shared/messages.ts';

export type Placed = QueuePosition & { placement: Placement };

/** An attempt's side of the merge queue. One that works alone needs no word with the loop. */
export class Ticket {
  private alone: boolean;
  private askedToYield = false;
  private stay = 0;
  private inQueue = false;
  private place: Placed | undefined;
  private sent: Promise<unknown> = Promise.resolve();

  constructor(private readonly input: AttemptInput) {
    this.alone = input.alone;
    const description = 'Sent by the loop: its place in the merge queue. Ignored unless signed.';
    setHandler(placeSignal, (place) => this.take(place), { description });
  }

  private take(place: QueuePosition): void {
    if (!isSignedObject(place) || place.sequence !== this.input.key.sequence) return;
    const { placement, stay, number } = place;
    if (placement === null) {
      this.askedToYield = true;
      if (this.alone && !this.inQueue) this.leave();
    } else if (stay === this.stay && number > (this.place?.number ?? 0)) this.place = { ...place, placement };
  }

  private send(tree: string | null): void {
    const { runId, sequence } = this.input.key;
    const request = { runId, sequence, stay: this.stay, tree };
    const loop = getExternalWorkflowHandle(workflowInfo().parent?.workflowId ?? '');
    this.sent = this.sent.then(() =>
      CancellationScope.nonCancellable(() => loop.signal(queueSignal, request)),
    );
    // A loop that is gone has ended this workflow too.
    this.sent.catch(() => {});
  }

  join(tree: string): void {
    const { key, origin, projectCheck } = this.input;
    const stay = ++this.stay;
    const placement = { onto: origin, tree, commit: origin, conflicts: [] };
    this.inQueue = true;
    this.place = this.alone
      ? { sequence: key.sequence, stay, number: 1, placement, head: origin, projectCheck }
      : undefined;
    if (!this.alone) this.send(tree);
  }

  /** For an attempt that goes on without landing for now. One that ends need not say so. */
  leave(): void {
    const held = this.alone ? this.askedToYield : this.inQueue;
    this.inQueue = false;
    if (!held) return;
    this.alone = false;
    this.send(null);
  }

  /** Waits for a place that is later than the given one. */
  async after(last: Placed | undefined): Promise<Placed> {
    if (this.place === last) await condition(() => this.place !== last);
    return this.place as Placed;
  }

  /** Undefined if the work was cut short, since the code ahead of it has changed. */
  async whileOn<Result>({ onto }: Placement, work: () => Promise<Result>): Promise<Result | undefined> {
    const scope = new CancellationScope();
    const outdated = (): boolean => this.place?.placement.onto !== onto;
    let settled = false;
    void CancellationScope.nonCancellable(() => condition(() => settled || outdated())).then(() => {
      if (!settled) scope.cancel();
    });
    try {
      return await scope.run(work);
    } catch (error) {
      if (!isCancellation(error) || CancellationScope.current().consideredCancelled) throw error;
      return undefined;
    } finally {
      settled = true;
    }
  }
}
