// The files of a working tree that git can give back, so that they need no copy.
import type { Git } from './git.ts';

const BATCH_BYTES = 32 << 20;

export interface CleanFiles {
  head: string | null;
  /** Each tracked path, with its blob if the file is known to match the index. */
  blobs: Map<string, string | null>;
}

/** Reads the part of the index that is under `git.cwd`. Paths are relative to that folder. */
export async function readCleanFiles(git: Git): Promise<CleanFiles> {
  const [head, rows, modified] = await Promise.all([
    git.ask(['rev-parse', '--verify', '--quiet', 'HEAD']),
    git.list(['ls-files', '--stage', '-v', '-z']).catch(() => []),
    git.list(['diff-files', '--name-only', '--relative', '--ignore-submodules', '-z']).catch(() => null),
  ]);
  const blobs = new Map<string, string | null>();
  for (const row of rows) {
    const tab = row.indexOf('\t');
    const [tag, mode, blob = null] = row.slice(0, tab).split(' ');
    // Any other tag marks a conflict, or a file whose changes git has been told to overlook.
    blobs.set(row.slice(tab + 1), modified && tag === 'H' && mode?.startsWith('100') ? blob : null);
  }
  for (const path of modified ?? []) blobs.set(path, null);
  return { head, blobs };
}

interface CheckedOutFile {
  path: string;
  blob: string;
  /** The size that the file had on disk. */
  size: number;
}

/**
 * Yields the contents that clean files had on disk. Git may have converted a file when it stored it, so the
 * form that has the file's size is chosen. A file with no such form is left out.
 */
export async function* readCheckedOutBlobs<File extends CheckedOutFile>(
  git: Git,
  files: readonly File[],
): AsyncGenerator<[File, Buffer]> {
  for (const batch of batchesOf(files)) {
    const input = batch.map(({ blob }) => `${blob}\n`).join('');
    const { stdout } = await git.attempt(['cat-file', '--batch'], { input });
    let at = 0;
    for (const file of batch) {
      const start = stdout.indexOf('\n', at) + 1;
      const size = Number(/ blob (\d+)\n$/.exec(stdout.toString('latin1', at, start))?.[1] ?? -1);
      at = start + size + 1;
      const contents = size >= 0 && (await formOnDisk(git, file, stdout.subarray(start, start + size)));
      if (contents) yield [file, contents];
    }
  }
}

async function formOnDisk(git: Git, { path, blob, size }: CheckedOutFile, stored: Buffer) {
  if (stored.length === size) return stored;
  const withCrlf = Buffer.from(stored.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');
  if (withCrlf.length === size) return withCrlf;
  const prefix = (await git.ask(['rev-parse', '--show-prefix'])) ?? '';
  const { ok, stdout } = await git.attempt(['cat-file', '--filters', `--path=${prefix}${path}`, blob]);
  // A file with mixed line endings has a size between those of its LF and CRLF forms. Git keeps only its text.
  const hadMixedEndings = stored.length < size && size < withCrlf.length;
  return ok && (stdout.length === size || hadMixedEndings) ? stdout : undefined;
}

function batchesOf<File extends CheckedOutFile>(files: readonly File[]): File[][] {
  const batches: File[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const file of files) {
    if (bytes > BATCH_BYTES) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(file);
    bytes += file.size;
  }
  return batches;
}
