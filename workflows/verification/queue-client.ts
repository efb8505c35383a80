import {
  CancellationScope,
  condition,
  getExternalWorkflowHandle,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { AttemptKey } from '../../domain/attempt/attempt.ts';
import type { QueuePosition, QueueRequest } from '../../domain/merge-queue/queue.ts';
import { isSignedObject } from '../../domain/run/signed-payload.ts';
import type { Candidate } from '../../domain/verification/verification.ts';
import { cancelWhen } from '../shared/cancellation.ts';
import { positionSignal, queueSignal } from '../shared/messages.ts';

/** A verification's side of the merge queue. The run removes the entry when the verification ends. */
export class QueueClient {
  private lastReturned: QueuePosition | null = null;
  private rejoined = false;
  /** Set if nothing can wait behind this candidate. */
  private readonly isAlone: boolean;

  /** `latest` is given if the run has put the candidate into the queue already. */
  constructor(
    private readonly key: AttemptKey,
    private latest: QueuePosition | null,
  ) {
    this.isAlone = latest !== null;
    setHandler(
      positionSignal,
      (position) => {
        const isOurs =
          isSignedObject(position) && position.runId === key.runId && position.sequence === key.sequence;
        if (!isOurs || !!position.rejoined !== this.rejoined) return;
        if (position.number > (this.latest?.number ?? 0)) this.latest = position;
      },
      {
        description: "Sent by the run: this candidate's position in the merge queue. Ignored unless signed.",
      },
    );
  }

  join({ commit, tree }: Candidate): void {
    if (!this.latest) void this.send({ commit, tree });
  }

  /** Whether to leave the queue while a failure is repeated. A candidate does that only once. */
  get leavesAtFirstFailure(): boolean {
    return !this.isAlone && !this.rejoined;
  }

  /** Leaves the queue, so that the entries behind can land while this verification continues. */
  leave(): Promise<void> {
    return this.send(null);
  }

  /** Joins at the back. `leave` must have returned, because signals can overtake each other. */
  rejoin(candidate: Candidate): void {
    this.rejoined = true;
    this.latest = null;
    this.lastReturned = null;
    this.join(candidate);
  }

  private send(candidate: QueueRequest['candidate']): Promise<void> {
    const { workflowId, parent } = workflowInfo();
    const { runId, sequence } = this.key;
    const request = { runId, sequence, candidate, rejoined: this.rejoined, replyTo: workflowId };
    const run = getExternalWorkflowHandle(parent?.workflowId ?? '');
    // The signal fails only if the run has closed, which ends this workflow too.
    return CancellationScope.nonCancellable(() => run.signal(queueSignal, request)).catch(() => {});
  }

  /** Waits for a position that this method has not returned yet. */
  async nextPosition(): Promise<QueuePosition> {
    await condition(() => this.latest !== this.lastReturned);
    this.lastReturned = this.latest;
    return this.latest as QueuePosition;
  }

  /** Cancels the work, and returns undefined, if the candidate is moved onto other code meanwhile. */
  whilePlacedOn<Result>(onto: string, work: () => Promise<Result>): Promise<Result | undefined> {
    return cancelWhen([() => condition(() => this.latest?.placement.onto !== onto)], work);
  }
}
