// A tool's folder, such as ~/.claude, holds both what the tool must write and what the user later runs.
// The folder itself has to be writable, because a tool saves its login by renaming a temporary file. So each
// entry that is not known to be state gets a read-only rule.
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf } from '../paths.ts';
import type { SandboxRule } from './tools.ts';

export interface StateFolder {
  /** Relative to the user's home, unless it is absolute. */
  path: string;
  /**
   * The entries that the tool writes, besides those with the usual names for sessions, logs and databases. Null if
   * the tool only needs the folder to exist.
   */
  state: RegExp | null;
  /** The settings, instructions and code that the tool would load if they existed. A folder's name ends with `/`. */
  loaded: string[];
  /** Folders of scripts that each session writes and runs. The sandbox gets empty ones of its own. */
  perSession?: string[];
  /** Read-only files that are created if they are missing, each with the text that the tool expects there. */
  defaults?: Record<string, string>;
}

const USUAL_STATE =
  /\.lock\b|\.(?:jsonl|log|tmp|(?:sqlite|db)(?:-\w+)?)$|^\.?(?:tmp|logs?|debug|cache|locks?|sessions?|history|state|telemetry|installation_id)$|^session-|[-_](?:cache|state)\.json$/;

/** bubblewrap can protect only a path that exists, so this creates an entry that has no effect on the tool. */
function createPlaceholder(path: string, text = /\.jsonc?$/.test(path) ? '{}\n' : ''): void {
  try {
    if (path.endsWith('/')) mkdirSync(path, { mode: 0o700 });
    else writeFileSync(path, text, { flag: 'wx', mode: 0o600 });
  } catch {
    // The entry exists already, or the folder is not writable in the sandbox either.
  }
}

export function stateFolderRules(
  { path, state, loaded, perSession = [], defaults = {} }: StateFolder,
  canMount: boolean,
): SandboxRule[] {
  if (!lstatSync(path, { throwIfNoEntry: false })) return [];
  for (const [name, text] of Object.entries(defaults)) createPlaceholder(join(path, name), text);
  if (state === null) return [['read', path]];
  const present = entriesOf(path).map(({ name }) => name);
  const bare = (name: string): string => name.replace(/\/$/, '');
  for (const name of canMount ? [...loaded, ...perSession.map((folder) => `${folder}/`)] : [])
    if (!present.includes(bare(name))) createPlaceholder(join(path, name));
  const readOnly = new Set([
    ...loaded.map(bare),
    ...present.filter((name) => !state.test(name) && !USUAL_STATE.test(name) && !perSession.includes(name)),
  ]);
  return [
    ['write', path],
    ...[...readOnly].map((name): SandboxRule => ['read', join(path, name)]),
    ...perSession.map((name): SandboxRule => ['temporary', join(path, name)]),
  ];
}
