import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import * as z from 'zod';
import { PROVIDER_NAMES } from '../../domain/agent/provider.ts';
import { settingsSchema } from '../../domain/config/settings.ts';
import { UserError } from '../../domain/errors.ts';
import { readText } from '../files.ts';
import { lineFinder } from '../plan/text-edits.ts';
import { merge, type SettingsTable } from './settings.ts';

/**
 * The settings files of the tools that ralph replaces, each with a pattern for the keys that belong to the
 * tool.
 */
const SOURCES: [file: string, key: RegExp][] = [
  ['.vscode/settings.json', /^ralph(?:Codex|Loop)\.(.+)/],
  ['.ralphie/settings.json', /^(.+)/],
  ['.ralph-config.json', /^(?:ralphCodex\.)?(.+)/],
];

const ADVICE: Record<string, string> = {
  ralphIterationCap: 'use `ralph run -n N`',
  maxIterations: 'use `ralph run -n N`',
  claudePermissionMode: 'see `bypass_permissions`',
  sandboxMode: 'see `bypass_permissions`',
  scmStrategy: 'ralph always commits each task',
};

export interface InheritedSettings {
  settings: SettingsTable;
  /** The imported settings, each as `file: key → ralph's setting`. */
  carried: string[];
  /** The settings that were not imported, each as `file: key`, with advice if there is any. */
  dropped: string[];
}

function flatten(value: unknown, prefix = ''): [string, unknown][] {
  const table = z.record(z.string(), z.unknown()).safeParse(value).data;
  return table && prefix.split('.').length < 4
    ? Object.entries(table).flatMap(([key, inner]) => flatten(inner, prefix ? `${prefix}.${key}` : key))
    : [[prefix, value]];
}

function readKeys(dir: string): { file: string; key: string; value: unknown }[] {
  return SOURCES.flatMap(([file, pattern]) => {
    const text = readText(join(dir, file))?.replace(/^\uFEFF/, '') ?? '';
    const errors: ParseError[] = [];
    const data: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors[0] && !file.startsWith('.vscode')) {
      throw new UserError(
        `${file}:${lineFinder(text)(errors[0].offset)}: this is not valid JSON.`,
        'Correct it, then run `ralph init` again.',
      );
    }
    return flatten(data ?? {}).flatMap(([name, value]) => {
      const key = pattern.exec(name)?.[1];
      return key && key !== '$schema' ? { file, key, value } : [];
    });
  });
}

/**
 * Imports the settings of Ralphdex, Ralphie and the Antigravity loop, and lists those that have no equivalent
 * in ralph. `unwanted` names settings of ralph that are not to be imported, each with the reason.
 */
export function inheritSettings(dir: string, unwanted: Record<string, string> = {}): InheritedSettings {
  const keys = readKeys(dir);
  const named = keys.findLast(({ key }) => key === 'cliProvider' || key === 'harness')?.value ?? 'claude';
  const provider = PROVIDER_NAMES.find((name) => name === named);
  const existing = (value: unknown): unknown =>
    typeof value === 'string' && existsSync(join(dir, value)) ? value : undefined;
  const same = (value: unknown): unknown => value;
  const mappings: Record<string, [path: (string | undefined)[], convert: (value: unknown) => unknown]> = {
    cliProvider: [['defaults', 'provider'], same],
    harness: [['defaults', 'provider'], same],
    model: [['providers', provider, 'model'], same],
    ...Object.fromEntries(
      PROVIDER_NAMES.map((name) => [`${name}CommandPath`, [['providers', name, 'command'], same]]),
    ),
    validationCommandOverride: [['defaults', 'verify'], same],
    maxRecoveryAttempts: [['defaults', 'max_attempts'], same],
    cliExecutionTimeoutMs: [['timeouts', 'agent'], (ms) => `${Number(ms) / 1000}s`],
    memoryStrategy: [['memory', 'strategy'], same],
    memoryWindowSize: [['memory', 'window'], same],
    reasoningEffort: [['providers', provider === 'gemini' ? 'codex' : provider, 'effort'], same],
    claudeMaxTurns: [['providers', 'claude', 'max_turns'], same],
    autonomyMode: [['defaults', 'autonomous'], (mode) => mode === 'autonomous'],
    failureDiagnostics: [['defaults', 'diagnose'], (mode) => mode !== 'off'],
    'hooks.beforeIteration': [['hooks', 'before_iteration'], same],
    'hooks.afterIteration': [['hooks', 'after_iteration'], same],
    'hooks.onTaskComplete': [['hooks', 'task_done'], same],
    'hooks.onFailure': [['hooks', 'failure'], same],
    'hooks.onStop': [['hooks', 'stop'], same],
    ralphTaskFilePath: [['defaults', 'plan'], existing],
    taskFile: [['defaults', 'plan'], existing],
    progressFile: [['defaults', 'progress_file'], same],
    promptFile: [['defaults', 'prompt_file'], existing],
  };

  const inherited: InheritedSettings = { settings: {}, carried: [], dropped: [] };
  for (const { file, key, value } of keys) {
    const [path = [undefined], convert = same] = Object.hasOwn(mappings, key) ? (mappings[key] ?? []) : [];
    const converted = value === '' ? undefined : convert(value);
    const table = path.reduceRight(
      (inner: unknown, name) => ({ [String(name)]: inner }),
      converted,
    ) as SettingsTable;
    const reason = unwanted[path.join('.')];
    if (reason) inherited.dropped.push(`${file}: ${key} (${reason})`);
    else if (converted !== undefined && settingsSchema.safeParse(table).success) {
      inherited.settings = merge(inherited.settings, table);
      inherited.carried.push(`${file}: ${key} → ${path.join('.')}`);
    } else {
      const advice = Object.hasOwn(ADVICE, key)
        ? ADVICE[key]
        : path[0] && `ralph cannot use ${JSON.stringify(value)}`;
      inherited.dropped.push(`${file}: ${key}${advice ? ` (${advice})` : ''}`);
    }
  }
  return inherited;
}
