import { setHandler } from '@temporalio/workflow';
import { mustWorkAlone } from '../../domain/attempt/task-record.ts';
import { landingLockHeld, type QueueEntry, queued, rearranged } from '../../domain/merge-queue/queue.ts';
import type { RunEvent } from '../../domain/reporting/events.ts';
import { isSignedObject } from '../../domain/run/signed-payload.ts';
import { recordOf } from '../../domain/run/state.ts';
import { performLocally } from '../shared/activities.ts';
import { queueSignal } from '../shared/messages.ts';
import type { ChildWorkflows } from './child-workflows.ts';
import type { Run } from './run.ts';

/** The loop's side of the merge queue: it decides what each attempt's work is checked on, and whose turn it is to land. */
export class MergeQueue {
  private told = 0;
  private askedToYield = 0;

  constructor(
    private readonly run: Run,
    private readonly team: ChildWorkflows,
  ) {
    const description = 'Sent by an attempt: it joins or leaves the merge queue. Ignored unless signed.';
    setHandler(
      queueSignal,
      (request) => {
        if (!isSignedObject(request)) return;
        run.update(queued(run.state, request));
        run.nudged = true;
      },
      { description },
    );
  }

  /** Gives the first entry its turn. `head` must have been read since the last turn ended. */
  async advance(head: string): Promise<void> {
    if (this.run.state.queue.length > 0) await this.arrange(head);
  }

  /** While an entry has the turn, places those that have come behind it. */
  async extend(): Promise<void> {
    const { state } = this.run;
    const [first] = state.queue;
    if (!first || !landingLockHeld(state)) return;
    if (first.tree !== null) return this.arrange(first.origin);
    const crowded = state.limits.parallel > 1 && !mustWorkAlone(recordOf(state, first.taskId));
    if (!crowded || this.askedToYield === first.sequence) return;
    this.askedToYield = first.sequence;
    this.tell(first, null);
  }

  private async arrange(head: string): Promise<void> {
    const { run } = this;
    const { runId, queue } = run.state;
    const { entries } = await performLocally('arrangeQueue', 'Arrange the merge queue', {
      runId,
      queue,
      head,
    });
    const before = run.state.queue;
    const state = rearranged(run.state, entries);
    const events: RunEvent[] = [];
    for (const [index, entry] of state.queue.entries()) {
      const { placement, turn, taskId, origin } = entry;
      const moved = placement?.onto !== before[index]?.placement?.onto;
      if (!placement || (!moved && turn === before[index]?.turn)) continue;
      this.tell(entry, turn ? head : null);
      const behind = state.queue.slice(0, index).map((ahead) => ahead.taskId);
      if (moved && (placement.onto !== origin || before[index]?.placement))
        events.push({ event: 'queued', taskId, behind, conflicts: placement.conflicts });
    }
    run.update(state, events);
  }

  private tell({ sequence, stay, placement }: QueueEntry, head: string | null): void {
    const projectCheck = this.run.state.project.check;
    this.team.tell({ sequence, stay, number: ++this.told, placement, head, projectCheck });
  }
}
