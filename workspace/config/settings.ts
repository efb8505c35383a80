import { join, relative, resolve } from 'node:path';
import { parse as parseToml, TomlError } from 'smol-toml';
import type * as z from 'zod';
import { isRecord } from '../../domain/collections.ts';
import { type Settings, settingsSchema, VARIABLE_TABLES } from '../../domain/config/settings.ts';
import { type SensitiveSetting, sensitiveIn } from '../../domain/config/trust.ts';
import { UserError } from '../../domain/errors.ts';
import { readText } from '../files.ts';
import { Checkout, repositoryRoot, SETTINGS_FILE } from '../store/checkout.ts';
import type { Home } from '../store/home.ts';
import { withCoderSettings } from './coder-settings.ts';
import { Consent } from './trust/consent.ts';
import { isOutside } from './trust/links.ts';

export type SettingsTable = Record<string, unknown>;

/** A setting given by an environment variable or a flag. `source` is the name of that variable or flag. */
export interface Override {
  source: string;
  path: readonly string[];
  value: unknown;
}

export interface LoadedSettings {
  /** The settings in force. The untrusted ones are left out. */
  settings: Settings;
  /** Those of them that some source sets, without the defaults. */
  explicit: SettingsTable;
  /** The project's settings that would be in force, but still need the user's consent. */
  untrusted: SensitiveSetting[];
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
): LoadedSettings {
  const [user = {}, project = {}] = tablesOf(home, projectDir);
  const overrides = [variableOverrides(env), flags].flatMap(withImpliedProvider);
  const overriding = overrides.map(overrideTable);
  const sensitive = sensitiveInProject(projectDir, project, user).filter(
    ({ key }) => !overrides.some(({ path }) => path.join('.') === key),
  );
  const untrusted =
    sensitive.length > 0 ? new Consent(new Checkout(home, rootOf(projectDir))).missing(sensitive) : [];
  const trusted = withoutKeys(
    project,
    untrusted.map(({ key }) => key),
  );
  const explicit = [user, trusted, ...overriding].reduce(merge, {});
  return { settings: settingsSchema.parse(explicit), explicit, untrusted };
}

/**
 * The project's settings that need consent, accepted or not. They are compared with the home's file or,
 * without a home, with the defaults.
 */
export function sensitiveSettings(home: Home | null, projectDir: string): SensitiveSetting[] {
  const user = home ? readSettingsFile(home.path('config.toml')).table : {};
  return sensitiveInProject(projectDir, readSettingsFile(join(projectDir, SETTINGS_FILE)).table, user);
}

/** The plan, progress and prompt files that either settings file names, relative to the project. */
export function namedPaths(home: Home, projectDir: string): string[] {
  return tablesOf(home, projectDir).flatMap((table) => {
    const { plan, progress_file, prompt_file } = settingsSchema.parse(table).defaults;
    return [plan, progress_file, prompt_file].filter((path) => path !== undefined);
  });
}

function sensitiveInProject(dir: string, project: SettingsTable, user: SettingsTable): SensitiveSetting[] {
  const root = rootOf(dir);
  const file = relative(root, join(dir, SETTINGS_FILE));
  const leavesCheckout = (path: string): boolean => isOutside(root, resolve(dir, path));
  return sensitiveIn(project, settingsSchema.parse(user), leavesCheckout).map((setting) => ({
    file,
    ...setting,
  }));
}

const rootOf = (dir: string): string => repositoryRoot(dir) ?? dir;

const filesOf = (home: Home, projectDir: string): string[] => [
  home.path('config.toml'),
  join(projectDir, SETTINGS_FILE),
];

const tablesOf = (home: Home, projectDir: string): SettingsTable[] =>
  filesOf(home, projectDir).map((file) => readSettingsFile(file).table);

/** Copies a table without the settings that have these dotted names. */
function withoutKeys(table: SettingsTable, keys: readonly string[], prefix = ''): SettingsTable {
  return Object.fromEntries(
    Object.entries(table)
      .filter(([key]) => !keys.includes(prefix + key))
      .map(([key, value]) => [key, isRecord(value) ? withoutKeys(value, keys, `${prefix}${key}.`) : value]),
  );
}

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
    merged[key] = isRecord(value) ? merge((base[key] ?? {}) as SettingsTable, value) : value;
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
