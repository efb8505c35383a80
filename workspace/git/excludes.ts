import { appendFileSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { readIfPresent } from '../files.ts';
import type { Git } from './git.ts';
import { splitFields } from './paths.ts';

/** Adds lines to `.git/info/exclude` or `.git/info/attributes`, so that no tracked file changes. */
export async function addLocalRules(
  git: Git,
  name: 'exclude' | 'attributes',
  rules: readonly string[],
): Promise<void> {
  const file = resolve(git.cwd, await git.run(['rev-parse', '--git-path', `info/${name}`]));
  const present = readIfPresent(file)?.toString().split(/\r?\n/) ?? [];
  const missing = rules.filter((rule) => !present.includes(rule));
  if (missing.length === 0) return;
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `\n# For ralph's files\n${missing.join('\n')}\n`);
}

/** The user's global ignore patterns. */
export async function globalExcludes(git: Git): Promise<string> {
  const configured = await git.ask(['config', '--type=path', 'core.excludesFile']);
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore');
  return readIfPresent(configured ? resolve(git.cwd, configured) : usual)?.toString() ?? '';
}

/** Returns the paths that git ignores. `options` are passed to `git check-ignore`. */
export async function ignoredAmong(
  git: Git,
  paths: readonly string[],
  ...options: string[]
): Promise<string[]> {
  // Without "./", git would read a name that starts with a colon as pathspec magic.
  const input = paths.map((path) => `./${path}\0`).join('');
  const { stdout } = await git.attempt(['check-ignore', ...options, '-z', '--stdin'], { input });
  return splitFields(stdout).map((path) => path.slice('./'.length));
}

/**
 * Returns an ignore pattern for exactly this path. A pattern cannot contain a line break, so `?` stands in
 * for one.
 */
export function exactPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}`;
}
