import { rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type RunManifest, runManifestSchema } from '../../domain/remote/submission.ts';
import { type Snapshot, snapshotSchema } from '../../domain/run/snapshot.ts';
import { JsonFile, replaceFile } from '../files.ts';
import { namesIn } from '../paths.ts';
import { createMutex } from '../process/mutex.ts';
import { Journal } from '../store/run-files/journal.ts';
import { RunFiles } from '../store/run-files/layout.ts';
import type { BranchClone } from './branch-clone.ts';
import { RECEIVED_MTIME, SYNC_BATCH_REFS, syncBatchPurpose, syncBatchSchema } from './sync-batch.ts';

const receivedSchema = z.object({
  version: z.literal(1),
  /** The last unpacked commit of each host's chain of sync batches. */
  seen: z.record(z.string(), z.string()),
  /** The run manifest. Release 0.1.0 stored it under this name. */
  charter: runManifestSchema.optional(),
  snapshot: snapshotSchema.optional(),
});

export interface SharedRun {
  manifest: RunManifest;
  snapshot: Snapshot;
}

/** Rebuilds the run files of a branch's runs from the sync batches that their hosts have pushed. */
export class Inbox {
  private clock = 0;
  private readonly exclusively = createMutex();

  /**
   * Set `journals` only for a viewer, which merges every host's events. A worker's journal holds just its own
   * events.
   */
  constructor(
    private readonly clone: BranchClone,
    readonly journals: boolean,
  ) {}

  path(...parts: string[]): string {
    return this.clone.checkout.privatePath('runs', ...parts);
  }

  private file(runId: string): JsonFile<z.infer<typeof receivedSchema>> {
    return new JsonFile(this.path(runId, 'received.json'), receivedSchema);
  }

  /**
   * Returns a timestamp for a new sync batch that is later than every batch this host has seen, even if
   * clocks disagree.
   */
  nextTimestamp(): number {
    this.clock = Math.max(this.clock + 1, Date.now());
    return this.clock;
  }

  run(runId: string): SharedRun | undefined {
    const { charter: manifest, snapshot } = this.file(runId).read() ?? {};
    return manifest && snapshot && { manifest, snapshot };
  }

  latest(): SharedRun | undefined {
    const runId = namesIn(this.path()).findLast((one) => this.run(one));
    return runId === undefined ? undefined : this.run(runId);
  }

  /** Applies the fetched sync batches, and deletes the files of runs that the remote no longer has. */
  unpack(): Promise<void> {
    return this.exclusively(async () => {
      const chains = new Map<string, [ref: string, tip: string][]>();
      for (const [ref, tip] of await this.clone.known(SYNC_BATCH_REFS)) {
        const runId = ref.split('/').at(-2) ?? '';
        chains.set(runId, [...(chains.get(runId) ?? []), [ref, tip]]);
      }
      for (const [runId, tips] of chains) await this.unpackRun(runId, tips);
      for (const runId of namesIn(this.path()).filter((one) => !chains.has(one))) this.forget(runId);
    });
  }

  private forget(runId: string): void {
    const spec = this.run(runId)?.manifest.spec;
    if (spec) rmSync(new RunFiles(this.clone.checkout, spec).run, { recursive: true, force: true });
    rmSync(this.path(runId), { recursive: true, force: true });
  }

  private async unpackRun(runId: string, tips: readonly [string, string][]): Promise<void> {
    const { clone } = this;
    const received = this.file(runId).read() ?? { version: 1, seen: {} };
    if (tips.every(([ref, tip]) => received.seen[ref] === tip)) return;
    const range = [...tips.map(([, tip]) => tip), ...Object.values(received.seen).map((seen) => `^${seen}`)];
    const rows = await clone.git.run(['log', '--no-show-signature', '--format=%H %s', '--stdin'], {
      input: `${range.join('\n')}\n`,
    });
    const batches = [...rows.matchAll(/^(\w+) (\d+)$/gm)]
      .map(([, commit = '', time]) => ({ commit, time: Number(time) }))
      .sort((a, b) => a.time - b.time);

    const events: string[] = [];
    for (const { commit, time } of batches) {
      const batch = await clone.unseal(commit, syncBatchPurpose(runId), syncBatchSchema);
      if (!batch) continue;
      this.clock = Math.max(this.clock, time);
      received.charter ??= batch.charter;
      if (batch.snapshot && batch.snapshot.revision >= (received.snapshot?.revision ?? 0))
        received.snapshot = batch.snapshot;
      if (this.journals) events.push(batch.events);
      // This clone sent the batch, so its files are already the same or newer.
      if (batch.sender === clone.name) continue;
      for (const [path, contents] of Object.entries(batch.files)) {
        const file = join(clone.checkout.root, path);
        replaceFile(file, Buffer.from(contents, 'base64'));
        utimesSync(file, RECEIVED_MTIME, RECEIVED_MTIME);
      }
    }
    if (received.charter && this.journals)
      new Journal(new RunFiles(clone.checkout, received.charter.spec).journal).merge(events);
    this.file(runId).write({ ...received, seen: Object.fromEntries(tips) });
  }
}
