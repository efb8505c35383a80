import { constants, existsSync } from 'node:fs';
import { copyFile, lstat, mkdir, readdir, readlink, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ignoredAmong } from './excludes.ts';
import type { Git } from './git.ts';
import { decodePaths, diskPath } from './paths.ts';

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

/** Copies files, links and folders from the checkout into `to`. `fs.cp` cannot take a name that is not UTF-8. */
export async function copyIncludedFiles(git: Git, paths: readonly string[], to: string): Promise<void> {
  for (const path of paths) {
    const [source, target] = [diskPath(git.cwd, path), diskPath(to, path)];
    const stats = await lstat(source);
    if (stats.isDirectory()) {
      await mkdir(target, { recursive: true });
      const children = (await readdir(source, 'buffer')).map((name) => join(path, decodePaths(name)));
      await copyIncludedFiles(git, children, to);
      continue;
    }
    await mkdir(diskPath(to, dirname(path)), { recursive: true });
    await rm(target, { recursive: true, force: true });
    if (stats.isSymbolicLink()) await symlink(await readlink(source, 'buffer'), target);
    else if (stats.isFile()) await copyFile(source, target, constants.COPYFILE_FICLONE);
  }
}
