import { CancellationScope, condition, getExternalWorkflowHandle, setHandler } from '@temporalio/workflow';
import {
  landingLockHeld,
  needsArranging,
  type Placement,
  type QueuePosition,
  type QueueRequest,
  withArrangement,
  withLockOnJoining,
  withQueueRequest,
  wouldOvertake,
} from '../../domain/merge-queue/queue.ts';
import { isSignedObject } from '../../domain/run/signed-payload.ts';
import type { WorkflowEvent } from '../../domain/run/workflow-events.ts';
import { branchIsReserved } from '../../domain/scheduling/next-step.ts';
import { branch } from '../shared/activities.ts';
import { positionSignal, type QueueProgress, queueSignal } from '../shared/messages.ts';
import type { Run } from '../shared/run/run.ts';

/** The wait is limited, because the task ahead may have gone back to a builder. */
const REJOIN_TIMEOUT_MS = 10_000;

/** The run's side of the merge queue. It decides what each candidate is checked on, and which may land. */
export class MergeQueue {
  private positionsSent: number;
  private positionsUndelivered = 0;
  /** The workflow id of each entry's verification, by sequence number. */
  private readonly verifications: Map<number, string>;

  constructor(
    private readonly run: Run,
    earlier: QueueProgress | undefined,
  ) {
    this.positionsSent = earlier?.positionsSent ?? 0;
    this.verifications = new Map(earlier?.verifications);
    setHandler(
      queueSignal,
      (request) => {
        if (!isSignedObject(request) || request.runId !== run.state.runId) return;
        this.verifications.set(request.sequence, request.replyTo);
        this.apply(request);
      },
      { description: 'Sent by a verification to join or leave the merge queue. Ignored unless signed.' },
    );
  }

  /** Lets interrupted work join in its earlier order, so that its stored check results and its approval still apply. */
  async awaitEarlierPlace(taskId: string): Promise<void> {
    const mayJoin = (): boolean => !wouldOvertake(this.run.state, taskId);
    if (!mayJoin()) await condition(mayJoin, REJOIN_TIMEOUT_MS);
  }

  /**
   * Nothing can get ahead of a task for which the branch is reserved, so its verification need not ask for a
   * position. Returns null for any other task.
   */
  joinIfReserved(request: QueueRequest): QueuePosition | null {
    const { run } = this;
    if (!branchIsReserved(run.state) || run.state.queue.length > 0) return null;
    run.update(withLockOnJoining(run.state, request));
    const placement = run.state.queue[0]?.placement;
    return placement ? this.nextPosition(request.sequence, placement, placement.onto) : null;
  }

  /** Removes the entry of a verification that has ended while its attempt goes on. */
  remove(sequence: number): void {
    this.apply({ runId: this.run.state.runId, sequence, candidate: null });
  }

  private apply(request: QueueRequest): void {
    this.run.update(withQueueRequest(this.run.state, request));
    this.run.progressed = true;
  }

  /**
   * The queue's state, for continue-as-new. Undefined while a signal is being sent, because continue-as-new
   * would drop it.
   */
  progress(): QueueProgress | undefined {
    if (this.positionsUndelivered > 0) return undefined;
    const verifications = [...this.verifications].filter(([sequence]) =>
      this.run.state.queue.some((entry) => entry.sequence === sequence),
    );
    return { positionsSent: this.positionsSent, verifications };
  }

  /** Places the entries that have joined behind the holder of the landing lock. */
  async arrangeBehindLock(): Promise<void> {
    const [first] = this.run.state.queue;
    if (first && landingLockHeld(this.run.state)) await this.arrange(first.origin);
  }

  /** Places every entry, and gives the first one the landing lock. `head` must have been read since the last landing. */
  async arrange(head: string): Promise<void> {
    const { run } = this;
    if (!needsArranging(run.state.queue)) return;
    const { entries } = await branch.arrangeQueue({ runId: run.state.runId, queue: run.state.queue, head });
    const before = run.state.queue;
    const state = withArrangement(run.state, entries);
    const events: WorkflowEvent[] = [];
    for (const [index, { sequence, placement, hasLock, taskId, origin, rejoined }] of state.queue.entries()) {
      const earlier = before[index];
      const moved = placement?.onto !== earlier?.placement?.onto;
      if (!placement || (!moved && hasLock === earlier?.hasLock)) continue;
      this.sendPosition({ ...this.nextPosition(sequence, placement, hasLock ? head : null), rejoined });
      const behind = state.queue.slice(0, index).map((ahead) => ahead.taskId);
      if (moved && (placement.onto !== origin || earlier?.placement))
        events.push({ event: 'queued', taskId, behind, conflicts: placement.conflicts });
    }
    run.update(state, events);
  }

  private nextPosition(sequence: number, placement: Placement, head: string | null): QueuePosition {
    return { runId: this.run.state.runId, sequence, number: ++this.positionsSent, placement, head };
  }

  private sendPosition(position: QueuePosition): void {
    const verification = getExternalWorkflowHandle(this.verifications.get(position.sequence) ?? '');
    this.positionsUndelivered++;
    // The signal fails if the verification has just ended, and then needs no position.
    void CancellationScope.nonCancellable(() => verification.signal(positionSignal, position))
      .catch(() => {})
      .then(() => this.positionsUndelivered--);
  }
}
