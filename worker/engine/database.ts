import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import type { Home } from '../../workspace/store/home.ts';

const unfinishedMark = (home: Home): string => home.path('engine', 'database-unfinished');

/**
 * Returns the database's path. The server makes its tables only in a file that does not exist yet, so one
 * that it was killed while making would never work; nothing can be in such a file, and it is started afresh.
 */
export function prepareDatabase(home: Home): string {
  const database = home.path('engine', 'temporal.db');
  mkdirSync(home.path('engine'), { recursive: true, mode: 0o700 });
  if (!existsSync(database)) writeFileSync(unfinishedMark(home), '', { mode: 0o600 });
  if (existsSync(unfinishedMark(home))) {
    for (const suffix of ['', '-wal', '-shm', '-journal']) rmSync(database + suffix, { force: true });
  }
  return database;
}

/** To be called once the server listens, before anything is sent to it. */
export function confirmDatabase(home: Home): void {
  rmSync(unfinishedMark(home), { force: true });
}
