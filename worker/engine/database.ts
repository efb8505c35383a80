import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import type { Home } from '../../workspace/store/home.ts';

export const databaseFile = (home: Home): string => home.path('engine', 'temporal.db');
const unfinishedMark = (home: Home): string => home.path('engine', 'database-unfinished');

/**
 * Returns the database's path. The server creates its tables only when the file does not exist, so a server
 * killed during its first start leaves a database that never works. Such a database has no data, and is deleted.
 */
export function prepareDatabase(home: Home): string {
  const database = databaseFile(home);
  mkdirSync(home.path('engine'), { recursive: true, mode: 0o700 });
  if (!existsSync(database)) writeFileSync(unfinishedMark(home), '', { mode: 0o600 });
  if (existsSync(unfinishedMark(home))) {
    for (const suffix of ['', '-wal', '-shm', '-journal']) rmSync(database + suffix, { force: true });
  }
  return database;
}

/** Marks the database as complete. Call this once the server listens, before sending it any request. */
export function confirmDatabase(home: Home): void {
  rmSync(unfinishedMark(home), { force: true });
}
