// These functions wait for git, because the sandbox's rules and the file tools are synchronous.
import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { realPath } from '../../paths.ts';
import { childEnvironment } from '../../process/environment.ts';

/** Returns the lines that git prints, or none if git fails. */
function askGit(cwd: string, ...args: string[]): string[] {
  const options = { cwd, env: childEnvironment(cwd, {}), timeout: 10_000 };
  const { status, stdout } = spawnSync('git', ['-c', 'core.fsmonitor=false', ...args], options);
  return status === 0 ? stdout.toString().split('\n').filter(Boolean) : [];
}

/** Whether the repository around `folder` ignores a path. A tracked file is never ignored. */
export const isIgnoredIn = (folder: string, path: string): boolean =>
  askGit(folder, 'check-ignore', '--', path).length > 0;

/**
 * The real path of a repository's active hooks folder, if git ignores the hooks in it, as with husky's `.husky/_`.
 * A change there would not show in `git status`, and would run outside the sandbox at the user's next commit.
 */
export function ignoredHooksFolder(root: string): string | undefined {
  const [hooks] = askGit(root, 'rev-parse', '--git-path', 'hooks');
  if (!hooks) return undefined;
  const folder = realPath(resolve(root, hooks));
  if (folder.split('/').includes('.git')) return undefined;
  return isIgnoredIn(root, join(folder, 'pre-commit')) ? folder : undefined;
}
