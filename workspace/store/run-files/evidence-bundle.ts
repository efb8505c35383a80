import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Change } from '../../git/changes.ts';
import { sha256 } from '../digest.ts';

export const MANIFEST = 'evidence.json';
/** Left by retention in place of the files that it deletes. */
export const PRUNED = 'pruned';
/** These are written after the manifest, whose hash the commit must name. */
const AFTER_SEALING = [MANIFEST, 'commit.log', 'result.json'];

/** The hash of every file of an attempt's folder, by its path in it. */
export function hashBundle(folder: string, under = ''): Record<string, string> {
  const entries = existsSync(join(folder, under))
    ? readdirSync(join(folder, under), { withFileTypes: true })
    : [];
  const hashes = entries.map((entry): Record<string, string> => {
    const path = join(under, entry.name);
    if (entry.isDirectory()) return hashBundle(folder, path);
    return AFTER_SEALING.includes(path) || /\.tmp$|\.DS_Store$/.test(path)
      ? {}
      : { [path]: sha256(readFileSync(join(folder, path))) };
  });
  return Object.assign({}, ...hashes);
}

export function hashChanges(
  all: readonly Change[],
  without: readonly string[],
): { changesHash: string; pathsHash: string } {
  const changes = all.filter(({ path }) => !without.includes(path));
  return {
    changesHash: sha256(changes.map(({ path, after }) => `${after.mode} ${after.blob} ${path}\0`).join('')),
    pathsHash: sha256(changes.map(({ path }) => path).join('\0')),
  };
}
