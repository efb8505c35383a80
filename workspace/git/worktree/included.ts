import { constants, existsSync } from 'node:fs';
import {
  copyFile,
  lstat,
  mkdir,
  readdir,
  readFile,
  readlink,
  rm,
  symlink,
  writeFile,
} from 'node:fs/promises';
import { dirname, join } from 'node:path';
import {
  MAX_REDIRECTED_BYTES,
  MAY_HOLD_PATHS,
  redirectedContents,
  redirectedLink,
} from '../../sandbox/redirect/copies.ts';
import { toWorktree } from '../../sandbox/redirect/paths.ts';
import { ignoredAmong } from '../excludes.ts';
import type { Git } from '../git.ts';
import { decodePaths, diskPath, encodePaths } from '../paths.ts';
import { isBehindLink } from '../special-files/links.ts';

/** The ignored files of a checkout that its `.worktreeinclude` lists, such as `.env`. */
export async function includedFiles(git: Git): Promise<string[]> {
  if (!existsSync(join(git.cwd, '.worktreeinclude'))) return [];
  const listed = await git.list([
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    '--exclude-from=.worktreeinclude',
  ]);
  return ignoredAmong(git, listed);
}

/**
 * Copies files, links and folders from the checkout into `to`, and points the copies at `to` where the
 * originals lead into the checkout.
 */
export async function copyIncludedFiles(git: Git, paths: readonly string[], to: string): Promise<void> {
  const redirection = { checkout: git.cwd, work: to };
  const copied = new Set<string>();
  for (const path of paths)
    for (let part = path.replace(/\/$/, ''); part !== '.' && !copied.has(part); part = dirname(part))
      copied.add(part);
  const folders = paths.filter((path) => path.endsWith('/'));
  const map = toWorktree(
    redirection,
    (path) => copied.has(path) || folders.some((folder) => path.startsWith(folder)),
  );

  // `fs.cp` cannot take a name that is not UTF-8.
  const copy = async (path: string): Promise<void> => {
    const [source, target] = [diskPath(git.cwd, path), diskPath(to, path)];
    const stats = await lstat(source);
    if (stats.isDirectory()) {
      await mkdir(target, { recursive: true });
      for (const name of await readdir(source, 'buffer')) await copy(join(path, decodePaths(name)));
      return;
    }
    await mkdir(diskPath(to, dirname(path)), { recursive: true });
    await rm(target, { recursive: true, force: true });
    if (stats.isSymbolicLink()) {
      const link = redirectedLink(redirection, path, decodePaths(await readlink(source, 'buffer')), map);
      return symlink(encodePaths(link), target);
    }
    if (!stats.isFile()) return;
    const mayHoldPaths = MAY_HOLD_PATHS.test(path) && stats.size <= MAX_REDIRECTED_BYTES;
    const contents = mayHoldPaths ? redirectedContents(await readFile(source), git.cwd, map) : undefined;
    if (contents === undefined) await copyFile(source, target, constants.COPYFILE_FICLONE);
    else await writeFile(target, contents, { mode: stats.mode });
  };
  // An agent may have replaced a folder with a link to the checkout. A copy through it would delete the original.
  for (const path of paths) if (!isBehindLink(to, path)) await copy(path);
}
