import * as z from 'zod';
import { VARIABLE_TABLES } from '../../domain/config/settings.ts';

type Table = Record<string, unknown>;

/**
 * ralph-coder uses the same settings file names as ralph. This maps its keys to the equivalent ralph
 * settings.
 */
const MOVED: [from: RegExp, to: string, convert?: (value: unknown) => unknown][] = [
  [/^testing\.cmd$/, 'defaults.verify', (command) => command || undefined],
  [/^session\.auto_resume$/, 'agent.auto_resume'],
  [/^checkpoints\.auto_checkpoint_before_destructive$/, 'agent.auto_checkpoint'],
  [/^guardrails\.blocked_commands$/, 'agent.blocked_commands'],
  [
    /^whitelisted_commands\.\w+$/,
    'agent.allowed_commands',
    (list) => (Array.isArray(list) ? list : undefined),
  ],
  [/^(providers\.[\w-]+)\.api_key_env$/, '$1.api_key', (name) => `env:${name}`],
];
const IDLE = /^(?:(?:testing|session|checkpoints|guardrails)\.|defaults\.(?:workspace|confirm_overwrites)$)/;
const SHARED: Record<string, object> = {
  compaction: VARIABLE_TABLES.compaction.shape,
  search: VARIABLE_TABLES.search.shape,
};

const asTable = (value: unknown): Table | undefined =>
  z.record(z.string(), z.unknown()).safeParse(value).data;

/**
 * Converts ralph-coder's keys in a settings file to ralph's. `ignored` lists the keys that have no
 * equivalent.
 */
export function withCoderSettings(file: Table): { table: Table; idle: string[] } {
  const idle: string[] = [];
  const moved: [string[], unknown][] = [];
  const keeps = (path: string[], value: unknown): boolean => {
    const name = path.join('.');
    const [from, to = '', convert = (same: unknown) => same] =
      MOVED.find(([pattern]) => pattern.test(name)) ?? [];
    const shared = path.length === 2 && Object.hasOwn(SHARED, path[0] ?? '') && SHARED[path[0] ?? ''];
    if (from) moved.push([name.replace(from, to).split('.'), convert(value)]);
    else if (IDLE.test(name) || (shared && !Object.hasOwn(shared, path[1] ?? ''))) idle.push(name);
    else return true;
    return false;
  };
  const sift = (table: Table, path: string[]): Table =>
    Object.fromEntries(
      Object.entries(table).flatMap(([key, value]) => {
        const here = [...path, key];
        if (!keeps(here, value)) return [];
        const inner = here.length < 3 && asTable(value);
        const rest = inner && sift(inner, here);
        const emptied =
          rest && /^(?:testing|session|checkpoints|guardrails|whitelisted_commands)$/.test(here.join('.'));
        return emptied ? [] : [[key, rest || value]];
      }),
    );

  const table = sift(file, []);
  for (const [path, value] of moved.filter(([, value]) => value !== undefined)) {
    const holder = path.slice(0, -1).reduce((outer, key) => {
      outer[key] ??= {};
      return outer[key] as Table;
    }, table);
    // If the file also sets ralph's own key, that value wins.
    if (asTable(holder)) holder[path.at(-1) ?? ''] ??= value;
  }
  return { table, idle };
}
