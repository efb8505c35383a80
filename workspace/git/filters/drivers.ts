// A filter is a pair of commands in git's settings. `clean` converts a file as git stores it, and `smudge` converts it
// back. `.gitattributes` says which filter a file has.
import { existsSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { oneLine, shellQuote } from '../../../domain/text.ts';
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

/** Whether git failed because the shell could not start a filter's program. */
export const isFilterMissing = (stderr: string): boolean =>
  /filter .* failed 12[67]$/m.test(stderr) ||
  (/not found$|No such file or directory$/m.test(stderr) && /subprocess|remote end hung up/.test(stderr));

/** Whether git failed because of a required filter. */
export const isFilterFailure = (stderr: string): boolean =>
  /(?:clean|smudge) filter \S+ failed/.test(stderr) || isFilterMissing(stderr);

/** The error for a required filter that fails for a reason that no agent can fix. */
export function filterError(stderr: string): UserError {
  // These lines only repeat the filter's command, which ralph may have wrapped.
  const cause = stderr.replace(/^error: external filter '.*?' failed(?: -?\d+)?$/gms, '');
  return new UserError(
    `A git filter that this repository requires has failed: ${oneLine(cause, 600)}`,
    'Install its program or its key, so that `git add` and `git checkout` work on such files. Then run `ralph run`. `git config --get-regexp ^filter` lists the filters.',
  );
}
