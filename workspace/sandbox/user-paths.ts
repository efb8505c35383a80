// Locates the user's files for the sandbox's rules.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { entriesOf } from '../paths.ts';

/** Makes a path absolute. A relative path, or a path that starts with `~`, is in the user's home. */
export const inHome = (path: string): string => resolve(homedir(), path.replace(/^~(?:\/|$)/, ''));

const DEFAULTS: Record<string, string> = {
  XDG_CACHE_HOME: '~/.cache',
  XDG_CONFIG_HOME: '~/.config',
  XDG_DATA_HOME: '~/.local/share',
  XDG_STATE_HOME: '~/.local/state',
  CARGO_HOME: '~/.cargo',
  GRADLE_USER_HOME: '~/.gradle',
};

/** The absolute paths in a variable: a path, a list of paths, or an address such as `unix:///a` or `unix:path=/a,b`. */
export function pathsIn(value = ''): string[] {
  const socket = /^unix:(?:\/\/|path=)([^,;]+)/.exec(value)?.[1];
  return (socket ? [socket] : value.split(delimiter)).filter((path) => /^~?\/(?!\/)/.test(path)).map(inHome);
}

/**
 * Finds the existing paths that match these patterns. A pattern may start with `$VARIABLE`, which stands for the
 * variable's value and for its usual default, and may end with `*`.
 */
export function locate(patterns: readonly string[], env: NodeJS.ProcessEnv): string[] {
  const paths = patterns.flatMap((pattern) => {
    const [, name, rest = ''] = /^\$(\w+)(.*)/.exec(pattern) ?? [];
    if (!name) return inHome(pattern);
    return [...pathsIn(env[name]), ...pathsIn(DEFAULTS[name])].map((folder) => folder + rest);
  });
  return [...new Set(paths)].flatMap((path) => {
    if (!path.endsWith('*')) return existsSync(path) ? path : [];
    const [folder, prefix] = [dirname(path), basename(path).slice(0, -1)];
    return entriesOf(folder).flatMap(({ name }) => (name.startsWith(prefix) ? join(folder, name) : []));
  });
}

/** Creates a missing folder, which a sandboxed process could not create itself. */
export function ensureFolder(path: string): string {
  try {
    if (!existsSync(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch {
    // ralph runs with the user's permissions, so a sandboxed process could not have written there either.
  }
  return path;
}

/** The text of the files that match these patterns. A file that cannot be read counts as empty. */
export function textOf(patterns: readonly string[], env: NodeJS.ProcessEnv): string {
  const read = (path: string): string => {
    try {
      return readFileSync(path, 'utf8');
    } catch {
      return '';
    }
  };
  return locate(patterns, env).map(read).join('\n');
}

/** Reads a setting from one of a tool's `name=value` files. */
export function settingIn(files: string[], name: string, env: NodeJS.ProcessEnv): string | undefined {
  return new RegExp(`^${name}\\s*=\\s*"?([^"\\r\\n]+)`, 'm').exec(textOf(files, env))?.[1];
}
