// What redirection needs to know about the user's checkout. Every command asks, so the answers are cached.
import { spawnSync } from 'node:child_process';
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
