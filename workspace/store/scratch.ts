import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Lends `work` the name of a private file, which is gone afterwards. */
export async function withScratchFile<Result>(work: (path: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'ralph-'));
  try {
    return await work(join(folder, 'scratch'));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
