import * as z from 'zod';
import type { ProjectCheck } from '../../domain/verification/project-check.ts';
import { chooseOtherChecks } from './checks/choose.ts';
import { type CiStep, readCiSteps } from './checks/ci-steps.ts';
import { type MakeRule, parseMakefile } from './checks/makefile.ts';

/** Read access to a project's files, by path relative to the repository root. */
export interface ProjectFiles {
  has(path: string): boolean;
  read(path: string): Promise<string>;
  /** The paths in a folder. Without this function, GitHub's workflows are not read. */
  list?(folder: string): string[];
}

/** What the detection of checks knows about a project's folder. Paths are relative to that folder. */
export interface ProjectFolder {
  /** The folder itself, relative to the repository root. */
  path: string;
  has(path: string): boolean;
  /** Returns '' for a missing file. */
  read(path: string): Promise<string>;
  /** The scripts in package.json, and the package manager that runs them. */
  scripts: Record<string, string>;
  manager: string;
  makeRules: Map<string, MakeRule>;
  /** The tool that runs commands in the project's Python environment, if there is one. */
  pythonRunner: string | undefined;
  ciSteps(): Promise<CiStep[]>;
}

/** A folder that contains any of these files is a project. */
export const MANIFESTS = ['package.json', 'pyproject.toml', 'setup.py', 'Cargo.toml', 'go.mod', 'Makefile'];

export interface Setup {
  command: string;
  /** The folder to run the command in, relative to the repository root. */
  folder: string;
  /** The command runs again when this file changes. */
  lockfile: string;
  /** The command also runs again when this folder is missing. */
  produces: string | null;
}

const LOCKFILES = [
  {
    name: 'pnpm-lock.yaml',
    tool: 'pnpm',
    command: 'pnpm install --frozen-lockfile',
    produces: 'node_modules',
  },
  { name: 'yarn.lock', tool: 'yarn', command: 'yarn install --frozen-lockfile', produces: 'node_modules' },
  { name: 'bun.lock', tool: 'bun', command: 'bun install --frozen-lockfile', produces: 'node_modules' },
  { name: 'bun.lockb', tool: 'bun', command: 'bun install --frozen-lockfile', produces: 'node_modules' },
  { name: 'package-lock.json', tool: 'npm', command: 'npm ci', produces: 'node_modules' },
  { name: 'npm-shrinkwrap.json', tool: 'npm', command: 'npm ci', produces: 'node_modules' },
  { name: 'uv.lock', tool: 'uv', command: 'uv sync --frozen', produces: '.venv' },
  { name: 'poetry.lock', tool: 'poetry', command: 'poetry install', produces: null },
  { name: 'Cargo.lock', tool: 'cargo', command: 'cargo fetch', produces: null },
  { name: 'go.sum', tool: 'go', command: 'go mod download', produces: null },
];

const names = z.record(z.string(), z.string()).catch({});
const packageSchema = z.object({ scripts: names, dependencies: names, devDependencies: names });

const within = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

/**
 * Finds the lockfiles in the project folder and its parents, because a monorepo package is installed from a
 * lockfile above it.
 */
function lockfilesFor(
  files: ProjectFiles,
  project: string,
): ((typeof LOCKFILES)[number] & { folder: string })[] {
  const parts = project.split('/').filter(Boolean);
  const folders = [...parts.map((_, up) => parts.slice(0, parts.length - up).join('/')), ''];
  return folders.flatMap((folder) =>
    LOCKFILES.filter(({ name }) => files.has(within(folder, name))).map((lock) => ({ ...lock, folder })),
  );
}

async function readPackage(
  files: ProjectFiles,
  project: string,
): Promise<z.infer<typeof packageSchema> | undefined> {
  const path = within(project, 'package.json');
  try {
    return files.has(path) ? packageSchema.parse(JSON.parse((await files.read(path)).trim())) : undefined;
  } catch {
    return undefined;
  }
}

/** Detects one install command for each package ecosystem that the project uses. */
export async function detectSetup(files: ProjectFiles, project: string): Promise<Setup[]> {
  const setups: Setup[] = [];
  for (const { name, command, produces, folder } of lockfilesFor(files, project)) {
    if (setups.some((setup) => setup.command === command || (produces && setup.produces === produces)))
      continue;
    setups.push({ command, folder, lockfile: within(folder, name), produces });
  }
  const manifest = await readPackage(files, project);
  const hasDependencies = Object.keys({ ...manifest?.dependencies, ...manifest?.devDependencies }).length > 0;
  if (hasDependencies && !setups.some(({ produces }) => produces === 'node_modules')) {
    const lockfile = within(project, 'package.json');
    setups.push({
      command: 'npm install --no-package-lock',
      folder: project,
      lockfile,
      produces: 'node_modules',
    });
  }
  return setups;
}

export async function openFolder(files: ProjectFiles, project: string): Promise<ProjectFolder> {
  const has = (name: string): boolean => files.has(within(project, name));
  const read = async (name: string): Promise<string> => (has(name) ? files.read(within(project, name)) : '');
  let ciSteps: Promise<CiStep[]> | undefined;
  return {
    path: project,
    has,
    read,
    scripts: (await readPackage(files, project))?.scripts ?? {},
    manager: managerOf(files, project),
    makeRules: parseMakefile(await read('Makefile')),
    pythonRunner: lockfilesFor(files, project).find(({ tool }) => tool === 'uv' || tool === 'poetry')?.tool,
    ciSteps: () => (ciSteps ??= readCiSteps(files)),
  };
}

/** Detects the command that runs the project's tests, or returns null. */
export async function detectCheck(files: ProjectFiles, project: string): Promise<string | null> {
  return testCommandOf(await openFolder(files, project));
}

async function testCommandOf(folder: ProjectFolder): Promise<string | null> {
  const { has, read, scripts, manager, makeRules, pythonRunner } = folder;
  const script = ['test', 'check', 'validate'].find(
    (name) => scripts[name] && !scripts[name].includes('no test specified'),
  );
  if (script) {
    // `bun test` is bun's own runner, not the package's script.
    return script === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${script}`;
  }
  if (has('Cargo.toml')) return 'cargo test --no-fail-fast';
  if (has('go.mod')) return 'go test ./...';

  const target = ['test', 'check'].find((name) => makeRules.has(name));
  if (target) return `make ${target}`;

  const python = [
    'pyproject.toml',
    'setup.py',
    'setup.cfg',
    'tox.ini',
    'pytest.ini',
    'conftest.py',
    'requirements.txt',
    'requirements-dev.txt',
  ].filter(has);
  const tests = ['tests', 'test'].find(has);
  const usesPytest =
    ['pytest.ini', 'conftest.py', `${tests}/conftest.py`].some(has) ||
    (await Promise.all(python.map(read))).some((text) => text.includes('pytest'));
  if (!usesPytest && !(tests && python.length > 0)) return null;
  if (pythonRunner) return `${pythonRunner} run pytest`;
  // PYTHONPATH lets the tests import a package under src/ that is not installed.
  return `${has('src') ? 'PYTHONPATH=src ' : ''}python3 -m pytest`;
}

/** Detects the project's checks other than its tests, in the order in which they run. */
export async function detectOtherChecks(files: ProjectFiles, project: string): Promise<ProjectCheck[]> {
  const folder = await openFolder(files, project);
  return chooseOtherChecks(folder, await testCommandOf(folder));
}

/** Detects the command that builds the project, or returns null. */
export async function detectBuild(files: ProjectFiles, project: string): Promise<string | null> {
  if ((await readPackage(files, project))?.scripts.build) return `${managerOf(files, project)} run build`;
  const builds = {
    'Cargo.toml': 'cargo build',
    'go.mod': 'go build ./...',
    'pom.xml': 'mvn --quiet compile',
    gradlew: './gradlew assemble',
    Makefile: 'make',
  };
  return Object.entries(builds).find(([name]) => files.has(within(project, name)))?.[1] ?? null;
}

function managerOf(files: ProjectFiles, project: string): string {
  return lockfilesFor(files, project).find(({ produces }) => produces === 'node_modules')?.tool ?? 'npm';
}
