// Python's installers write to the environment that is active, which is the user's. This module sends set-up to
// an environment of the worktree's own, and later commands to the environment that set-up made. It needs no sandbox.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { delimiter, dirname, join, relative } from 'node:path';
import { isWithin } from '../../domain/paths.ts';
import { shellQuote } from '../../domain/text.ts';
import { makeFolder, packageFile, readIfPresent, replaceFile } from '../files.ts';
import { entriesOf } from '../paths.ts';
import { childEnvironment } from '../process/environment.ts';
import { findProgram } from '../process/programs.ts';
import { GROUP } from '../toolchains/folder-names.ts';
import { usesPython } from './redirect/checkout.ts';
import type { Redirection } from './redirect/paths.ts';

/** The virtualenv into which a plain `pip install` goes. It is outside the worktree, so no other tool adopts it. */
export const pipEnvironmentOf = (work: string): string => join(dirname(work), '.python');

const INSTALLER_FOLDER = packageFile('dist/python-installer');

/** The shell command that runs the installer during set-up, or else `fallback` if there is no Python to run it. */
export const installerScript = (plan: string, fallback: string): string =>
  `if [ -z "$RALPH_PYTHON" ]; then ${fallback}; else "$RALPH_PYTHON" -I -B ${shellQuote(INSTALLER_FOLDER)} "$RALPH_CHECKOUT" "$RALPH_WORKTREE" ${shellQuote(plan)}; fi`;

const INSTALLER = /\b(?:pip[\d.]*|python[\d.]*|poetry|uv|pipenv|pdm)\b/;

/** Makes each installer ignore the user's environment, and use `.venv` in the project. */
const OWN_ENVIRONMENT: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    `VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV UV_SYSTEM_PYTHON PIP_USER PIP_TARGET PIP_PREFIX PIP_PYTHON
    PIPENV_ACTIVE PIPENV_SYSTEM PDM_PYTHON`
      .split(/\s+/)
      .map((name) => [name, undefined]),
  ),
  POETRY_VIRTUALENVS_CREATE: 'true',
  POETRY_VIRTUALENVS_IN_PROJECT: 'true',
  PIPENV_VENV_IN_PROJECT: '1',
  PDM_USE_VENV: '1',
  PDM_VENV_IN_PROJECT: '1',
  PDM_IGNORE_ACTIVE_VENV: '1',
};

const isVirtualenv = (folder: string): boolean => existsSync(join(folder, 'pyvenv.cfg'));

/** The interpreter of a virtualenv in the user's checkout, at or above the command's folder, that is not activated. */
function inactiveInterpreter({ checkout, work }: Redirection, cwd: string): string | undefined {
  const { VIRTUAL_ENV, CONDA_DEFAULT_ENV = 'base' } = process.env;
  // Conda activates `base` in every shell, so that environment is not a choice for this project.
  if (VIRTUAL_ENV || CONDA_DEFAULT_ENV !== 'base' || !isWithin(work, cwd)) return undefined;
  const found = ['.venv', 'venv', 'env', '.env']
    .map((name) => join(checkout, relative(work, cwd), name))
    .find((folder) => isVirtualenv(folder) && existsSync(join(folder, 'bin/python')));
  return found ? join(found, 'bin/python') : inactiveInterpreter({ checkout, work }, dirname(cwd));
}

/** The programs that commands in a project's worktree get from a virtualenv that is not activated. */
export function inactivePrograms(checkout: string, projectDir: string): string[] {
  const python = inactiveInterpreter({ checkout, work: checkout }, projectDir);
  return python ? entriesOf(dirname(python)).map(({ name }) => name) : [];
}

/** Creates the virtualenv for pip, unless the same interpreter has already created it. */
function ensurePipEnvironment({ checkout, work }: Redirection, python = ''): void {
  const folder = pipEnvironmentOf(work);
  const record = join(folder, 'made-by');
  if (readIfPresent(record)?.toString() === python) return;
  rmSync(folder, { recursive: true, force: true });
  makeFolder(folder);
  // If this fails, PIP_REQUIRE_VIRTUALENV still keeps pip from installing into the system's Python.
  if (python)
    spawnSync(python, ['-I', '-B', join(INSTALLER_FOLDER, 'environment.py'), folder, checkout, work], {
      cwd: checkout,
      env: childEnvironment(checkout),
      timeout: 60_000,
    });
  replaceFile(record, python);
}

function nearestVirtualenv(work: string, folder: string): string | undefined {
  if (!isWithin(work, folder)) return undefined;
  return isVirtualenv(join(folder, '.venv'))
    ? join(folder, '.venv')
    : nearestVirtualenv(work, dirname(folder));
}

/** The virtualenvs that set-up made for the project's parts, such as backend/ or apps/api/. */
function virtualenvsOfParts(folder: string): string[] {
  return entriesOf(folder).flatMap(({ name }) => {
    const own = join(folder, name, '.venv');
    if (isVirtualenv(own)) return own;
    return GROUP.test(name) ? virtualenvsOfParts(join(folder, name)) : [];
  });
}

/** Whether an installer has put a package into a virtualenv. */
function hasPackages(virtualenv: string): boolean {
  const lib = join(virtualenv, 'lib');
  return entriesOf(lib).some(({ name }) =>
    entriesOf(join(lib, name, 'site-packages')).some((entry) => /[.-](?:info|link)$/.test(entry.name)),
  );
}

interface PythonCommand {
  argv: readonly string[];
  cwd: string;
  /** The variables that the command would otherwise have. */
  env: NodeJS.ProcessEnv;
}

/** The variables to change for a command in a worktree. A variable whose value is undefined is removed. */
export function pythonVariables(
  redirection: Redirection,
  isSetup: boolean,
  { argv, cwd, env }: PythonCommand,
): NodeJS.ProcessEnv {
  const { checkout, work } = redirection;
  const forPip = pipEnvironmentOf(work);
  const inactive = inactiveInterpreter(redirection, cwd);
  const installs = isSetup && (env.VIRTUAL_ENV || INSTALLER.test(argv.join(' ')) || usesPython(checkout));
  if (!installs && !inactive && !existsSync(forPip)) return {};
  const python = inactive ?? findProgram('python3') ?? findProgram('python');
  if (installs || !existsSync(forPip)) ensurePipEnvironment(redirection, python);

  const nearest = nearestVirtualenv(work, cwd);
  const made = isSetup
    ? [nearest ?? join(cwd, '.venv'), forPip]
    : [
        nearest ?? virtualenvsOfParts(cwd),
        (inactive && !nearest) || hasPackages(forPip) ? forPip : [],
      ].flat();
  // If set-up installed no Python package, the user's own environment is still the project's.
  if (made.length === 0) return {};
  const outside = ['UV_PROJECT_ENVIRONMENT', 'UV_PYTHON'].filter((name) => {
    const path = env[name] ?? '';
    if (!path.startsWith('/') || isWithin(work, path)) return false;
    // UV_PYTHON may instead name a plain interpreter, from which uv creates the project's environment.
    return name !== 'UV_PYTHON' || isVirtualenv(path) || isVirtualenv(join(path, '../..'));
  });
  return {
    ...OWN_ENVIRONMENT,
    ...Object.fromEntries(outside.map((name) => [name, undefined])),
    ...(isSetup && { PIP_REQUIRE_VIRTUALENV: 'true', RALPH_CHECKOUT: checkout, RALPH_WORKTREE: work }),
    // Only Python 3.8 or later can create the virtualenv, and the installer needs the same.
    ...(isSetup && isVirtualenv(forPip) && { RALPH_PYTHON: python }),
    PATH: [...made.map((folder) => join(folder, 'bin')), env.PATH].join(delimiter),
  };
}
