import { existsSync, statfsSync } from 'node:fs';
import { Obstacle } from '../../domain/errors.ts';

/** With less than this, an agent or a check fails for no fault of the task's, and git may leave a file half written. */
const LEAST_FREE_BYTES = 16 << 20;

/** The error to give if any of these folders is on a full disk. */
export function fullDisk(folders: readonly string[]): Obstacle | undefined {
  const full = folders.filter(existsSync).find((folder) => {
    const { bavail, bsize, blocks } = statfsSync(folder);
    // Some network and FUSE file systems report no size at all.
    return blocks > 0 && bavail * bsize < LEAST_FREE_BYTES;
  });
  return full === undefined
    ? undefined
    : new Obstacle(`The disk of ${full} is full.`, 'Free some space, then run `ralph resume`.');
}
