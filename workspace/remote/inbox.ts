import { rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Charter, charterSchema } from '../../domain/remote/submission.ts';
import { type Snapshot, snapshotSchema } from '../../domain/run/snapshot.ts';
import { JsonFile, replaceFile } from '../files.ts';
import { namesIn } from '../plan/locate.ts';
import { oneAtATime } from '../process/mutex.ts';
import { Journal } from '../store/run-files/journal.ts';
import { MirrorLayout } from '../store/run-files/layout.ts';
import type { Copy } from './branch-clone.ts';
import { parcelPurpose, parcelSchema, RECEIVED, RECORDS } from './sync-batch.ts';

const receivedSchema = z.object({
  version: z.literal(1),
  /** The last commit that has been unpacked of each host's chain. */
  seen: z.record(z.string(), z.string()),
  charter: charterSchema.optional(),
  snapshot: snapshotSchema.optional(),
});

export interface SharedRun {
  charter: Charter;
  snapshot: Snapshot;
}

/** Puts together the mirror of a branch's runs from what their hosts have sent. */
export class Inbox {
  private clock = 0;
  private readonly inTurn = oneAtATime();

  /** Only a viewer needs the `journals`; a host's own has just what it is to send. */
  constructor(
    private readonly copy: Copy,
    readonly journals: boolean,
  ) {}

  path(...parts: string[]): string {
    return this.copy.checkout.privatePath('runs', ...parts);
  }

  private file(runId: string): JsonFile<z.infer<typeof receivedSchema>> {
    return new JsonFile(this.path(runId, 'received.json'), receivedSchema);
  }

  /** The time for a parcel, which is after every parcel that this host has seen, whatever the clocks say. */
  tick(): number {
    this.clock = Math.max(this.clock + 1, Date.now());
    return this.clock;
  }

  run(runId: string): SharedRun | undefined {
    const { charter, snapshot } = this.file(runId).read() ?? {};
    return charter && snapshot && { charter, snapshot };
  }

  latest(): SharedRun | undefined {
    const runId = namesIn(this.path()).findLast((one) => this.run(one));
    return runId === undefined ? undefined : this.run(runId);
  }

  /** Unpacks what has been fetched, and forgets the runs that the remote no longer has. */
  unpack(): Promise<void> {
    return this.inTurn(async () => {
      const chains = new Map<string, [ref: string, tip: string][]>();
      for (const [ref, tip] of await this.copy.known(RECORDS)) {
        const runId = ref.split('/').at(-2) ?? '';
        chains.set(runId, [...(chains.get(runId) ?? []), [ref, tip]]);
      }
      for (const [runId, tips] of chains) await this.unpackRun(runId, tips);
      for (const runId of namesIn(this.path()).filter((one) => !chains.has(one))) this.forget(runId);
    });
  }

  private forget(runId: string): void {
    const spec = this.run(runId)?.charter.spec;
    if (spec) rmSync(new MirrorLayout(this.copy.checkout, spec).run, { recursive: true, force: true });
    rmSync(this.path(runId), { recursive: true, force: true });
  }

  private async unpackRun(runId: string, tips: readonly [string, string][]): Promise<void> {
    const { copy } = this;
    const received = this.file(runId).read() ?? { version: 1, seen: {} };
    if (tips.every(([ref, tip]) => received.seen[ref] === tip)) return;
    const range = [...tips.map(([, tip]) => tip), ...Object.values(received.seen).map((seen) => `^${seen}`)];
    const rows = await copy.git.run(['log', '--no-show-signature', '--format=%H %s', '--stdin'], {
      input: `${range.join('\n')}\n`,
    });
    const parcels = [...rows.matchAll(/^(\w+) (\d+)$/gm)]
      .map(([, commit = '', time]) => ({ commit, time: Number(time) }))
      .sort((a, b) => a.time - b.time);

    const events: string[] = [];
    for (const { commit, time } of parcels) {
      const parcel = await copy.unseal(commit, parcelPurpose(runId), parcelSchema);
      if (!parcel) continue;
      this.clock = Math.max(this.clock, time);
      received.charter ??= parcel.charter;
      if (parcel.snapshot && parcel.snapshot.revision >= (received.snapshot?.revision ?? 0))
        received.snapshot = parcel.snapshot;
      if (this.journals) events.push(parcel.events);
      // The files here are those, or newer.
      if (parcel.sender === copy.name) continue;
      for (const [path, contents] of Object.entries(parcel.files)) {
        const file = join(copy.checkout.root, path);
        replaceFile(file, Buffer.from(contents, 'base64'));
        utimesSync(file, RECEIVED, RECEIVED);
      }
    }
    if (received.charter && this.journals)
      new Journal(new MirrorLayout(copy.checkout, received.charter.spec).journal).merge(events);
    this.file(runId).write({ ...received, seen: Object.fromEntries(tips) });
  }
}
