// What redirection needs to know about the user's checkout. Every command asks, so the answers are cached.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent } from '../../files.ts';
import { splitFields } from '../../git/paths.ts';
import { childEnvironment } from '../../process/environment.ts';

/** Long enough to serve the commands of an attempt, and short enough to notice a new install during a run. */
const CACHE_MS = 60_000;

/** Remembers the results of `compute`, by its arguments. */
export function cached<Args extends unknown[], Result>(
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  const results = new Map<string, { result: Result; expires: number }>();
  return (...args) => {
    const key = JSON.stringify(args);
    const known = results.get(key);
    if (known && known.expires > Date.now()) return known.result;
    const result = compute(...args);
    results.set(key, { result, expires: Date.now() + CACHE_MS });
    return result;
  };
}

/** Runs git synchronously, because a command's environment is built synchronously, just before it starts. */
function gitOutput(checkout: string, args: readonly string[]): Buffer {
  const options = { cwd: checkout, env: childEnvironment(checkout), maxBuffer: 1 << 28, timeout: 60_000 };
  const { status, stdout, stderr, error } = spawnSync('git', args, options);
  if (status !== 0) throw new Error(`git ${args[0]} failed in ${checkout}: ${error?.message ?? stderr}`);
  return stdout;
}

/** The checkout's untracked and ignored paths. A folder with no tracked file is listed without its contents. */
export const untrackedIn = cached((checkout: string): string[] =>
  splitFields(gitOutput(checkout, ['ls-files', '-z', '--others', '--directory']))
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => !/(?:__pycache__|\.pyc)$/.test(path)),
);

/** The ignored paths of the checkout and its submodules. An ignored folder is listed without its contents. */
export const ignoredIn: (checkout: string) => string[] = cached((checkout: string): string[] => {
  const paths = splitFields(
    gitOutput(checkout, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']),
  );
  const submodules = [
    ...(readIfPresent(join(checkout, '.gitmodules'))?.toString() ?? '').matchAll(/^\s*path\s*=\s*(\w.*\S)/gm),
  ].flatMap(([, path = '']) => (existsSync(join(checkout, path, '.git')) ? path : []));
  return [
    // Git also lists a folder that holds only ignored files, directly before those files.
    ...paths
      .filter((path, index) => !(path.endsWith('/') && paths[index + 1]?.startsWith(path)))
      .map((path) => path.replace(/\/$/, '')),
    ...submodules.flatMap((folder) => ignoredIn(join(checkout, folder)).map((path) => join(folder, path))),
  ];
});

export const usesPython = cached(
  (checkout: string): boolean =>
    gitOutput(checkout, ['ls-files', '--', '*.py', '*pyproject.toml', '*setup.cfg']).length > 0,
);

/** All working trees of the repository. `_work` is part of the cache key, so that a new slot gets a new list. */
export const workingTreesOf = cached((checkout: string, _work: string): string[] =>
  gitOutput(checkout, ['worktree', 'list', '--porcelain'])
    .toString()
    .split('\n')
    .flatMap((line) => /^worktree (.+)/.exec(line)?.[1] ?? []),
);
