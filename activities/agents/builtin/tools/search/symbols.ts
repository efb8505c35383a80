import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import * as z from 'zod';
import { type CodeSymbol, canOutline, outline } from '../../outline.ts';
import { readTextFile } from '../files/access.ts';
import { linesOf, numbered } from '../files/reading.ts';
import { limitOutput, path, type ToolContext, ToolError, tool } from '../tool.ts';
import { pathsFrom } from './ripgrep.ts';

/** Larger files are usually generated, and parsing one would block the worker. */
const MAX_PARSED_BYTES = 1 << 20;
const MAX_CACHED_FILES = 50_000;
const LANGUAGES = 'JavaScript, TypeScript, Python, Go, Rust and Java';
const name = z.string().min(1).describe('A name, or Owner.name');

const cache = new Map<string, { stamp: string; symbols: CodeSymbol[] }>();

async function symbolsIn({ area, signal }: ToolContext, file: string): Promise<CodeSymbol[]> {
  const key = resolve(area.cwd, file);
  const stat = statSync(key, { throwIfNoEntry: false });
  const stamp = `${stat?.ctimeMs} ${stat?.size} ${stat?.ino}`;
  const hit = cache.get(key);
  if (hit?.stamp === stamp) return hit.symbols;
  await yieldToEventLoop();
  signal.throwIfAborted();
  const symbols = await outline(file, readTextFile(area, file));
  if (cache.size >= MAX_CACHED_FILES) cache.clear();
  cache.set(key, { stamp, symbols });
  return symbols;
}

type SymbolMatch = CodeSymbol & { file: string };

/**
 * Finds symbols by name, parsing only the files that contain the name. Exact matches come first; with
 * `exact`, only those are returned.
 */
async function lookUp(
  ctx: ToolContext,
  wanted: string,
  { file, exact }: { file?: string; exact: boolean },
): Promise<SymbolMatch[]> {
  const [word = '', owner] = wanted.trim().split(/\.|::/).reverse();
  if (!word) throw new ToolError('Give a name, or Owner.name.');
  const search = ['--files-with-matches', '--fixed-strings', exact ? '--case-sensitive' : '--ignore-case'];
  const files = file
    ? [file]
    : await pathsFrom(ctx, [...search, `--max-filesize=${MAX_PARSED_BYTES}`, `--regexp=${word}`]);
  const part = word.toLowerCase();
  const found: SymbolMatch[] = [];
  for (const one of files.filter(canOutline))
    for (const symbol of await symbolsIn(ctx, one).catch((error) =>
      file || ctx.signal.aborted ? Promise.reject(error) : [],
    )) {
      const named = exact ? symbol.name === word : symbol.name.toLowerCase().includes(part);
      if (named && (!owner || symbol.owner === owner)) found.push({ ...symbol, file: one });
    }
  return found.sort((a, b) => Number(b.name === word) - Number(a.name === word));
}

const describe = ({ file, line, owner, signature }: SymbolMatch): string =>
  `${file}:${line}: ${signature}${owner ? `  (in ${owner})` : ''}`;

function requireParsable({ area }: ToolContext, file: string): void {
  if (readTextFile(area, file).length > MAX_PARSED_BYTES || !canOutline(file))
    throw new ToolError(`Only files of ${LANGUAGES} up to 1 MB are parsed. Use read_file or search_in_file.`);
}

export const read_file_outline = tool(
  "Lists a file's functions, classes and types with their lines, without their bodies.",
  { path },
  async ({ path }, ctx) => {
    requireParsable(ctx, path);
    const rows = (await symbolsIn(ctx, path)).map(
      ({ from, to, depth, signature }) => `${from}-${to}\t${'  '.repeat(depth)}${signature}`,
    );
    return (
      limitOutput(rows, () => 'There is more. Use search_in_file.') || 'It declares nothing. Use read_file.'
    );
  },
);

export const find_symbol = tool(
  `Finds where something is declared, by its name or a part of it, in ${LANGUAGES}.`,
  { name },
  async ({ name }, ctx) => {
    const found = await lookUp(ctx, name, { exact: false });
    return (
      limitOutput(found.map(describe), (shown) => `${found.length - shown} more. Give more of the name.`) ||
      `Nothing named like ${name} is declared. Try search_codebase.`
    );
  },
);

export const read_symbol = tool(
  'Reads the whole of a function, class or type.',
  { name, path: path.optional() },
  async ({ name, path }, ctx) => {
    if (path) requireParsable(ctx, path);
    const found = await lookUp(ctx, name, { file: path, exact: true });
    if (found.length === 0)
      throw new ToolError(`${name} is not declared${path ? ` in ${path}` : ''}. Try find_symbol.`);
    if (found.length > 3)
      return limitOutput(
        ['There are several. Give the path, or Owner.name:', ...found.map(describe)],
        () => 'There are more.',
      );
    const bodies = found.flatMap(({ file, from, to }) => [
      `==> ${file} <==`,
      ...numbered(linesOf(readTextFile(ctx.area, file)).slice(from - 1, to), from),
    ]);
    return limitOutput(bodies, () => 'There is more. Read on with read_file and an offset.');
  },
);
