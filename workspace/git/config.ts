import { Git } from './git.ts';

/** One of git's settings. Git prints the section and the name of a key in lower case. */
export interface ConfigEntry {
  /** Set by the repository's own files, rather than by the user's or the system's. */
  local: boolean;
  key: string;
  value: string;
}

/** Lists the settings that git uses in a repository, without ralph's own. Of two entries with one key, the later one wins. */
export async function readConfig(git: Git): Promise<ConfigEntry[]> {
  const output = await new Git(git.cwd).withHooks().run(['config', '--list', '--show-scope', '-z']);
  return [...output.matchAll(/(\w+)\0([^\n\0]+)(?:\n([^\0]*))?\0/g)].map(
    ([, scope, key = '', value = 'true']) => ({
      local: scope === 'local' || scope === 'worktree',
      key,
      value,
    }),
  );
}

export function configValue(config: readonly ConfigEntry[], key: string): string | undefined {
  return config.findLast((entry) => entry.key === key)?.value;
}

/** Writes settings in the syntax of git's configuration files. */
export function formatConfig(entries: readonly Pick<ConfigEntry, 'key' | 'value'>[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return entries
    .map(({ key, value }) => {
      const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/.exec(key) ?? [];
      return `[${section}${subsection === undefined ? '' : ` ${quote(subsection)}`}]\n\t${name} = ${quote(value)}\n`;
    })
    .join('');
}

/** Removes the user name and password from each URL in a text. */
export const withoutLogin = (text: string): string => text.replace(/(https?:\/\/)[^/@\s]+@/g, '$1');
