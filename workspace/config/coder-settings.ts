import * as z from 'zod';
import { VARIABLE_TABLES } from '../../domain/config/settings.ts';

type CoderTable = Record<string, unknown>;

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
const IGNORED =
  /^(?:(?:testing|session|checkpoints|guardrails)\.|defaults\.(?:workspace|confirm_overwrites)$)/;
const SHARED: Record<string, object> = {
  compaction: VARIABLE_TABLES.compaction.shape,
  search: VARIABLE_TABLES.search.shape,
};

const asTable = (value: unknown): CoderTable | undefined =>
  z.record(z.string(), z.unknown()).safeParse(value).data;

/**
 * Converts ralph-coder's keys in a settings file to ralph's. `ignored` lists the keys that have no
 * equivalent.
 */
export function withCoderSettings(file: CoderTable): { table: CoderTable; ignored: string[] } {
  const ignored: string[] = [];
  const moved: [string[], unknown][] = [];
  const keepsInPlace = (path: string[], value: unknown): boolean => {
    const name = path.join('.');
    const [from, to = '', convert = (same: unknown) => same] =
      MOVED.find(([pattern]) => pattern.test(name)) ?? [];
    const shared = path.length === 2 && Object.hasOwn(SHARED, path[0] ?? '') && SHARED[path[0] ?? ''];
    if (from) moved.push([name.replace(from, to).split('.'), convert(value)]);
    else if (IGNORED.test(name) || (shared && !Object.hasOwn(shared, path[1] ?? ''))) ignored.push(name);
    else return true;
    return false;
  };
  const filterTable = (table: CoderTable, path: string[]): CoderTable =>
    Object.fromEntries(
      Object.entries(table).flatMap(([key, value]) => {
        const here = [...path, key];
        if (!keepsInPlace(here, value)) return [];
        const inner = here.length < 3 && asTable(value);
        const rest = inner && filterTable(inner, here);
        const emptied =
          rest && /^(?:testing|session|checkpoints|guardrails|whitelisted_commands)$/.test(here.join('.'));
        return emptied ? [] : [[key, rest || value]];
      }),
    );

  const table = filterTable(file, []);
  for (const [path, value] of moved.filter(([, value]) => value !== undefined)) {
    const parentTable = path.slice(0, -1).reduce((outer, key) => {
      outer[key] ??= {};
      return outer[key] as CoderTable;
    }, table);
    // If the file also sets ralph's own key, that value wins.
    if (asTable(parentTable)) parentTable[path.at(-1) ?? ''] ??= value;
  }
  return { table, ignored };
}
