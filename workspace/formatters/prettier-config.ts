import { posix } from 'node:path';
import picomatch from 'picomatch';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import type { ProjectFiles } from '../toolchains/folder.ts';

const globs = z.union([z.string().transform((glob) => [glob]), z.array(z.string())]);
const optionsSchema = z.looseObject({
  useTabs: z.boolean().optional(),
  tabWidth: z.number().optional(),
  printWidth: z.number().optional(),
});
const configSchema = optionsSchema.extend({
  overrides: z
    .array(z.object({ files: globs, excludeFiles: globs.optional(), options: optionsSchema.default({}) }))
    .default([]),
});
export type LayoutOptions = Pick<z.infer<typeof optionsSchema>, 'useTabs' | 'tabWidth' | 'printWidth'>;

export interface PrettierConfig {
  path: string;
  text: string;
  /** Undefined if the settings are a program, or come from a package. ralph runs neither. */
  settings: z.infer<typeof configSchema> | undefined;
  /** The program or package that has the settings, as `path` would import it. */
  module: string | undefined;
}

export const PRETTIER_CONFIG = /^(?:\.prettierrc(?:\.\w+)?|prettier\.config\.\w+)$/;

/** A folder of the repository and the folders above it, nearest first. The root is ''. */
export function foldersAbove(folder: string): string[] {
  return folder === '' || folder === '.' ? [''] : [folder, ...foldersAbove(posix.dirname(folder))];
}

/** Reads a file that may be missing or unreadable. */
export const textIn = async (files: ProjectFiles, path: string): Promise<string> =>
  files.has(path) ? files.read(path).catch(() => '') : '';

const PROGRAM = /\.[cm]?[jt]s$/;

function dataIn(path: string, text: string): unknown {
  try {
    if (PROGRAM.test(path)) return undefined;
    // JSON is valid YAML.
    return path.endsWith('.toml') ? parseToml(text) : (parseYaml(text, { logLevel: 'error' }) ?? {});
  } catch {
    return undefined;
  }
}

function configOf(path: string, text: string, data: unknown): PrettierConfig {
  const module = PROGRAM.test(path) ? `./${posix.basename(path)}` : z.string().safeParse(data).data;
  return { path, text, settings: configSchema.safeParse(data).data, module };
}

/** The Prettier configuration that applies to a folder. */
export async function findPrettierConfig(
  files: ProjectFiles,
  folder: string,
): Promise<PrettierConfig | undefined> {
  for (const above of foldersAbove(folder)) {
    const manifest = posix.join(above, 'package.json');
    const manifestText = await textIn(files, manifest);
    const { data: inManifest } = z
      .object({ prettier: z.unknown() })
      .safeParse(manifestText.includes('"prettier"') && dataIn(manifest, manifestText));
    if (inManifest?.prettier) return configOf(manifest, '', inManifest.prettier);
    const path = (files.list?.(above) ?? []).find((one) => PRETTIER_CONFIG.test(posix.basename(one)));
    if (!path) continue;
    const text = await textIn(files, path);
    return configOf(path, text, dataIn(path, text));
  }
  return undefined;
}

/** The options that a configuration sets for one file. In a program, only literal values are found. */
export function prettierOptionsFor({ path, text, settings }: PrettierConfig, file: string): LayoutOptions {
  if (!settings) {
    const [general = ''] = text.replace(/\/\/.*/g, '').split(/\boverrides\b/);
    const literals = [
      ...general.matchAll(/\b(useTabs|tabWidth|printWidth)["']?\s*:\s*(true|false|[1-9]\d*)/g),
    ].map(([, name, value = '']) => [name, JSON.parse(value)]);
    return optionsSchema.safeParse(Object.fromEntries(literals)).data ?? {};
  }
  const inFolder = posix.relative(posix.dirname(path), file);
  const matches = (patterns: readonly string[] = []): boolean =>
    patterns.some(
      (glob) => glob && picomatch.isMatch(inFolder, glob, { dot: true, basename: !glob.includes('/') }),
    );
  const applying = settings.overrides.filter(
    ({ files, excludeFiles }) => matches(files) && !matches(excludeFiles),
  );
  return Object.assign({}, settings, ...applying.map(({ options }) => options));
}
