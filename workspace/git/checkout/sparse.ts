// In a sparse checkout, a tracked file that is outside the user's patterns is not on disk, but has not been deleted.
// These functions wait for git, because plans are read synchronously.
import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { readIfPresent } from '../../files.ts';
import { childEnvironment } from '../../process/environment.ts';
import { repositoryRoot } from '../../store/checkout.ts';

/** Whether a working tree has sparse patterns. This starts no process, because most have none. */
function hasSparsePatterns(root: string): boolean {
  const dotGit = join(root, '.git');
  const link = statSync(dotGit).isFile() ? readIfPresent(dotGit)?.toString() : undefined;
  const gitDir = link ? resolve(root, link.replace(/^gitdir:/, '').trim()) : dotGit;
  return existsSync(join(gitDir, 'info/sparse-checkout'));
}

/** The contents of a tracked file that a sparse checkout leaves off the disk. Null for any other path. */
export function readSkippedFile(file: string, maxBytes: number): Buffer | null {
  const root = repositoryRoot(dirname(file));
  if (!root || !hasSparsePatterns(root)) return null;
  const path = relative(root, file);
  const git = (...args: string[]): Buffer | null => {
    const options = { cwd: root, env: childEnvironment(root, {}), timeout: 60_000, maxBuffer: maxBytes };
    const { status, stdout } = spawnSync('git', ['-c', 'core.fsmonitor=false', ...args], options);
    return status === 0 ? stdout : null;
  };
  const isSkipped = git('ls-files', '-t', '-z', '--', `:(literal)${path}`)?.toString() === `S ${path}\0`;
  return isSkipped ? git('cat-file', '--filters', `:0:${path}`) : null;
}
