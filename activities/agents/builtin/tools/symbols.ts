import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import * as z from 'zod';
import { type CodeSymbol, canOutline, outline } from '../outline.ts';
import { readTextFile } from './files.ts';
import { linesOf, numbered } from './reading.ts';
import { pathsFrom } from './ripgrep.ts';
import { capped, path, type ToolContext, ToolError, tool } from './tool.ts';

/** Larger files are usually generated, and parsing one would block the worker. */
const LARGEST_PARSED = 1 << 20;
const FILES_REMEMBERED = 50_000;
const LANGUAGES = 'JavaScript, TypeScript, Python, Go, Rust and Java';
const name = z.string().min(1).describe('A name, or Owner.name');

const known = new Map<string, { stamp: string; symbols: CodeSymbol[] }>();

async function symbolsIn({ area, signal }: ToolContext, file: string): Promise<CodeSymbol[]> {
  const key = resolve(area.cwd, file);
  const stat = statSync(key, { throwIfNoEntry: false });
  const stamp = `${stat?.ctimeMs} ${stat?.size} ${stat?.ino}`;
  const hit = known.get(key);
  if (hit?.stamp === stamp) return hit.symbols;
  await breathe();
  signal.throwIfAborted();
  const symbols = await outline(file, readTextFile(area, file));
  if (known.size >= FILES_REMEMBERED) known.clear();
  known.set(key, { stamp, symbols });
  return symbols;
}

type Found = CodeSymbol & { file: string };

/**
 * Finds symbols by name, parsing only the files that contain the name. Exact matches come first; with
 * `exact`, only those are returned.
 */
async function lookUp(
  use: ToolContext,
  wanted: string,
  { file, exact }: { file?: string; exact: boolean },
): Promise<Found[]> {
  const [word = '', owner] = wanted.trim().split(/\.|::/).reverse();
  if (!word) throw new ToolError('Give a name, or Owner.name.');
  const search = ['--files-with-matches', '--fixed-strings', exact ? '--case-sensitive' : '--ignore-case'];
  const files = file
    ? [file]
    : await pathsFrom(use, [...search, `--max-filesize=${LARGEST_PARSED}`, `--regexp=${word}`]);
  const part = word.toLowerCase();
  const found: Found[] = [];
  for (const one of files.filter(canOutline))
    for (const symbol of await symbolsIn(use, one).catch((error) =>
      file || use.signal.aborted ? Promise.reject(error) : [],
    )) {
      const named = exact ? symbol.name === word : symbol.name.toLowerCase().includes(part);
      if (named && (!owner || symbol.owner === owner)) found.push({ ...symbol, file: one });
    }
  return found.sort((a, b) => Number(b.name === word) - Number(a.name === word));
}

const describe = ({ file, line, owner, signature }: Found): string =>
  `${file}:${line}: ${signature}${owner ? `  (in ${owner})` : ''}`;

function requireParsable({ area }: ToolContext, file: string): void {
  if (readTextFile(area, file).length > LARGEST_PARSED || !canOutline(file))
    throw new ToolError(`Only files of ${LANGUAGES} up to 1 MB are parsed. Use read_file or search_in_file.`);
}

export const read_file_outline = tool(
  "Lists a file's functions, classes and types with their lines, without their bodies.",
  { path },
  async ({ path }, use) => {
    requireParsable(use, path);
    const rows = (await symbolsIn(use, path)).map(
      ({ from, to, depth, signature }) => `${from}-${to}\t${'  '.repeat(depth)}${signature}`,
    );
    return capped(rows, () => 'There is more. Use search_in_file.') || 'It declares nothing. Use read_file.';
  },
);

export const find_symbol = tool(
  `Finds where something is declared, by its name or a part of it, in ${LANGUAGES}.`,
  { name },
  async ({ name }, use) => {
    const found = await lookUp(use, name, { exact: false });
    return (
      capped(found.map(describe), (shown) => `${found.length - shown} more. Give more of the name.`) ||
      `Nothing named like ${name} is declared. Try search_codebase.`
    );
  },
);

export const read_symbol = tool(
  'Reads the whole of a function, class or type.',
  { name, path: path.optional() },
  async ({ name, path }, use) => {
    if (path) requireParsable(use, path);
    const found = await lookUp(use, name, { file: path, exact: true });
    if (found.length === 0)
      throw new ToolError(`${name} is not declared${path ? ` in ${path}` : ''}. Try find_symbol.`);
    if (found.length > 3)
      return capped(
        ['There are several. Give the path, or Owner.name:', ...found.map(describe)],
        () => 'There are more.',
      );
    const bodies = found.flatMap(({ file, from, to }) => [
      `==> ${file} <==`,
      ...numbered(linesOf(readTextFile(use.area, file)).slice(from - 1, to), from),
    ]);
    return capped(bodies, () => 'There is more. Read on with read_file and an offset.');
  },
);
