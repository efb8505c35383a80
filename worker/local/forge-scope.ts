import type { Client } from '@temporalio/client';
import { isOpen, type Subject, subjectOf } from '../../domain/follow/polling.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { ForgeRecords } from '../../workspace/store/forge-records.ts';
import { pollingWorkflowId, signalPollingWorkflow } from '../engine/polling-workflows.ts';
import { describeOpen, releaseOrphans } from './open-run.ts';

const LOST_CHECK_MS = 30_000;
/** A workflow closes a moment after it has saved its last state. */
const CLOSING_MS = 3000;

/** What a worker needs to serve a checkout's backlog and followed pull requests. */
export class ForgeScope {
  private readonly records: ForgeRecords;
  private known = { changedAt: -1, open: [] as Subject[] };
  private checkedAt = 0;

  constructor(
    private readonly client: Client,
    checkout: Checkout,
  ) {
    this.records = new ForgeRecords(checkout);
  }

  private get open(): Subject[] {
    const { changedAt } = this.records;
    // Two writes can fall within one tick of the file system's clock.
    if (changedAt !== this.known.changedAt || Date.now() - changedAt < CLOSING_MS)
      this.known = { changedAt, open: this.records.open().map(subjectOf) };
    return this.known.open;
  }

  private idOf(subject: Subject): string {
    return pollingWorkflowId(this.records.checkout.workflowId, subject);
  }

  async releaseOrphans(identity: string): Promise<void> {
    for (const subject of this.open) await releaseOrphans(this.client, this.idOf(subject), identity);
  }

  /** Also restarts, now and then, the workflows that have been lost, for example with the server's database. */
  async hasWork(): Promise<boolean> {
    if (Date.now() - this.checkedAt > LOST_CHECK_MS) {
      this.checkedAt = Date.now();
      this.restartLost().catch(console.error);
    }
    return this.open.length > 0 || Date.now() - this.records.changedAt < CLOSING_MS;
  }

  private async restartLost(): Promise<void> {
    for (const subject of this.open) {
      if (await describeOpen(this.client, this.idOf(subject))) continue;
      const input = this.records.read(subject);
      // The workflow ignores a `restart` signal that has its own revision.
      if (input && isOpen(input))
        await signalPollingWorkflow(this.client, this.records.checkout.workflowId, input, 'restart');
    }
  }
}
