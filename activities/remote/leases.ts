import { EventEmitter, once } from 'node:events';
import * as z from 'zod';
import type { AgentInput } from '../../domain/attempt/attempt.ts';
import { LEASE_MS } from '../../domain/remote/lease.ts';
import { TASKS_PER_AGENT } from '../../domain/scheduling/capacity.ts';
import { JsonFile } from '../../workspace/files.ts';

const text = z.string();
const leaseRecordSchema = z.object({
  id: text,
  slot: z.number(),
  since: z.number(),
  branchId: text,
  runId: text,
  workflow: z.object({ workflowId: text, runId: text }),
  /** Whether any activity has used the lease. If none has, the reply that granted it may have been lost. */
  used: z.boolean(),
  /** The builder has ended, so the lease holds only the worktrees, and no longer one of the host's slots. */
  verifying: z.boolean().optional(),
});
const leasesSchema = z.object({
  version: z.literal(1),
  /** When Temporal last answered this host. */
  inTouchAt: z.number(),
  holders: z.array(leaseRecordSchema),
});
export type LeaseRecord = z.infer<typeof leaseRecordSchema>;

/** A lease that this host has granted, and the activities that are running under it. */
export class ActiveLease {
  readonly abortController = new AbortController();
  readonly activities = new Set<Promise<unknown>>();
  input: AgentInput | undefined;

  constructor(readonly record: LeaseRecord) {}
}

/**
 * A host's leases, one for each task under way. They are stored on disk, so that a worker that restarts in time
 * adopts its agents.
 */
export class Leases {
  private readonly file: JsonFile<z.infer<typeof leasesSchema>>;
  private readonly active: Map<string, ActiveLease>;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private inTouchAt: number;
  /** Free slots that are reserved for polls in progress, each of which may receive a lease request. */
  private reserved = 0;

  constructor(
    path: string,
    readonly slots: number,
  ) {
    this.file = new JsonFile(path, leasesSchema);
    const { holders = [], inTouchAt = Date.now() } = this.file.read() ?? {};
    this.active = new Map(holders.map((record) => [record.id, new ActiveLease(record)]));
    this.inTouchAt = inTouchAt;
  }

  get all(): ActiveLease[] {
    return [...this.active.values()];
  }

  /** Whether Temporal has been unreachable for so long that the workflows may consider this host lost. */
  get expired(): boolean {
    return Date.now() - this.inTouchAt > LEASE_MS;
  }

  /** Records that Temporal answered a call that was made at this time. */
  recordContact(at: number): void {
    this.inTouchAt = at;
    if (this.active.size > 0) this.save();
  }

  private save(): void {
    this.changes.emit('change');
    this.file.write({ version: 1, inTouchAt: this.inTouchAt, holders: this.all.map(({ record }) => record) });
  }

  private async until(condition: () => boolean, signal?: AbortSignal): Promise<void> {
    while (!condition()) await once(this.changes, 'change', { signal });
  }

  /** How many of the host's slots have an agent. */
  get slotsInUse(): number {
    return this.all.filter(({ record }) => !record.verifying).length;
  }

  private hasRoom(): boolean {
    const { reserved, slots } = this;
    return this.slotsInUse + reserved < slots && this.active.size + reserved < slots * TASKS_PER_AGENT;
  }

  async reserve(signal: AbortSignal): Promise<void> {
    do await this.until(() => this.hasRoom(), signal);
    while (!this.hasRoom());
    this.reserved++;
  }

  unreserve(): void {
    this.reserved--;
    this.changes.emit('change');
  }

  /** Grants a lease on the lowest free slot, so that as few worktrees as possible have to be set up. */
  grant(record: Omit<LeaseRecord, 'slot' | 'since' | 'used'>): ActiveLease {
    let slot = 1;
    while (this.all.some((other) => other.record.slot === slot)) slot++;
    const lease =
      this.active.get(record.id) ?? new ActiveLease({ ...record, slot, since: Date.now(), used: false });
    // The request has just come from Temporal, so Temporal is reachable.
    if (this.active.size === 0) this.inTouchAt = Date.now();
    this.active.set(record.id, lease);
    this.save();
    return lease;
  }

  /** Marks a lease as used and returns it. Undefined if it has been released or has expired. */
  use(id: string): ActiveLease | undefined {
    const lease = this.active.get(id);
    if (!lease || lease.abortController.signal.aborted || this.expired) return undefined;
    if (!lease.record.used) {
      lease.record.used = true;
      this.save();
    }
    return lease;
  }

  markVerifying({ record }: ActiveLease): void {
    if (record.verifying) return;
    record.verifying = true;
    this.save();
  }

  free({ record }: ActiveLease): void {
    this.active.delete(record.id);
    this.save();
  }

  allFree(): Promise<void> {
    return this.until(() => this.active.size === 0);
  }
}
