import { join } from 'node:path';
import { parse as parseToml, TomlError } from 'smol-toml';
import type * as z from 'zod';
import { type Settings, settingsSchema, VARIABLE_TABLES } from '../../domain/config/settings.ts';
import { UserError } from '../../domain/errors.ts';
import { readText } from '../files.ts';
import { SETTINGS_FILE } from '../store/checkout.ts';
import type { Home } from '../store/home.ts';
import { withCoderSettings } from './coder-settings.ts';

export type SettingsTable = Record<string, unknown>;

/** A setting given by an environment variable or a flag. `source` is the name of that variable or flag. */
export interface Override {
  source: string;
  path: readonly string[];
  value: unknown;
}

/**
 * Loads the settings. Later sources override earlier ones: the home's file, the project's file, variables,
 * flags.
 */
export function loadSettings(
  home: Home,
  projectDir: string,
  flags: readonly Override[] = [],
  env: NodeJS.ProcessEnv = process.env,
): Settings {
  const files = filesOf(home, projectDir).map((file) => readSettingsFile(file).table);
  const overrides = [variableOverrides(env), flags].flatMap(withImpliedProvider).map(overrideTable);
  return settingsSchema.parse([...files, ...overrides].reduce(merge, {}));
}

const filesOf = (home: Home, projectDir: string): string[] => [
  home.path('config.toml'),
  join(projectDir, SETTINGS_FILE),
];

/** Lists the ralph-coder settings that are accepted but have no effect. */
export function ignoredSettings(home: Home, projectDir: string): string[] {
  return filesOf(home, projectDir).flatMap((file) => readSettingsFile(file).ignored);
}

/** `--agent-command` alone is enough to choose the command provider. */
function withImpliedProvider(layer: readonly Override[]): Override[] {
  const command = layer.find(({ path }) => path.join('.') === 'providers.command.command');
  return command ? [{ ...command, path: ['defaults', 'provider'], value: 'command' }, ...layer] : [...layer];
}

const PROVIDER_VARIABLES: Record<string, readonly string[]> = {
  RALPH_AGENT_COMMAND: ['providers', 'command', 'command'],
};

function variableOverrides(env: NodeJS.ProcessEnv): Override[] {
  const tables = Object.entries(VARIABLE_TABLES).flatMap(([table, { shape, variable }]) =>
    Object.entries<z.ZodType>(shape).map(([key, schema]) => ({
      source: variable(key),
      path: [table, key],
      schema,
    })),
  );
  const providers = Object.entries(PROVIDER_VARIABLES).map(([source, path]) => ({
    source,
    path,
    schema: undefined,
  }));
  return [...tables, ...providers].flatMap(({ source, path, schema }) => {
    const text = env[source];
    if (!text) return [];
    const candidates = [
      /^(?:true|false)$/.test(text) ? text === 'true' : Number(text),
      text,
      text.split(/\s*,\s*/),
    ];
    return { source, path, value: candidates.find((value) => schema?.safeParse(value).success) ?? text };
  });
}

function overrideTable({ source, path, value }: Override): SettingsTable {
  const table = path.reduceRight((inner, key) => ({ [key]: inner }), value) as SettingsTable;
  const [issue] = settingsSchema.safeParse(table).error?.issues ?? [];
  if (issue) throw new UserError(`${source} ${issue.message}, not "${value}".`, `Correct ${source}.`);
  return table;
}

/** Merges two settings tables recursively. Values in the second table win. */
export function merge(base: SettingsTable, overriding: SettingsTable): SettingsTable {
  const merged = { ...base };
  for (const [key, value] of Object.entries(overriding)) {
    merged[key] =
      typeof value === 'object' && value !== null && !Array.isArray(value)
        ? merge((base[key] ?? {}) as SettingsTable, value as SettingsTable)
        : value;
  }
  return merged;
}

function readSettingsFile(file: string): { table: SettingsTable; ignored: string[] } {
  const text = readText(file)?.replace(/^\uFEFF/, '') ?? '';
  let read: ReturnType<typeof withCoderSettings>;
  try {
    read = withCoderSettings(parseToml(text));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [cause] = error.message.replace('Invalid TOML document: ', '').split('\n');
    throw new UserError(
      `${file}:${error.line}: this is not valid TOML: ${cause}.`,
      'Correct that line. Text needs quotes.',
    );
  }
  const problems = (settingsSchema.safeParse(read.table).error?.issues ?? []).flatMap((issue) => {
    const path = issue.path.filter((key) => typeof key === 'string');
    const at = (keys: string[], problem: string): string =>
      `${file}:${lineOf(text, keys)}: ${keys.join('.')} ${problem}.`;
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((key) => at([...path, key], 'is not a setting'));
    return at(path, issue.message.startsWith('must') ? issue.message : 'must be a [table]');
  });
  if (problems.length === 0) return read;
  throw new UserError(problems.join('\n'), 'Correct the file; `ralph help settings` lists every setting.');
}

/**
 * Finds the line of a setting. The TOML parser keeps no positions, so this searches for each part of the key
 * in turn.
 */
function lineOf(text: string, keys: readonly string[]): number {
  const namesByLine = text.split('\n').map((line) => (line.split(/[=#]/)[0] ?? '').split(/[\s.[\]"']+/));
  let found = 0;
  for (const key of keys) {
    found = Math.max(
      found,
      namesByLine.findIndex((names, index) => index >= found && names.includes(key)),
    );
  }
  return found + 1;
}
