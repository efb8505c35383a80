// A filter is a pair of commands in git's settings. `clean` converts a file as git stores it, and `smudge` converts it
// back. `.gitattributes` says which filter a file has.
import { existsSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { shellQuote } from '../../../domain/text.ts';
import type { ConfigEntry } from '../config.ts';
import type { Git, GitOptions } from '../git.ts';
import { wordsOf } from '../hooks.ts';

/** Git does not know what a filter is for, so a filter that encrypts is recognised by its name or its program. */
const ENCRYPTS = /crypt|cipher|sops|vault|strongbox|openssl|gpg|^r?age$/i;

export interface FilterCommand extends ConfigEntry {
  filter: string;
  encrypts: boolean;
}

/** Whether a filter's name, or a command of git's settings, mentions a tool that encrypts. */
export const mentionsEncryption = (text: string): boolean =>
  wordsOf(text).some((word) => ENCRYPTS.test(basename(word)));

/** The `clean`, `smudge` and `process` commands that are in effect. */
export function filterCommands(config: readonly ConfigEntry[]): FilterCommand[] {
  const commands = [...new Map(config.map((entry) => [entry.key, entry])).values()].flatMap((entry) => {
    const filter = /^filter\.(.+)\.(?:clean|smudge|process)$/.exec(entry.key)?.[1];
    return filter && entry.value ? { ...entry, filter } : [];
  });
  return commands.map((command) => ({
    ...command,
    encrypts: commands.some(
      ({ filter, value }) => filter === command.filter && mentionsEncryption(`${filter} ${value}`),
    ),
  }));
}

/**
 * The settings that make two changes to an encrypted file a conflict. transcrypt's merge driver would overwrite the
 * file in the working tree where git runs, and after a conflict git would store the driver's clear text.
 */
export function withoutDecryptingMerges(
  config: readonly ConfigEntry[],
): Pick<ConfigEntry, 'key' | 'value'>[] {
  const drivers = config.filter(({ key, value }) => {
    const name = /^merge\.(.+)\.driver$/.exec(key)?.[1];
    return name && mentionsEncryption(`${name} ${value}`);
  });
  const keys = drivers.length > 0 ? [...drivers.map(({ key }) => key), 'merge.renormalize'] : [];
  return keys.map((key) => ({ key, value: 'false' }));
}

/** The relative paths in a command that exist in the user's checkout. */
export const checkoutPathsIn = (command: string, checkout: string): string[] =>
  wordsOf(command).filter(
    (word) => /[./]\w/.test(word) && !isAbsolute(word) && existsSync(join(checkout, word)),
  );

/** Makes the relative paths in a shell command lead to the user's checkout, from any folder. */
export function withCheckoutPaths(command: string, checkout: string): string {
  const paths = checkoutPathsIn(command, checkout);
  // Git reads "%" in a filter's command as the start of a placeholder.
  const prefix = shellQuote(`${checkout}/`).replaceAll('%', '%%');
  let quote = '';
  return command.replace(/["']|[^\s"';&|()]+/g, (token) => {
    if (token === quote) quote = '';
    else if (!quote && /^["']$/.test(token)) quote = token;
    return paths.includes(token.replace(/^\.\//, '')) ? quote + prefix + quote + token : token;
  });
}

/**
 * Makes a filter's command work in a worktree. That has no `.git` folder and none of the user's ignored files, and
 * git may need the filter before it has checked out the filter's own script.
 */
export function commandForWorktree(command: string, checkout: string): string {
  const tests = checkoutPathsIn(command, checkout).map((path) => `test -e ${shellQuote(path)}`);
  if (tests.length === 0) return command;
  return `if ${tests.join(' && ')}; then ${command}\nelse ${withCheckoutPaths(command, checkout)}\nfi`;
}

/** Git reads a `.gitattributes` file from the index if it is not on disk. With `cached`, git reads only the index. */
export type AttributeSource = Pick<GitOptions, 'env'> & { cached?: boolean };

/** Maps each of the paths that has a filter to the filter's name. */
export async function filtersOf(
  git: Git,
  paths: readonly string[],
  { env, cached }: AttributeSource = {},
): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  const input = `${paths.join('\0')}\0`;
  const options = cached ? ['--cached'] : [];
  const fields = await git.list(['check-attr', ...options, '-z', '--stdin', 'filter'], { input, env });
  return new Map(
    paths.flatMap((path, index) => {
      const filter = fields[index * 3 + 2] ?? 'unset';
      return /^(?:unspecified|unset|set)$/.test(filter) ? [] : [[path, filter]];
    }),
  );
}

/** A pathspec for all the files that have a filter. */
export const FILTERED_FILES = ':(exclude,attr:!filter)';
