// Writing to files that belong to the user, whose modes and hard links must survive.
import { chmodSync, lstatSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import { encodePaths } from './git/paths.ts';

export const MODE_BITS = 0o7777;

/** pnpm, bun, uv and conda install a package as hard links into a store that other projects share. */
export const isInstalledPackage = (path: string): boolean =>
  /\/(?:node_modules|site-packages|\.venv|\.pixi)\//.test(path);

/** How many other names a file has. */
export function otherLinksOf(path: string): number {
  const stat = lstatSync(encodePaths(path), { throwIfNoEntry: false });
  return stat?.isFile() ? stat.nlink - 1 : 0;
}

/**
 * Overwrites a file without replacing it, which keeps its hard links. This is not atomic, so the caller must
 * have saved the old contents.
 */
export function writeInPlace(path: string, contents: Uint8Array): void {
  const file = encodePaths(path);
  const old = readFileSync(file);
  try {
    writeFileSync(file, contents, { flush: true });
  } catch (error) {
    writeFileSync(file, old);
    throw error;
  }
}

/** Creates or replaces a file atomically. An existing file keeps its owner. */
export function writeReplacing(path: string, contents: Uint8Array, mode: number): void {
  if (path.isWellFormed()) writeAtomically(path, contents, { mode });
  else {
    // `atomically` cannot write to a name that is not UTF-8.
    const draft = encodePaths(join(dirname(path), `.ralph-${process.pid}.tmp`));
    writeFileSync(draft, contents, { mode, flush: true });
    renameSync(draft, encodePaths(path));
  }
  // The umask may have removed some of the mode's bits.
  if ((lstatSync(encodePaths(path)).mode & MODE_BITS) !== mode) chmodSync(encodePaths(path), mode);
}
