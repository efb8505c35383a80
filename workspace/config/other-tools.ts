import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import * as z from 'zod';
import { settingsSchema } from '../../domain/config/settings.ts';
import { UserError } from '../../domain/errors.ts';
import { readText } from '../files.ts';
import { lineFinder } from '../plan/text-edits.ts';
import { translationRules } from './other-tool-rules.ts';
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

interface OtherSetting {
  file: string;
  key: string;
  value: unknown;
}

/** Ralphie has no setting for its coverage rule. The rule is in its prompt, where the user may have changed it. */
function ralphieCoverage(dir: string): OtherSetting[] {
  const [file, key] = ['.claude/ralphie.md', 'minimum coverage'];
  const prompt = readText(join(dir, file));
  if (!prompt) return existsSync(join(dir, '.ralphie')) ? [{ file: '.ralphie', key, value: 80 }] : [];
  const percent = /^(?=.*coverage).*?(\d+(?:\.\d+)?)%/im.exec(prompt)?.[1];
  return percent ? [{ file, key, value: Number(percent) }] : [];
}

function tableOf(name: string, value: unknown): SettingsTable {
  return name.split('.').reduceRight((inner: unknown, part) => ({ [part]: inner }), value) as SettingsTable;
}

function readKeys(dir: string): OtherSetting[] {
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
  const keys = [...readKeys(dir), ...ralphieCoverage(dir)];
  const lookUp = (name: string): unknown =>
    keys.findLast(({ key, value }) => key === name && value !== '')?.value;
  const rules = translationRules(dir, lookUp);

  const inherited: InheritedSettings = { settings: {}, carried: [], dropped: [] };
  for (const { file, key, value } of keys) {
    const drop = (reason?: string): void =>
      void inherited.dropped.push(`${file}: ${key}${reason ? ` (${reason})` : ''}`);
    const translation = Object.hasOwn(rules, key) && value !== '' ? rules[key]?.(value) : undefined;
    if (typeof translation !== 'object') {
      drop(translation);
      continue;
    }
    for (const [name, converted] of Object.entries(translation)) {
      const table = tableOf(name, converted);
      if (unwanted[name]) drop(unwanted[name]);
      else if (converted !== undefined && settingsSchema.safeParse(table).success) {
        inherited.settings = merge(inherited.settings, table);
        inherited.carried.push(`${file}: ${key} → ${name}`);
      }
      // A refused URL or key reference may hold a key.
      else
        drop(
          `ralph cannot use ${/\.(?:base_url|api_key)$/.test(name) ? 'this value' : JSON.stringify(value)}`,
        );
    }
  }
  return inherited;
}
