import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Logger } from '@temporalio/common';
import { type Host, isAttempt } from '../../activities/remote/host.ts';
import type { ActiveLease } from '../../activities/remote/leases.ts';
import { messageOf } from '../../domain/errors.ts';
import { endLeftoverChildren, isStillOpen } from '../local/open-run.ts';

const PING_MS = 3000;
const WORKFLOW_POLL_MS = 15_000;
const UNUSED_MS = 60_000;
/** How often the agents' output is sent to viewers. */
const JOURNAL_SYNC_MS = 15_000;
/** An agent's files are uploaded after `first`. The interval then doubles, up to `longest`. */
const PROGRESS_MS = { first: 4000, longest: 60_000 };

/** Starts a host's periodic jobs, which run until the process ends. */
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
  const releaseLease = (lease: ActiveLease, reason: string): void => {
    if (lease.abortController.signal.aborted) return;
    log.warn('Releasing a worker lease', { reason, workflowId: lease.record.workflow.workflowId });
    host.release(lease).catch(failed('send the work of a slot'));
  };
  const releaseExpired = (): void => {
    if (leases.expired) for (const lease of leases.all) releaseLease(lease, 'Temporal cannot be reached');
  };
  const runOf = ({ record }: ActiveLease) => runs.get(record.branchId, record.runId);

  const due = new WeakMap<ActiveLease, { at: number; after: number }>();
  const sendProgress = (lease: ActiveLease): void => {
    const { input, record } = lease;
    const { at = record.since + PROGRESS_MS.first, after = PROGRESS_MS.first } = due.get(lease) ?? {};
    if (!isAttempt(input) || Date.now() < at) return;
    due.set(lease, { at: Number.POSITIVE_INFINITY, after });
    const next = Math.min(after * 2, PROGRESS_MS.longest);
    void runOf(lease)
      .then((hosted) => hosted.sendProgress(input))
      .catch(failed("send an agent's files"))
      .then(() => due.set(lease, { at: Date.now() + next, after: next }));
  };

  void every(500, 'check the leases', async () => {
    releaseExpired();
    for (const lease of leases.all) sendProgress(lease);
  });
  void every(PING_MS, 'reach Temporal', async () => {
    const at = Date.now();
    await client.withDeadline(at + PING_MS, () => client.workflowService.getSystemInfo({}));
    // Check for expiry before recording this reply, which would hide a long disconnection.
    releaseExpired();
    leases.recordContact(at);
  });
  void every(WORKFLOW_POLL_MS, "check the leases' workflows", async () => {
    for (const lease of leases.all) {
      const { workflow, used, since } = lease.record;
      if (!(await client.withDeadline(Date.now() + WORKFLOW_POLL_MS, () => isStillOpen(client, workflow)))) {
        await endLeftoverChildren(client, workflow.workflowId).finally(() =>
          releaseLease(lease, 'its workflow has closed'),
        );
      } else if (!used && Date.now() - since > UNUSED_MS) releaseLease(lease, 'no activity has used it');
    }
  });
  void every(JOURNAL_SYNC_MS, 'send the journal', async () => {
    for (const lease of leases.all) await (await runOf(lease)).outbox.send();
  });
  void every(3_600_000, 'delete idle clones', async () => runs.removeIdle());
}
