import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Calls `work` with the path of a private temporary file, and deletes the file afterwards. */
export async function withScratchFile<Result>(work: (path: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'ralph-'));
  try {
    return await work(join(folder, 'scratch'));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
