import { constants, existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from './git.ts';

/** The ignored files of a checkout that its `.worktreeinclude` lists, such as `.env`. */
export async function includedFiles(git: Git): Promise<string[]> {
  if (!existsSync(join(git.cwd, '.worktreeinclude'))) return [];
  const listed = await git.run([
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    '--exclude-from=.worktreeinclude',
  ]);
  const ignored = await git.ask(['check-ignore', '-z', '--stdin'], { input: listed });
  return ignored?.split('\0').filter(Boolean) ?? [];
}

export async function copyIncludedFiles(git: Git, paths: readonly string[], to: string): Promise<void> {
  const options = { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE };
  for (const path of paths) await cp(join(git.cwd, path), join(to, path), options);
}
