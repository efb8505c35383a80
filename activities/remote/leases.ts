import { EventEmitter, once } from 'node:events';
import * as z from 'zod';
import type { AgentInput } from '../../domain/attempt/attempt.ts';
import { LEASE_MS } from '../../domain/remote/lease.ts';
import { JsonFile } from '../../workspace/files.ts';

const text = z.string();
const leaseRecordSchema = z.object({
  id: text,
  slot: z.number(),
  since: z.number(),
  branchId: text,
  runId: text,
  workflow: z.object({ workflowId: text, runId: text }),
  /** Whether any activity has come for it. The answer that gave it out may have been lost. */
  used: z.boolean(),
});
const leasesSchema = z.object({
  version: z.literal(1),
  inTouchAt: z.number(),
  holders: z.array(leaseRecordSchema),
});
export type LeaseRecord = z.infer<typeof leaseRecordSchema>;

/** A seat that is taken, and what goes on in it. */
export class ActiveLease {
  readonly ending = new AbortController();
  readonly activities = new Set<Promise<unknown>>();
  input: AgentInput | undefined;

  constructor(readonly holder: LeaseRecord) {}
}

/** A host's slots, and who has them. They are on disk, so that a worker which restarts in time adopts its agents. */
export class Leases {
  private readonly file: JsonFile<z.infer<typeof leasesSchema>>;
  private readonly taken: Map<string, ActiveLease>;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private inTouchAt: number;
  /** Promised to polls that are under way. */
  private reserved = 0;

  constructor(
    path: string,
    readonly slots: number,
  ) {
    this.file = new JsonFile(path, leasesSchema);
    const { holders = [], inTouchAt = Date.now() } = this.file.read() ?? {};
    this.taken = new Map(holders.map((holder) => [holder.id, new ActiveLease(holder)]));
    this.inTouchAt = inTouchAt;
  }

  get all(): ActiveLease[] {
    return [...this.taken.values()];
  }

  /** Whether the workflows may by now have given this host up. */
  get lapsed(): boolean {
    return Date.now() - this.inTouchAt > LEASE_MS;
  }

  /** Temporal has answered a call that was made at this time. */
  inTouch(at: number): void {
    this.inTouchAt = at;
    if (this.taken.size > 0) this.save();
  }

  private save(): void {
    this.changes.emit('change');
    this.file.write({ version: 1, inTouchAt: this.inTouchAt, holders: this.all.map(({ holder }) => holder) });
  }

  private async until(holds: () => boolean, signal?: AbortSignal): Promise<void> {
    while (!holds()) await once(this.changes, 'change', { signal });
  }

  async reserve(signal: AbortSignal): Promise<void> {
    do await this.until(() => this.taken.size + this.reserved < this.slots, signal);
    while (this.taken.size + this.reserved >= this.slots);
    this.reserved++;
  }

  unreserve(): void {
    this.reserved--;
    this.changes.emit('change');
  }

  /** Gives the lowest slot, so that as few worktrees as possible have to be set up. */
  take(holder: Omit<LeaseRecord, 'slot' | 'since' | 'used'>): ActiveLease {
    let slot = 1;
    while (this.all.some((other) => other.holder.slot === slot)) slot++;
    const taken =
      this.taken.get(holder.id) ?? new ActiveLease({ ...holder, slot, since: Date.now(), used: false });
    // It has just come from Temporal.
    if (this.taken.size === 0) this.inTouchAt = Date.now();
    this.taken.set(holder.id, taken);
    this.save();
    return taken;
  }

  /** Undefined if it has been given up. */
  use(id: string): ActiveLease | undefined {
    const taken = this.taken.get(id);
    if (!taken || taken.ending.signal.aborted || this.lapsed) return undefined;
    if (!taken.holder.used) {
      taken.holder.used = true;
      this.save();
    }
    return taken;
  }

  free({ holder }: ActiveLease): void {
    this.taken.delete(holder.id);
    this.save();
  }

  allFree(): Promise<void> {
    return this.until(() => this.taken.size === 0);
  }
}
