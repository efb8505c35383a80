import { appendFileSync, existsSync, readFileSync, readlinkSync, rmSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { writeFileSync as writeAtomically } from 'atomically';
import * as z from 'zod';
import {
  type ChangeLogEntry,
  changeLogEntrySchema,
  type PathChange,
  type PathState,
  type SessionCheckpoint,
} from '../../../domain/agent/conversation/changes.ts';
import { JsonFile, makeFolder, readIfPresent } from '../../files.ts';
import { decodePaths, diskPath } from '../../git/paths.ts';
import { namesIn, statIfPresent } from '../../paths.ts';
import { MODE_BITS } from '../../user-files.ts';
import { digest, sha256 } from '../digest.ts';

export const MAX_SAVED_FILE_BYTES = 100 << 20;

/** `folder` is where the session works. `root` is the repository around it, or `folder` if there is none. */
const locationSchema = z.object({ version: z.literal(1), folder: z.string(), root: z.string() });

export const locationFile = (dir: string): JsonFile<z.infer<typeof locationSchema>> =>
  new JsonFile(join(dir, 'location.json'), locationSchema);

/** A text that changes whenever a file is written, replaced or given another mode. */
export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string =>
  `${ino} ${size} ${mtimeMs} ${ctimeMs}`;

/** `type` comes first in each line, so that a reader can skip the other entries without parsing them. */
const linesOf = (entries: readonly ChangeLogEntry[]): string =>
  entries.map(({ type, ...rest }) => `${JSON.stringify({ type, ...rest })}\n`).join('');

export const unsavedFile = (stamp: string): PathState => ({
  kind: 'unsaved file',
  id: digest(stamp),
  mode: 0,
});

/**
 * The changes that one session made to the user's files, and the contents that they replaced. All of it is in
 * RALPH_HOME and none in git, because it includes ignored files such as `.env`.
 */
export class ChangeLog {
  private readonly file: string;

  /** `dir` holds the log. The paths in the log are relative to `folder`. */
  constructor(
    readonly dir: string,
    readonly folder: string,
    readonly root: string,
  ) {
    this.file = join(dir, 'changes.jsonl');
  }

  create(): void {
    const location = locationFile(this.dir);
    if (!existsSync(location.path)) location.write({ version: 1, folder: this.folder, root: this.root });
  }

  add(entries: readonly ChangeLogEntry[]): void {
    this.create();
    // The first line break ends any half line that a crash left.
    appendFileSync(this.file, `\n${linesOf(entries)}`, { mode: 0o600, flush: true });
  }

  addCheckpoint(checkpoint: Omit<SessionCheckpoint, 'type' | 'date'>): void {
    if (!this.checkpoints().some(({ name }) => name === checkpoint.name))
      this.add([{ type: 'checkpoint', date: new Date().toISOString(), ...checkpoint }]);
  }

  checkpoints(): SessionCheckpoint[] {
    return this.entries('checkpoint').filter((entry) => entry.type === 'checkpoint');
  }

  /** The changes that were made after a checkpoint, oldest first. */
  changesSince(name: string): PathChange[] {
    const entries = this.entries();
    const at = entries.findIndex((entry) => entry.type === 'checkpoint' && entry.name === name);
    return at < 0 ? [] : entries.slice(at).filter((entry) => entry.type === 'change');
  }

  /** Deletes all that no named checkpoint needs. */
  keepOnlyNamedCheckpoints(): void {
    const entries = this.entries().filter((entry) => entry.type === 'change' || entry.kind === 'named');
    const first = entries.findIndex(({ type }) => type === 'checkpoint');
    if (first < 0) {
      rmSync(this.dir, { recursive: true, force: true });
      return;
    }
    const kept = entries.slice(first);
    writeAtomically(this.file, linesOf(kept), { mode: 0o600 });
    const needed = new Set(
      kept.flatMap((entry) =>
        entry.type === 'change'
          ? (entry.before?.id ?? [])
          : (entry.secretFiles ?? []).flatMap(({ state }) => state?.id ?? []),
      ),
    );
    for (const id of namesIn(join(this.dir, 'files')))
      if (!needed.has(id)) rmSync(join(this.dir, 'files', id));
  }

  private entries(type = ''): ChangeLogEntry[] {
    const lines = readIfPresent(this.file)?.toString().split('\n') ?? [];
    return lines
      .filter((line) => line.startsWith(`{"type":"${type}`))
      .flatMap((line) => {
        try {
          return changeLogEntrySchema.parse(JSON.parse(line));
        } catch {
          // A crash truncated this line, before its change was made.
          return [];
        }
      });
  }

  /** Saves a file's contents, and returns the state that refers to them. */
  save(contents: Uint8Array, mode: number, { flush = true } = {}): PathState {
    const id = sha256(contents);
    const copy = join(this.dir, 'files', id);
    if (!existsSync(copy)) {
      makeFolder(join(this.dir, 'files'));
      writeAtomically(copy, gzipSync(contents, { level: 1 }), { mode: 0o600, fsync: flush });
    }
    return { kind: 'file', id, mode: mode & MODE_BITS };
  }

  /** Returns saved contents, or null if the copy is missing or damaged. */
  contentsOf(id: string): Buffer | null {
    try {
      return gunzipSync(readFileSync(join(this.dir, 'files', id)));
    } catch {
      return null;
    }
  }

  /** What is at a path now. With `save`, a file's contents are saved too. */
  stateOf(path: string, { save = false } = {}): PathState {
    const file = diskPath(this.folder, path);
    const stat = statIfPresent(file);
    if (!stat) return null;
    const mode = stat.mode & MODE_BITS;
    if (stat.isDirectory()) return { kind: 'folder', id: '', mode };
    if (stat.isSymbolicLink()) return { kind: 'link', id: decodePaths(readlinkSync(file, 'buffer')), mode };
    const contents = stat.isFile() && stat.size <= MAX_SAVED_FILE_BYTES && readIfReadable(file);
    if (!contents) return unsavedFile(stampOf(stat));
    return save ? this.save(contents, mode) : { kind: 'file', id: sha256(contents), mode };
  }
}

export function readIfReadable(path: string | Buffer): Buffer | null {
  try {
    return readFileSync(path);
  } catch {
    return null;
  }
}
