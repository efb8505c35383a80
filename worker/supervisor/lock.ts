import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import lockfile from 'proper-lockfile';
import { codeOf, UserError } from '../../domain/errors.ts';

/** A lock expires after this long without a refresh, which happens when its holder is killed. */
const STALE_MS = 5000;
const RETRY_MS = 50;

export async function withLock<Result>(
  path: string,
  work: () => Promise<Result>,
  timeoutMs = 120_000,
): Promise<Result> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const retries = { retries: timeoutMs / RETRY_MS, factor: 1, minTimeout: RETRY_MS };
  // After the machine sleeps, a holder finds that its own lock has expired. The library would throw by default.
  const release = await lockfile
    .lock(path, { realpath: false, stale: STALE_MS, retries, onCompromised: () => {} })
    .catch((error) => {
      if (codeOf(error) !== 'ELOCKED') throw error;
      throw new UserError(
        `Another ralph command is holding ${path}.lock.`,
        'Wait for it to finish, or end it.',
      );
    });
  try {
    return await work();
  } finally {
    await release().catch(() => {});
  }
}

export function isLocked(path: string): Promise<boolean> {
  return lockfile.check(path, { realpath: false, stale: STALE_MS });
}
