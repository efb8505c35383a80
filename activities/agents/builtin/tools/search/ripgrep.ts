import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { execa } from 'execa';
import picomatch from 'picomatch';
import { oneLine } from '../../../../../domain/text.ts';
import { isAccessible } from '../files/access.ts';
import { type ToolContext, ToolError } from '../tool.ts';

const TIMEOUT_MS = 60_000;
const ALWAYS = ['--no-config', '--no-messages', '--no-require-git', '--hidden', '--glob=!.git'];

/** npm installs the program for this platform as an optional dependency of @vscode/ripgrep. */
function findRipgrep(): string {
  const name = `@vscode/ripgrep-${process.platform}-${process.arch}`;
  try {
    const library = createRequire(import.meta.url).resolve('@vscode/ripgrep');
    return createRequire(library).resolve(`${name}/bin/rg`);
  } catch {
    throw new ToolError(
      `Cannot search, because ${name} is not installed. The user must install ralph again, with its optional dependencies.`,
    );
  }
}

/**
 * Runs ripgrep and yields its output lines. It does not follow symlinks, and skips files that .gitignore
 * matches.
 */
export async function* ripgrep(
  { area, signal }: ToolContext,
  args: readonly string[],
): AsyncGenerator<string> {
  const process = execa(findRipgrep(), [...ALWAYS, ...args], {
    cwd: area.cwd,
    stdin: 'ignore',
    reject: false,
    buffer: { stdout: false },
    cancelSignal: signal,
    timeout: TIMEOUT_MS,
  } as const);
  try {
    // Iterate by hand, because leaving a `for await` loop early would wait for the search to finish.
    const lines = process[Symbol.asyncIterator]();
    for (let next = await lines.next(); !next.done; next = await lines.next()) yield next.value;
  } finally {
    process.kill();
  }
  const { stderr, timedOut, exitCode, shortMessage } = await process;
  if (timedOut) throw new ToolError('The search took too long. Narrow it to a folder.');
  if (stderr)
    throw new ToolError(
      `${oneLine(stderr, 400)} Correct the pattern; escape ( [ { . * to match them as they are.`,
    );
  if (exitCode === undefined) throw new Error(shortMessage);
}

/**
 * Matches globs the way models intend them: a pattern without a slash matches in any folder, a folder matches
 * everything in it, and commas separate patterns.
 */
export function globMatcher(glob: string | undefined): (path: string) => boolean {
  if (!glob || glob === '.') return () => true;
  const patterns = (glob.includes('{') ? [glob] : glob.split(/\s*,\s*/)).flatMap((given) => {
    const one = given.replace(/^\.\/|\/$/g, '').replace(/(?<![@!+*?\\])\(([^()|]*)\)/g, '\\($1\\)');
    const anywhere = one.includes('/') ? one : `**/${one}`;
    return one ? [anywhere, `${one}/**`] : [];
  });
  return picomatch(patterns, { dot: true });
}

export const isShown = ({ area }: ToolContext, path: string): boolean =>
  !area.hidden || isAccessible(area, resolve(area.cwd, path));

/** The paths that ripgrep prints for these arguments, sorted. */
export async function pathsFrom(ctx: ToolContext, args: readonly string[]): Promise<string[]> {
  const paths: string[] = [];
  for await (const path of ripgrep(ctx, args)) if (isShown(ctx, path)) paths.push(path);
  return paths.sort();
}

export async function filesMatching(ctx: ToolContext, glob?: string): Promise<string[]> {
  const matches = globMatcher(glob);
  return (await pathsFrom(ctx, ['--files'])).filter((path) => matches(path));
}
