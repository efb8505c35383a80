import { appendFileSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { readIfPresent } from '../files.ts';
import type { Git } from './git.ts';

/** Adds patterns to the repository's own ignore list, which is not a tracked file. */
export async function excludeLocally(git: Git, patterns: readonly string[]): Promise<void> {
  const file = resolve(git.cwd, await git.run(['rev-parse', '--git-path', 'info/exclude']));
  const present = readIfPresent(file)?.toString().split(/\r?\n/) ?? [];
  const missing = patterns.filter((pattern) => !present.includes(pattern));
  if (missing.length === 0) return;
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `\n# ralph's runtime files\n${missing.join('\n')}\n`);
}

/** The user's global ignore patterns. */
export async function globalExcludes(git: Git): Promise<string> {
  const configured = await git.ask(['config', '--type=path', 'core.excludesFile']);
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore');
  return readIfPresent(configured ? resolve(git.cwd, configured) : usual)?.toString() ?? '';
}

/** An ignore pattern that matches this path alone. */
export function exactPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;
}
