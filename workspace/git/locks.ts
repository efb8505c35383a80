import { rmSync, statSync } from 'node:fs';
import { Obstacle } from '../../domain/errors.ts';
import type { Git } from './git.ts';

/**
 * Git normally holds a lock only briefly. An older lock belongs to a command that died or is waiting for an
 * editor.
 */
const STALE_MS = 5000;

/** The lock files that git would take to change these files or refs. */
export async function lockPaths(git: Git, names: readonly string[]): Promise<string[]> {
  const paths = await git.run([
    'rev-parse',
    '--path-format=absolute',
    ...names.flatMap((name) => ['--git-path', name]),
  ]);
  return paths.split('\n').map((path) => `${path}.lock`);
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
 * so it is removed.
 */
export async function updateOwnRef(git: Git, ref: string, ...values: string[]): Promise<void> {
  const args = ['update-ref', '-m', 'ralph', ref, ...values];
  const { ok, stderr } = await git.attempt(args);
  if (ok) return;
  const lock = staleLock(await lockPaths(git, [ref]));
  if (!lock && !stderr.includes('.lock')) throw new Error(`git update-ref failed in ${git.cwd}: ${stderr}`);
  if (lock) rmSync(lock, { force: true });
  await git.run(args);
}
