import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Obstacle } from '../../domain/errors.ts';
import type { Git } from './git.ts';

/**
 * Git normally holds a lock only briefly. An older lock belongs to a command that died or is waiting for an
 * editor.
 */
const STALE_MS = 5000;

/** With reftable, this file's lock covers all the refs that are stored beside it. */
const TABLE_LIST = 'reftable/tables.list';

/** The lock files that git would take to change the index, HEAD or these refs. */
export async function lockPaths(git: Git, names: readonly string[]): Promise<string[]> {
  const folders = await git.run(['rev-parse', '--path-format=absolute', '--git-dir', '--git-common-dir']);
  const [own = '', shared = ''] = folders.split('\n');
  const usesReftable = existsSync(join(shared, TABLE_LIST));
  const paths = names.map((name) =>
    join(name.startsWith('refs/') ? shared : own, usesReftable && name !== 'index' ? TABLE_LIST : name),
  );
  return [...new Set(paths)].map((path) => `${path}.lock`);
}

export function lockState(path: string): 'free' | 'held' | 'stale' {
  const modified = statSync(path, { throwIfNoEntry: false })?.mtimeMs;
  return modified === undefined ? 'free' : Math.abs(Date.now() - modified) < STALE_MS ? 'held' : 'stale';
}

/** Returns the path of a stale lock, if there is one. Throws if any of the locks is in use. */
export function staleLock(paths: readonly string[]): string | undefined {
  const held = paths.find((path) => lockState(path) === 'held');
  if (held)
    throw new Obstacle(`Another git command holds ${held}.`, 'Let it finish, then run `ralph resume`.');
  return paths.find((path) => lockState(path) === 'stale');
}

/**
 * Updates a ref that only ralph writes. A stale lock on such a ref was left by a killed git command of ralph's,
 * so it is removed. Reftable's lock also covers the user's refs, so only the user may remove that.
 */
export async function updateOwnRef(git: Git, ref: string, ...values: string[]): Promise<void> {
  const args = ['update-ref', '-m', 'ralph', ref, ...values];
  const { ok, stderr } = await git.attempt(args);
  if (ok) return;
  const lock = staleLock(await lockPaths(git, [ref]));
  if (lock?.endsWith(`${TABLE_LIST}.lock`))
    throw new Obstacle(`A git command has left ${lock} behind.`, 'Delete that file if git is not running.');
  if (!lock && !/\.lock|cannot lock references/.test(stderr))
    throw new Error(`git update-ref failed in ${git.cwd}: ${stderr}`);
  if (lock) rmSync(lock, { force: true });
  await git.run(args);
}
