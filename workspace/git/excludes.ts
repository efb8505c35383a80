import { appendFileSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { readIfPresent } from '../files.ts';
import type { Git } from './git.ts';

/** Adds lines to the repository's own ignore list or attributes, which are not tracked files. */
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

/** An ignore pattern that matches this path alone. */
export function exactPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;
}
