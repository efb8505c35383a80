import { statSync } from 'node:fs';
import { extname, relative } from 'node:path';
import * as z from 'zod';
import type { FileView } from '../../../../../domain/agent/conversation/entries.ts';
import { listed, plural, shorten } from '../../../../../domain/text.ts';
import { isManifest } from '../../../../../workspace/toolchains/index.ts';
import { checksOf } from '../../checks.ts';
import { filesMatching, pathsFrom } from '../search/ripgrep.ts';
import { limitOutput, linesThatFit, OUTPUT_CHARACTERS, optionalInt, path, ToolError, tool } from '../tool.ts';
import { openTextFile, resolveToolPath, shownText, type TextFile } from './access.ts';

const DEFAULT_LINES = 150;
const LINE_CHARACTERS = 2000;
const ENTRY_POINT =
  /(?:^|\/)(?:main|index|app|cli|server|lib|__main__|Main|\w*Application)\.(?:[cm]?[jt]sx?|py|go|rs|java)$/;
const pattern = z.string().min(1).describe('A glob such as src/**/*.ts');

export const linesOf = (text: string): string[] => text.replace(/\n$/, '').split('\n');

export const numbered = (lines: readonly string[], first: number, width = LINE_CHARACTERS): string[] =>
  lines.map((line, index) => `${first + index}\t${shorten(line, width)}`);

const wholeView = ({ path, digest }: TextFile): FileView => ({ path, digest });

export const read_file = tool(
  'Reads lines of a file, each after its number and a tab.',
  {
    path,
    offset: optionalInt(0, 1e9).describe('The first line, from 1'),
    limit: optionalInt(1, 1e9).describe(`How many lines; ${DEFAULT_LINES} by default`),
  },
  ({ path, offset, limit = DEFAULT_LINES }, { area }) => {
    const file = openTextFile(area, path);
    const text = shownText(file);
    if (!text) return { output: `${path} is empty.`, views: [wholeView(file)] };
    const lines = linesOf(text);
    const first = offset || 1;
    if (first > lines.length)
      throw new ToolError(`${path} has only ${plural(lines.length, 'line')}. Give a smaller offset.`);
    const wanted = lines.slice(first - 1, first - 1 + limit);
    // A long line is shortened, unless the model asks for that line alone.
    const width = wanted.length === 1 ? OUTPUT_CHARACTERS - 100 : LINE_CHARACTERS;
    const rows = numbered(wanted, first, width);
    const shown = wanted.slice(0, linesThatFit(rows));
    const next = first + shown.length;
    const more = next <= lines.length ? [`[${lines.length} lines in all. Read on with offset ${next}.]`] : [];
    const ranges: [number, number][] = [];
    for (const [index, line] of shown.entries()) {
      const last = ranges.at(-1);
      if (line.length > width) continue;
      if (last?.[1] === first + index - 1) last[1]++;
      else ranges.push([first + index, first + index]);
    }
    return {
      output: [...rows.slice(0, shown.length), ...more].join('\n'),
      views: [{ ...wholeView(file), lines: { ranges, total: lines.length } }],
    };
  },
);

export const glob = tool(
  'Lists the files whose paths match a pattern.',
  { pattern },
  async ({ pattern }, ctx) => {
    const paths = await filesMatching(ctx, pattern);
    return (
      limitOutput(paths, (shown) => `${paths.length - shown} more. Narrow the pattern.`) ||
      'No file matches. Try a wider pattern, or list_dir.'
    );
  },
);

function treeOf(paths: readonly string[], depth: number): string[] {
  const rows = new Map<string, number>();
  for (const parts of paths.map((one) => one.split('/')))
    for (let level = 1; level <= Math.min(depth, parts.length); level++) {
      const key = parts.slice(0, level).join('/') + (level < parts.length ? '/' : '');
      rows.set(key, (rows.get(key) ?? 0) + 1);
    }
  return [...rows].map(([key, files]) => {
    const parts = key.replace(/\/$/, '').split('/');
    return `${'  '.repeat(parts.length - 1)}${parts.at(-1)}${key.endsWith('/') ? `/ (${plural(files, 'file')})` : ''}`;
  });
}

export const list_dir = tool(
  'Shows a folder as a tree, without what git ignores.',
  {
    path: z.string().optional().describe('A folder; by default the project'),
    depth: optionalInt(1, 20).describe('2 by default'),
  },
  async ({ path, depth = 2 }, ctx) => {
    const folder = resolveToolPath(ctx.area, path || '.');
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new ToolError(`${path} is not a folder. Use read_file for a file, or list a folder above it.`);
    const paths = (await pathsFrom(ctx, ['--files', '--', folder])).map((one) => relative(folder, one));
    return (
      limitOutput(
        treeOf(paths, depth),
        () => 'There is more. List a folder within, or give a smaller depth.',
      ) || 'It has no files.'
    );
  },
);

export const load_files = tool(
  'Reads all the files that match a pattern, up to the output limit.',
  { pattern },
  async ({ pattern }, ctx) => {
    const paths = await filesMatching(ctx, pattern);
    if (paths.length === 0) return 'No file matches. Try a wider pattern, or list_dir.';
    let loaded = '';
    const views: FileView[] = [];
    const left = paths.filter((one) => {
      try {
        if (
          statSync(resolveToolPath(ctx.area, one)).size + one.length + loaded.length >
          OUTPUT_CHARACTERS - 2000
        )
          return true;
        const file = openTextFile(ctx.area, one);
        loaded += `==> ${one} <==\n${shownText(file)}\n`;
        views.push(wholeView(file));
        return false;
      } catch {
        return true;
      }
    });
    const advice = left.length > 0 ? `[Not loaded: ${listed(left, 20)}. Use read_file for those.]` : '';
    return { output: loaded + advice, views };
  },
);

export const explain_code = tool(
  "Gives an overview: the project's kind, checks, entry points and folders.",
  {},
  async (_, ctx) => {
    const paths = await filesMatching(ctx);
    const counts = new Map<string, number>();
    for (const extension of paths.map((one) => extname(one)).filter(Boolean))
      counts.set(extension, (counts.get(extension) ?? 0) + 1);
    const kinds = [...counts]
      .sort(([, a], [, b]) => b - a)
      .map(([extension, count]) => `${extension} ${count}`);
    const shallow = paths.filter((one) => ENTRY_POINT.test(one)).sort((a, b) => a.length - b.length);
    const lines = [
      `${plural(paths.length, 'file')}: ${listed(kinds)}`,
      `Manifests: ${listed(paths.filter((one) => isManifest(one.split('/').at(-1) ?? ''))) || 'none'}`,
      `Checks: ${(await checksOf(ctx.spec)).join('; ') || 'none'}`,
      `Likely entry points: ${listed(shallow, 12) || 'none'}`,
      ...treeOf(paths, 2),
    ];
    return limitOutput(lines, () => 'There is more. Use list_dir.');
  },
);
