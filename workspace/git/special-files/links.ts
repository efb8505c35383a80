import { lstatSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { parseEntries, SYMLINK } from '../changes.ts';
import type { Git } from '../git.ts';
import { decodePaths, diskPath } from '../paths.ts';

/** Linux follows no more links than this in one path, so a longer chain leads nowhere. */
const MAX_LINKS_FOLLOWED = 40;

/** Maps each symbolic link in a tree to its target. */
export async function linksIn(git: Git, treeish: string): Promise<Map<string, string>> {
  const entries = parseEntries(await git.list(['ls-tree', '-r', '-z', treeish]));
  const links = [...entries].filter(([, { mode }]) => mode === SYMLINK);
  const input = links.map(([, { blob }]) => `${blob}\n`).join('');
  const output = await git.bytes(['cat-file', '--batch=%(objectsize)'], { input });
  let at = 0;
  return new Map(
    links.map(([path]) => {
      const start = output.indexOf('\n', at) + 1;
      const end = start + Number(output.toString('ascii', at, start));
      at = end + 1;
      return [path, decodePaths(output.subarray(start, end))];
    }),
  );
}

/** The links that lead out of the repository or into `.git`, directly or through other links. */
export function escapingLinks(links: ReadonlyMap<string, string>): string[] {
  // On macOS a path reaches a link even if their letters differ in case.
  const anyCase = new Map([...links].map(([path, target]) => [path.toLowerCase(), target]));
  const escapes = (link: string): boolean => {
    const reached: string[] = [];
    const remaining = link.split('/');
    for (let followed = 0; remaining.length > 0 && followed <= MAX_LINKS_FOLLOWED; ) {
      const name = remaining.shift() ?? '';
      if (name === '' || name === '.') continue;
      if (name === '..') {
        if (reached.pop() === undefined) return true;
        continue;
      }
      const path = [...reached, name].join('/');
      const target = links.get(path) ?? anyCase.get(path.toLowerCase());
      if (name.toLowerCase() === '.git' || target?.startsWith('/')) return true;
      if (target === undefined) reached.push(name);
      else {
        remaining.unshift(...target.split('/'));
        followed++;
      }
    }
    return false;
  };
  return [...links.keys()].filter(escapes);
}

/** Whether one of the folders that lead from `root` to `path` is a symbolic link. */
export function isBehindLink(root: string, path: string): boolean {
  const folder = dirname(path);
  return folder !== '.' && (isBehindLink(root, folder) || !!statsOf(root, folder)?.isSymbolicLink());
}

/** Whether a path is a folder under `root` that is reached without following a link. */
export function isRealFolder(root: string, path: string): boolean {
  return !isBehindLink(root, path) && !!statsOf(root, path)?.isDirectory();
}

/** Like `lstat`, but returns undefined if there is no such file, even when a file is in a folder's place. */
export function statsOf(root: string, path: string): Stats | undefined {
  try {
    return lstatSync(diskPath(root, path), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
