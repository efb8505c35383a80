import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Logger } from '@temporalio/common';
import { type Host, isAttempt } from '../../activities/remote/host.ts';
import type { ActiveLease } from '../../activities/remote/leases.ts';
import { messageOf } from '../../domain/errors.ts';
import { describeOpen } from '../local/open-run.ts';

const PING_MS = 3000;
const LOOK_MS = 15_000;
const UNUSED_MS = 60_000;
/** How often viewers get what agents say and do. */
const CHATTER_MS = 15_000;
/** An agent's files are first sent after this long, and then ever more rarely. */
const PROGRESS_MS = { first: 4000, longest: 60_000 };

/** Starts what a host does beside its activities. It goes on until the process ends. */
export function startBackgroundJobs(host: Host, client: Client, log: Logger): void {
  const { leases, runs } = host;
  const failed = (what: string) => (error: unknown) =>
    log.warn(`Could not ${what}`, { error: messageOf(error) });
  const every = async (ms: number, what: string, work: () => Promise<unknown>): Promise<void> => {
    for (;;) {
      await work().catch(failed(what));
      await sleep(ms);
    }
  };
  const giveUp = (taken: ActiveLease, reason: string): void => {
    if (taken.ending.signal.aborted) return;
    log.warn('Giving up a slot', { reason, workflowId: taken.holder.workflow.workflowId });
    host.release(taken).catch(failed('send the work of a slot'));
  };
  const lapse = (): void => {
    if (leases.lapsed) for (const taken of leases.all) giveUp(taken, 'out of touch with Temporal');
  };
  const runOf = ({ holder }: ActiveLease) => runs.get(holder.branchId, holder.runId);

  const due = new WeakMap<ActiveLease, { at: number; after: number }>();
  const sendProgress = (taken: ActiveLease): void => {
    const { input, holder } = taken;
    const { at = holder.since + PROGRESS_MS.first, after = PROGRESS_MS.first } = due.get(taken) ?? {};
    if (!isAttempt(input) || Date.now() < at) return;
    due.set(taken, { at: Number.POSITIVE_INFINITY, after });
    const next = Math.min(after * 2, PROGRESS_MS.longest);
    void runOf(taken)
      .then((hosted) => hosted.sendProgress(input))
      .catch(failed("send an agent's files"))
      .then(() => due.set(taken, { at: Date.now() + next, after: next }));
  };

  void every(500, 'look at the slots', async () => {
    lapse();
    for (const taken of leases.all) sendProgress(taken);
  });
  void every(PING_MS, 'reach Temporal', async () => {
    const at = Date.now();
    await client.withDeadline(at + PING_MS, () => client.workflowService.getSystemInfo({}));
    // An answer that ends a long silence must not hide it.
    lapse();
    leases.inTouch(at);
  });
  void every(LOOK_MS, "look at the slots' workflows", async () => {
    for (const taken of leases.all) {
      const { workflow, used, since } = taken.holder;
      const open = await client.withDeadline(Date.now() + LOOK_MS, () =>
        describeOpen(client, workflow.workflowId),
      );
      if (open?.runId !== workflow.runId) giveUp(taken, 'its workflow has closed');
      else if (!used && Date.now() - since > UNUSED_MS) giveUp(taken, 'nothing has come for it');
    }
  });
  void every(CHATTER_MS, 'send the journal', async () => {
    for (const taken of leases.all) await (await runOf(taken)).outbox.send();
  });
  void every(3_600_000, 'delete idle clones', async () => runs.removeIdle());
}
