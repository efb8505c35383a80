// Python's installers write to the environment that is active, which is the user's. This module sends set-up to
// an environment of the worktree's own, and later commands to the environment that set-up made. It needs no sandbox.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { makeFolder } from '../files.ts';
import { childEnvironment } from '../process/environment.ts';
import { findProgram } from '../process/programs.ts';
import { usesPython } from './redirect/checkout.ts';
import { entriesOf } from './redirect/links.ts';
import { isWithin, type Redirection } from './redirect/paths.ts';

/** The virtualenv into which a plain `pip install` goes. It is outside the worktree, so no other tool adopts it. */
export const pipEnvironmentOf = (work: string): string => join(dirname(work), '.python');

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

/**
 * Creates a virtualenv that can import the packages of the interpreter that runs this script. Each of their
 * programs gets a launcher, so that `pip` installs into the new virtualenv and `pytest` sees what was installed.
 */
const CREATE = `
import glob, os, shlex, shutil, site, sys, venv
from importlib import metadata
folder = sys.argv[1]
sites = [path for path in sys.path if os.path.basename(path) in ("site-packages", "dist-packages")]
if sys.prefix == sys.base_prefix:
    sites.insert(0, site.getusersitepackages())
venv.EnvBuilder(symlinks=True).create(folder)
with open(glob.glob(glob.escape(folder) + "/lib/*/site-packages")[0] + "/zz-inherited.pth", "w") as file:
    # pip removes only a plain path from an isolated build. addsitedir loads the folder's own .pth files.
    file.writelines("%s\\nimport site; site.addsitedir(%r)\\n" % (path, path) for path in sites)
for package in metadata.distributions(path=sites):
    for entry in package.entry_points:
        path = os.path.join(folder, "bin", entry.name)
        if entry.group != "console_scripts" or os.path.exists(path) or not shutil.which(entry.name):
            continue
        module, _, function = entry.value.split("[")[0].replace(" ", "").partition(":")
        with open(path, "w") as file:
            file.write("#!/bin/sh\\n'''exec' %s \\"$0\\" \\"$@\\"\\n' '''\\n" % shlex.quote(folder + "/bin/python"))
            file.write("import sys\\nfrom %s import %s\\nsys.exit(%s())\\n" % (module, function.split(".")[0], function))
        os.chmod(path, 0o755)
`;

function createPipEnvironment(folder: string, checkout: string): void {
  makeFolder(folder);
  const python = findProgram('python3') ?? findProgram('python');
  // If this fails, PIP_REQUIRE_VIRTUALENV still keeps pip from installing into the system's Python.
  if (python)
    spawnSync(python, ['-I', '-c', CREATE, folder], {
      cwd: checkout,
      env: childEnvironment(checkout),
      timeout: 60_000,
    });
}

const isVirtualenv = (folder: string): boolean => existsSync(join(folder, 'pyvenv.cfg'));

function nearestVirtualenv(work: string, folder: string): string | undefined {
  if (!isWithin(work, folder)) return undefined;
  return isVirtualenv(join(folder, '.venv'))
    ? join(folder, '.venv')
    : nearestVirtualenv(work, dirname(folder));
}

function hasPackages(virtualenv: string): boolean {
  const lib = join(virtualenv, 'lib');
  return entriesOf(lib).some(({ name }) => entriesOf(join(lib, name, 'site-packages')).length > 1);
}

interface PythonCommand {
  argv: readonly string[];
  cwd: string;
  /** The variables that the command would otherwise have. */
  env: NodeJS.ProcessEnv;
}

/** The variables to change for a command in a worktree. A variable whose value is undefined is removed. */
export function pythonVariables(
  { checkout, work }: Redirection,
  isSetup: boolean,
  { argv, cwd, env }: PythonCommand,
): NodeJS.ProcessEnv {
  const forPip = pipEnvironmentOf(work);
  if (!existsSync(forPip)) {
    if (!isSetup || !(env.VIRTUAL_ENV || INSTALLER.test(argv.join(' ')) || usesPython(checkout))) return {};
    createPipEnvironment(forPip, checkout);
  }
  const nearest = nearestVirtualenv(work, cwd);
  const made = isSetup
    ? [nearest ?? join(cwd, '.venv'), forPip]
    : [nearest ?? [], hasPackages(forPip) ? forPip : []].flat();
  // If set-up installed no Python package, the user's own environment is still the project's.
  if (made.length === 0 && !entriesOf(cwd).some(({ name }) => isVirtualenv(join(cwd, name, '.venv'))))
    return {};
  const outside = ['UV_PROJECT_ENVIRONMENT', 'UV_PYTHON'].filter((name) => {
    const path = env[name] ?? '';
    if (!path.startsWith('/') || isWithin(work, path)) return false;
    // UV_PYTHON may instead name a plain interpreter, from which uv creates the project's environment.
    return name !== 'UV_PYTHON' || isVirtualenv(path) || isVirtualenv(join(path, '../..'));
  });
  return {
    ...OWN_ENVIRONMENT,
    ...Object.fromEntries(outside.map((name) => [name, undefined])),
    ...(isSetup && { PIP_REQUIRE_VIRTUALENV: 'true' }),
    PATH: [...made.map((folder) => join(folder, 'bin')), env.PATH].join(delimiter),
  };
}
