import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isWithinAny } from '../../../domain/paths.ts';
import type { Change } from '../../git/changes.ts';
import { sha256 } from '../digest.ts';

export const MANIFEST = 'evidence.json';
/** A marker file that retention leaves in place of the files that it deletes. */
export const PRUNED = 'pruned';
/**
 * The manifest cannot hash itself or files written after it. It is written before the commit, which records
 * its hash.
 */
const NOT_HASHED = [MANIFEST, 'commit.log', 'result.json'];

/** Hashes every file in an attempt's folder, keyed by relative path. */
export function hashBundle(folder: string, under = ''): Record<string, string> {
  const entries = existsSync(join(folder, under))
    ? readdirSync(join(folder, under), { withFileTypes: true })
    : [];
  const hashes = entries.map((entry): Record<string, string> => {
    const path = join(under, entry.name);
    if (entry.isDirectory()) return hashBundle(folder, path);
    return NOT_HASHED.includes(path) || /\.tmp$|\.DS_Store$/.test(path)
      ? {}
      : { [path]: sha256(readFileSync(join(folder, path))) };
  });
  return Object.assign({}, ...hashes);
}

/** Hashes a set of changes, with and without their contents, ignoring the paths in `without`. */
export function hashChanges(
  all: readonly Change[],
  without: readonly string[],
): { changesHash: string; pathsHash: string } {
  const changes = all.filter(({ path }) => !isWithinAny(without, path));
  return {
    changesHash: sha256(changes.map(({ path, after }) => `${after.mode} ${after.blob} ${path}\0`).join('')),
    pathsHash: sha256(changes.map(({ path }) => path).join('\0')),
  };
}
