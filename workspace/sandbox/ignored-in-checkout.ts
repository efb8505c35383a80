// Chooses which ignored files of the user's checkout a sandboxed process cannot read.
import { constants, existsSync, lstatSync, type Stats, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import ignore from 'ignore';
import { isWithin } from '../../domain/paths.ts';
import { readIfPresent } from '../files.ts';
import { entriesOf, realPath } from '../paths.ts';
import { ignoredIn } from './redirect/checkout.ts';
import { inCheckout, replacePaths } from './redirect/paths.ts';
import type { SandboxRule } from './tools.ts';
import { pathsIn } from './user-paths.ts';

/** Installed dependencies and tools, which commands in a worktree may still use, and ralph's run files. */
const INSTALLED =
  /(?:^|\/)(?:node_modules|vendor|\.yarn|\.pnp\.\w+|\.pnpm-store|__pypackages__|\.tox|\.nox|\.pixi|\.devenv|\.devbox|\.tools|\.eggs|[^/]+\.egg-info|\.husky\/_|\.ralph)(?:\/|$)/;
/** Compiled code holds no secret of its own, and a checkout may have thousands of such files. */
const COMPILED = /(?:^|\/)__pycache__$|\.(?:pyc|o|lo|a|so|dylib|class)$/;
/** Each hidden path costs a mount. Above this number, whole folders are hidden in place of their ignored files. */
const MOST_HIDDEN_PATHS = 100;

function statsOf(path: string, stat = statSync): Stats | undefined {
  try {
    return stat(path);
  } catch {
    return undefined;
  }
}

function isProgram(path: string): boolean {
  const stats = statsOf(path);
  return !!stats?.isFile() && (stats.mode & constants.S_IXUSR) !== 0;
}

/** Replaces the paths in the fullest folders with those folders, until there are few enough paths. */
function fewer(paths: string[]): string[] {
  if (paths.length <= MOST_HIDDEN_PATHS) return paths;
  const counts = new Map<string, number>();
  for (const path of paths)
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder))
      counts.set(folder, (counts.get(folder) ?? 0) + 1);
  const [fullest] = [...counts].sort(([, a], [, b]) => b - a)[0] ?? [];
  if (fullest === undefined || counts.get(fullest) === 1) return ['.'];
  return fewer([fullest, ...paths.filter((path) => !isWithin(fullest, path))]);
}

export interface CheckoutUse {
  env: NodeJS.ProcessEnv;
  /** The programs and git hooks that the command line names stay readable. */
  argv: readonly string[];
  /** The user's own command for an agent. Every path that it names stays readable. */
  agentCommand: string;
}

/** The paths in the checkout, relative to it, that a text names by their absolute paths. */
function namedIn(text: string, checkout: string): string[] {
  const named: string[] = [];
  replacePaths(text, checkout, (path) => void named.push(inCheckout(checkout, path) ?? ''));
  return named.filter(Boolean);
}

/** The hooks that a git command would run, and the files that they link to. Git silently skips a hidden hook. */
function hooksNamedIn(argv: readonly string[]): string[] {
  return argv
    .flatMap((word) => /^core\.hooksPath=(\/.+)/.exec(word)?.[1] ?? [])
    .flatMap((folder) => entriesOf(folder).map(({ name }) => join(folder, name)))
    .flatMap((hook) => [hook, realPath(hook)]);
}

/** Hides the checkout's ignored files, except installed dependencies and what `.worktreeinclude` shares. */
export function ignoredFileRules(checkout: string, { env, argv, agentCommand }: CheckoutUse): SandboxRule[] {
  const ignored = ignoredIn(checkout).filter((path) => !COMPILED.test(path));
  if (ignored.length === 0) return [];
  const shared = ignore().add(readIfPresent(join(checkout, '.worktreeinclude'))?.toString() ?? '');
  const searched = Object.entries(env)
    .flatMap(([name, value]) => (name.endsWith('PATH') ? pathsIn(value) : []))
    .flatMap((path) => (statsOf(path)?.isDirectory() ? (inCheckout(checkout, path) ?? []) : []));
  const used = [
    ...searched,
    ...namedIn(argv.join(' '), checkout).filter((path) => isProgram(join(checkout, path))),
    ...hooksNamedIn(argv).flatMap((path) => inCheckout(checkout, path) ?? []),
    ...namedIn(agentCommand, checkout),
    inCheckout(checkout, homedir()) ?? '',
  ];

  const isKept = (path: string): boolean => {
    const full = join(checkout, path);
    if (INSTALLED.test(path) || used.some((one) => isWithin(path, one))) return true;
    // A virtualenv may have a .gitignore of its own, and git then lists the virtualenv's entries.
    if (path.includes('/') && existsSync(join(dirname(full), 'pyvenv.cfg'))) return true;
    const stats = statsOf(full, lstatSync);
    // Hiding a link hides its target. That is right for `.env`, and wrong for a link to code or to a program.
    if (
      stats?.isSymbolicLink() &&
      (!statsOf(full)?.isFile() || isProgram(full) || isWithin(checkout, realPath(full)))
    )
      return true;
    if (!stats?.isDirectory())
      return (
        shared.ignores(path) || (searched.includes(dirname(path).replace(/^\.$/, '')) && isProgram(full))
      );
    return (
      shared.ignores(`${path}/`) || ['pyvenv.cfg', 'conda-meta'].some((name) => existsSync(join(full, name)))
    );
  };
  const kept = new Set(ignored.filter(isKept));
  const hidden = fewer(ignored.filter((path) => !kept.has(path)));
  const reopened = [...kept, '.git'].filter((path) =>
    hidden.some((folder) => folder === '.' || isWithin(folder, path)),
  );
  return [
    ...hidden.map((path): SandboxRule => ['none', join(checkout, path)]),
    ...reopened.map((path): SandboxRule => ['read', join(checkout, path)]),
  ];
}
