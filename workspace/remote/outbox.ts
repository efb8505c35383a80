import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import type { RunSpec } from '../../domain/run/spec.ts';
import { JsonFile } from '../files.ts';
import { createMutex } from '../process/mutex.ts';
import { RunFiles } from '../store/run-files/layout.ts';
import { readLinesIn } from '../store/run-files/logs.ts';
import type { BranchClone, RefUpdate } from './branch-clone.ts';
import type { Inbox, SharedRun } from './inbox.ts';
import { RECEIVED_MTIME, SYNC_BATCH_REFS, type SyncBatch, syncBatchPurpose } from './sync-batch.ts';

const MAX_STAMPS = 5000;
const sentSchema = z.object({
  version: z.literal(1),
  commit: z.string().nullable(),
  journalBytes: z.number(),
});

function filesIn(path: string): string[] {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found?.isDirectory()) return readdirSync(path).flatMap((name) => filesIn(join(path, name)));
  return found?.isFile() && !path.endsWith('.tmp') ? [path] : [];
}

/** Pushes this host's changes to the run files to the remote, as a chain of sync batches. */
export class Outbox {
  private readonly ref: string;
  private readonly journal: string;
  private readonly packed: JsonFile<z.infer<typeof sentSchema>>;
  private readonly paths = new Set<string>();
  /** Each file's modification time and size when it was last packed. */
  private readonly stamps = new Map<string, string>();
  private extra: Pick<SyncBatch, 'charter' | 'snapshot'> = {};
  private pushed: string | null = null;
  private readonly exclusively = createMutex();

  constructor(
    private readonly clone: BranchClone,
    private readonly inbox: Inbox,
    private readonly spec: Pick<RunSpec, 'runId' | 'project'>,
  ) {
    this.ref = clone.ref(SYNC_BATCH_REFS, spec.runId, clone.name);
    // A viewer's journal holds only other hosts' events, so a viewer sends none.
    this.journal = inbox.journals ? '' : new RunFiles(clone.checkout, spec).journal;
    this.packed = new JsonFile(inbox.path(spec.runId, 'packed.json'), sentSchema);
  }

  /** Includes any changed files under these paths in the next sync batch. */
  include(...paths: string[]): void {
    for (const path of paths) this.paths.add(path);
  }

  /** Adds the run manifest or a snapshot to the next sync batch. */
  attach({ manifest, snapshot }: Partial<SharedRun>): void {
    if (manifest) this.extra.charter = manifest;
    if (snapshot) this.extra.snapshot = snapshot;
  }

  /**
   * Pushes pending changes together with `updates`. Returns false, and pushes nothing, if any of `updates` is
   * stale.
   */
  send(updates: readonly RefUpdate[] = []): Promise<boolean> {
    return this.exclusively(async () => {
      const to = await this.pack();
      const done = await this.clone.push([
        ...updates,
        ...(to === this.pushed ? [] : [{ ref: this.ref, to }]),
      ]);
      if (done) this.pushed = to;
      return done;
    });
  }

  private changed(paths: readonly string[]): [path: string, stamp: string][] {
    return paths.flatMap(filesIn).flatMap((path): [string, string][] => {
      const { mtimeMs, size } = statSync(path);
      const stamp = `${mtimeMs} ${size}`;
      return mtimeMs === RECEIVED_MTIME || this.stamps.get(path) === stamp ? [] : [[path, stamp]];
    });
  }

  /**
   * Commits pending changes as a sync batch, if there are any. Returns the last commit of this host's chain.
   */
  private async pack(): Promise<string | null> {
    const { clone, journal, extra } = this;
    const { commit: parent = null, journalBytes = 0 } = this.packed.read() ?? {};
    const size = existsSync(journal) ? statSync(journal).size : 0;
    const paths = [...this.paths];
    const changed = this.changed(paths);
    this.paths.clear();
    this.extra = {};
    if (size <= journalBytes && changed.length === 0 && Object.keys(extra).length === 0) return parent;
    try {
      const batch: SyncBatch = {
        version: 1,
        sender: clone.name,
        ...extra,
        events: size > journalBytes ? readLinesIn(journal, journalBytes, size).text : '',
        files: Object.fromEntries(
          changed.map(([path]) => [relative(clone.checkout.root, path), readFileSync(path, 'base64')]),
        ),
      };
      const commit = await clone.seal(
        batch,
        syncBatchPurpose(this.spec.runId),
        parent,
        String(this.inbox.nextTimestamp()),
      );
      this.packed.write({ version: 1, commit, journalBytes: size });
      if (this.stamps.size > MAX_STAMPS) this.stamps.clear();
      for (const [path, stamp] of changed) this.stamps.set(path, stamp);
      return commit;
    } catch (error) {
      this.include(...paths);
      this.extra = { ...extra, ...this.extra };
      throw error;
    }
  }
}
