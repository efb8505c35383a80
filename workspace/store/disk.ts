import { existsSync, statfsSync } from 'node:fs';
import { Obstacle } from '../../domain/errors.ts';

/**
 * With less free space, agents and checks fail for reasons unrelated to the task, and git may leave files
 * half written.
 */
const LEAST_FREE_BYTES = 16 << 20;

/** Returns an error to report if any of these folders is on a full disk. */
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
