// Finds out how the project's formatter would lay out a file, so that ralph can write the file that way.
import { posix } from 'node:path';
import { parse as parseJsonc } from 'jsonc-parser';
import picomatch from 'picomatch';
import * as z from 'zod';
import type { ProjectFiles } from '../toolchains/folder.ts';
import type { JsonLayout } from './json.ts';
import {
  findPrettierConfig,
  foldersAbove,
  type LayoutOptions,
  prettierOptionsFor,
  textIn,
} from './prettier-config.ts';

/** The path of the nearest file with such a name, in the folder or above it. */
function nearestFile(files: ProjectFiles, folder: string, name: RegExp): string | undefined {
  return foldersAbove(folder)
    .flatMap((above) => files.list?.(above) ?? [])
    .find((path) => name.test(posix.basename(path)));
}

/** Whether the project configures this tool or depends on it. */
export async function usesTool(
  files: ProjectFiles,
  folder: string,
  tool: 'prettier' | 'markdownlint',
): Promise<boolean> {
  if (nearestFile(files, folder, new RegExp(`^\\.?${tool}`))) return true;
  const paths = foldersAbove(folder).flatMap((above) =>
    ['package.json', '.pre-commit-config.yaml'].map((name) => posix.join(above, name)),
  );
  return (await Promise.all(paths.map((path) => textIn(files, path)))).some((text) => text.includes(tool));
}

/** Whether the project formats or lints its Markdown files. */
export async function checksMarkdown(files: ProjectFiles, folder: string): Promise<boolean> {
  return (await usesTool(files, folder, 'prettier')) || usesTool(files, folder, 'markdownlint');
}

const defined = (options: LayoutOptions): LayoutOptions =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));

async function editorConfigOptions(files: ProjectFiles, file: string): Promise<LayoutOptions> {
  const values: Record<string, string> = {};
  for (const folder of foldersAbove(posix.dirname(file)).toReversed()) {
    let applies = false;
    for (const line of (await textIn(files, posix.join(folder, '.editorconfig'))).split('\n')) {
      const [, glob] = /^\s*\[\/?(.+)\]\s*$/.exec(line) ?? [];
      const [, key, value = ''] = /^\s*(\w+)\s*=\s*(\w+)/.exec(line.toLowerCase()) ?? [];
      if (glob)
        applies = picomatch.isMatch(posix.relative(folder, file), glob, {
          dot: true,
          basename: !glob.includes('/'),
        });
      else if (key && applies) values[key] = value;
    }
  }
  const { indent_style: style, indent_size: size, tab_width: tabWidth, max_line_length: width } = values;
  return defined({
    useTabs: style === 'tab' || size === 'tab' ? true : style === 'space' ? false : undefined,
    tabWidth: Number(size) || Number(tabWidth) || undefined,
    printWidth: width === 'off' ? Infinity : Number(width) || undefined,
  });
}

export const BIOME_CONFIG = /^biome\.jsonc?$/;

/** Biome 1 has no nested configuration, and would report such a file as invalid. */
export async function usesBiome2(files: ProjectFiles, folder: string): Promise<boolean> {
  const config = nearestFile(files, folder, BIOME_CONFIG);
  if (!config) return false;
  const paths = [config, posix.join(posix.dirname(config), 'package.json')];
  const texts = await Promise.all(paths.map((path) => textIn(files, path)));
  return !texts.some((text) => /biomejs\.dev\/schemas\/1\.|"@biomejs\/biome":\s*"\W*1\./.test(text));
}

const biomeFormatter = z
  .object({ indentStyle: z.string(), indentWidth: z.number(), lineWidth: z.number() })
  .partial()
  .optional();
const biomeSchema = z.object({
  formatter: biomeFormatter,
  json: z.object({ formatter: biomeFormatter }).optional(),
});

function biomeOptions(text: string): LayoutOptions {
  const { formatter, json } = biomeSchema.safeParse(parseJsonc(text)).data ?? {};
  const { indentStyle, indentWidth, lineWidth } = { ...formatter, ...json?.formatter };
  return defined({
    useTabs: indentStyle ? indentStyle === 'tab' : undefined,
    tabWidth: indentWidth,
    printWidth: lineWidth,
  });
}

function indentationOf(text: string): LayoutOptions {
  const [indent] = /^(?:\t| +)(?=")/m.exec(text) ?? [];
  return indent === '\t' ? { useTabs: true } : defined({ tabWidth: indent?.length });
}

/** The layout that Prettier or Biome expects of a JSON plan in the `.ralph/` of this folder of the repository. */
export async function planLayoutFor(files: ProjectFiles, folder: string): Promise<JsonLayout> {
  const file = posix.join(folder, '.ralph/tasks.json');
  const prettier = await findPrettierConfig(files, folder);
  const biome = !prettier && nearestFile(files, folder, BIOME_CONFIG);
  // If the settings cannot be read, a file that they have formatted shows the indentation.
  const example = prettier && !prettier.settings && nearestFile(files, folder, /^package\.json$/);
  const {
    useTabs = !!biome,
    tabWidth = 2,
    printWidth = 80,
  } = {
    ...(await editorConfigOptions(files, file)),
    ...(example && indentationOf(await textIn(files, example))),
    ...(prettier && prettierOptionsFor(prettier, file)),
    ...(biome && biomeOptions(await textIn(files, biome))),
  };
  return { useTabs, tabWidth, printWidth };
}
