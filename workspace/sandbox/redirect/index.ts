// A user's environment often leads into their checkout: through PATH and other variables, an editable Python
// install or `npm link`. A command in a worktree would then run the checkout's code instead of the worktree's.
// This module redirects the command to the worktree. It changes no file of the user's, and needs no sandbox.
import { chmodSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { isWithin } from '../../../domain/paths.ts';
import { shellQuote } from '../../../domain/text.ts';
import { readIfPresent, replaceFile } from '../../files.ts';
import { entriesOf, realPath } from '../../paths.ts';
import { childEnvironment } from '../../process/environment.ts';
import { findProgram } from '../../process/programs.ts';
import { digest } from '../../store/digest.ts';
import { untrackedIn, usesPython, workingTreesOf } from './checkout.ts';
import { linkedPrograms, packagesIn } from './links.ts';
import {
  inCheckout,
  isProjectPath,
  openQuote,
  quoteInCommand,
  type Redirection,
  replacePaths,
  toWorktree,
  toWorktreeIfPresent,
} from './paths.ts';
import { pythonHook } from './python-hook.ts';
import { pythonOnPath } from './python-installs.ts';

export interface RedirectTarget extends Redirection {
  /** A folder outside the worktree, for the files that the redirection needs. The command must be able to read it. */
  scratch: string;
}

/** These variables locate the state of the user, of ralph or of an agent CLI, and never the project's code. */
const KEPT =
  /^(?:HOME|TMPDIR|SHELL|PWD|_|(?:RALPH|GIT|XDG|TEMPORAL|DIRENV|GH|CLAUDE|CODEX|COPILOT|GEMINI|OPENCODE)_.*)$/;

const foldersOf = (searchPath = ''): string[] => (searchPath ? searchPath.split(delimiter) : []);

/** Writes files into a folder that is named after their contents, so that a running command keeps its own files. */
export function writeFolder(scratch: string, files: Record<string, string>): string {
  const folder = join(scratch, 'redirect', digest(JSON.stringify(files)));
  for (const [name, text] of Object.entries(files)) {
    if (readIfPresent(join(folder, name))?.toString() === text) continue;
    replaceFile(join(folder, name), text);
    chmodSync(join(folder, name), 0o700);
  }
  return folder;
}

/** The folder to put on PYTHONPATH, or undefined if the project has no Python code. */
function pythonHookFolder({ checkout, work, scratch }: RedirectTarget, path: string): string | undefined {
  if (!usesPython(checkout)) return undefined;
  const source = pythonHook({
    work: realPath(work),
    roots: [...new Set([checkout, ...workingTreesOf(checkout, work)].map(realPath))],
    untracked: untrackedIn(checkout),
    copies: pythonOnPath(checkout, path).installs.flatMap(({ site, folder, editable }) =>
      editable ? [] : [[site, join(work, folder)] as [string, string]],
    ),
  });
  return writeFolder(scratch, { 'sitecustomize.py': source });
}

/** The folders that replace a folder of PATH. The checkout's tools stay usable, after the worktree's own. */
function redirectPathFolder({ checkout, work }: Redirection, folder: string): string[] {
  const path = folder.startsWith('/') && !isWithin(work, folder) ? inCheckout(checkout, folder) : undefined;
  if (path === undefined || isWithin('.git', path)) return [folder];
  const own = join(work, path);
  // A tool that the worktree's package.json no longer lists must not be found in the checkout's packages.
  const isReplaced = isProjectPath(checkout, path) || (path.endsWith('node_modules/.bin') && existsSync(own));
  return isReplaced ? [own] : [own, folder];
}

/** Scripts, by name, that stand in for the programs on PATH that would run the checkout's code. */
function shimsFor(
  { checkout, work }: Redirection,
  before: string,
  after: string,
  hook?: string,
): Record<string, string> {
  const shims: Record<string, string> = {};
  const found = (name: string, PATH: string): string => findProgram(name, { PATH }, work) ?? '';
  const add = (name: string, script: string): void => {
    shims[name] ??= `#!/bin/sh\n${script} "$@"\n`;
  };
  for (const folder of foldersOf(after).filter((one) => one.startsWith('/') && !isWithin(work, one))) {
    for (const [name, path] of linkedPrograms(checkout, folder)) {
      if (found(name, after) !== join(folder, name)) continue;
      // `npm link` makes a program executable, so the worktree's copy may not be.
      const file = shellQuote(join(work, path));
      add(name, `[ -x ${file} ] && exec ${file} "$@"\nexec ${/\.[cm]?js$/.test(path) ? 'node ' : ''}${file}`);
    }
  }
  // A tracked folder such as bin/ may also hold ignored tools, which the worktree does not have.
  for (const folder of foldersOf(before).filter(
    (one) => one.startsWith('/') && !foldersOf(after).includes(one),
  )) {
    const path = inCheckout(checkout, folder);
    if (path === undefined || !isProjectPath(checkout, path)) continue;
    for (const { name } of entriesOf(folder)) {
      if (isProjectPath(checkout, join(path, name)) || found(name, before) !== join(folder, name)) continue;
      const own = shellQuote(join(work, path, name));
      add(name, `[ -x ${own} ] && exec ${own} "$@"\nexec ${shellQuote(join(folder, name))}`);
    }
  }
  // A command that sets its own PYTHONPATH drops the hook, so these scripts put the hook back.
  for (const program of hook ? pythonOnPath(checkout, before).programs : []) {
    const current = found(basename(program), after);
    if (current !== program && basename(dirname(current)) !== 'shims') continue;
    const variable = `PYTHONPATH=${shellQuote(hook ?? '')}\${PYTHONPATH:+:$PYTHONPATH}`;
    add(basename(program), `${variable} exec ${shellQuote(program)}`);
  }
  return shims;
}

/** Replaces a folder of NODE_PATH that has links into the checkout with a folder of links to the right places. */
function redirectPackages({ checkout, work, scratch }: RedirectTarget, folder: string): string {
  const packages = folder.startsWith('/') && !isWithin(work, folder) ? packagesIn(checkout, folder) : [];
  if (packages.every(({ path }) => path === undefined)) return folder;
  const copy = join(scratch, 'redirect', digest(JSON.stringify([work, folder, packages])));
  if (existsSync(join(copy, '.complete'))) return copy;
  rmSync(copy, { recursive: true, force: true });
  for (const { name, path } of packages) {
    mkdirSync(dirname(join(copy, name)), { recursive: true, mode: 0o700 });
    symlinkSync(path === undefined ? join(folder, name) : join(work, path), join(copy, name));
  }
  replaceFile(join(copy, '.complete'), '');
  return copy;
}

/**
 * The variables to set for a process in the worktree, on top of its inherited variables and of `extra`, so that
 * the process does not see the checkout's code.
 */
export function redirectedVariables(
  target: RedirectTarget,
  extra: NodeJS.ProcessEnv = {},
): Record<string, string> {
  const { checkout, work, scratch } = target;
  if (work === checkout) return {};
  const env = childEnvironment(work, extra);
  const { PATH = '' } = env;
  const map = toWorktreeIfPresent(target);
  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries(env))
    if (value?.includes('/') && !KEPT.test(name) && name !== 'PATH')
      variables[name] = replacePaths(value, checkout, map);

  const hook = pythonHookFolder(target, PATH);
  if (hook)
    variables.PYTHONPATH = [hook, ...foldersOf(variables.PYTHONPATH ?? env.PYTHONPATH)].join(delimiter);
  if (variables.NODE_PATH)
    variables.NODE_PATH = foldersOf(variables.NODE_PATH)
      .map((folder) => redirectPackages(target, folder))
      .join(delimiter);
  const path = foldersOf(PATH)
    .flatMap((folder) => redirectPathFolder(target, folder))
    .join(delimiter);
  const shims = shimsFor(target, PATH, path, hook);
  variables.PATH = Object.keys(shims).length > 0 ? `${writeFolder(scratch, shims)}${delimiter}${path}` : path;
  return Object.fromEntries(Object.entries(variables).filter(([name, value]) => value !== (env[name] ?? '')));
}

/** Like `redirectedVariables`, but keeps a variable that names the checkout itself, from which set-up may copy files. */
export function setupVariables(
  target: RedirectTarget,
  extra: NodeJS.ProcessEnv = {},
): Record<string, string> {
  const variables = Object.entries(redirectedVariables(target, extra));
  return Object.fromEntries(
    variables.filter(([name, value]) => value !== target.work || name.endsWith('PATH')),
  );
}

/** Rewrites a shell command that names the checkout's code by an absolute path. */
export function redirectedCommand(target: RedirectTarget, command: string): string {
  if (target.work === target.checkout) return command;
  const redirected = replacePaths(command, target.checkout, toWorktree(target), quoteInCommand);
  // No script on PATH can put the hook back for an interpreter that the command names by its path.
  const hook =
    /PYTHONPATH=.*\/bin\/|\/bin\/activate.*PYTHONPATH=/s.test(command) &&
    pythonHookFolder(target, process.env.PATH ?? '');
  if (!hook) return redirected;
  return redirected.replace(
    /(?<=^|[\s;&|(])PYTHONPATH=(?=(\S?))/g,
    (assignment, next: string, offset: number) => {
      const before = redirected.slice(0, offset);
      if (openQuote(before) !== undefined || before.includes('<<')) return assignment;
      return `${assignment}${shellQuote(hook)}${next ? delimiter : ''}`;
    },
  );
}
