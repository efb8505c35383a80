// Describes the set-up of a Python project. The program in installer/ carries it out.
import { posix } from 'node:path';
import * as z from 'zod';
import { shellQuote } from '../../../../domain/text.ts';
import { simpleCommands } from '../../../config/checks/shell.ts';
import { installerScript } from '../../../sandbox/python-environment.ts';
import type { ProjectFolder, RepositoryFolder } from '../../folder.ts';
import type { Setup } from '../../toolchain.ts';
import { pythonChecks } from './checks.ts';
import {
  INSTALL_HINTS,
  installCommand,
  membersOf,
  type PythonManager,
  selectionOptions,
} from './managers.ts';
import { type PythonProject, runPrefix } from './project.ts';
import { iniList, type PythonPackage, parseToml, poetryNames, readPythonPackage } from './pyproject.ts';
import { readRequirements } from './requirements-files.ts';
import { chooseRequirementsFiles, hasPytest, type Selection, selectionOf } from './selection.ts';
import { hasOtherManifest } from './tests.ts';
import { toxEnvironmentsOf } from './tox.ts';

/** One of the repository's own packages. */
interface OwnPackage extends Pick<Selection, 'extras' | 'optionalExtras'> {
  /** Relative to the repository root. */
  folder: string;
  name: string;
  version: string;
  /** The requirements as a package's metadata lists them, or null if only a build can tell them. */
  requires: string[] | null;
  entryPoints: Record<string, Record<string, string>>;
  builds: boolean;
  compiles: boolean;
  buildRequires: string[];
  versionFile: string;
}

interface Installation {
  /** `missing` is the remedy for a manager that is not installed. If it is '', pip stands in for the manager. */
  manager: { argv: string[]; lockfile: string; missing: string } | null;
  folderName: string;
  requiresPython: string;
  /** The files that declare dependencies, relative to the repository root. */
  manifests: string[];
  projects: OwnPackage[];
  requirements: string[];
  /** Set-up does not fail without these, because the tests may not need them. */
  optional: string[];
  /** The requirements files, the requirements that they list, and their options. */
  files: string[];
  listed: string[];
  indexOptions: string[];
}

const MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg'];

function declaredRequirements({ pyproject: { project, tool }, extras }: PythonPackage): string[] | null {
  const poetry = poetryNames(tool?.poetry?.dependencies);
  const isDynamic = !project || project.dynamic.some((field) => field.endsWith('dependencies'));
  if (isDynamic && !tool?.poetry) return null;
  const ofExtra = (extra: string, requirement: string): string => {
    const [wanted = '', marker] = requirement.split(/;(.*)/s);
    return `${wanted.trim()} ; ${marker ? `(${marker.trim()}) and ` : ''}extra == "${extra}"`;
  };
  return [
    ...(project?.dependencies.length ? project.dependencies : poetry),
    ...Object.entries(extras).flatMap(([extra, list]) => list.map((one) => ofExtra(extra, one))),
  ];
}

/** An application often has a [project] table that only lists its dependencies, and then a build may fail. */
function isBuilt({ folder, setupFiles, pyproject }: PythonPackage): boolean {
  const { project, tool, 'build-system': system } = pyproject;
  if (tool?.poetry?.['package-mode'] === false || tool?.uv?.package === false) return false;
  if (folder.has('setup.py') && /setuptools|distutils/.test(setupFiles)) return true;
  if (project) return !!system || !!tool?.setuptools || !project.version;
  return !!tool?.poetry?.name || setupFiles.includes('[metadata]');
}

function ownPackage(pkg: PythonPackage, { extras, optionalExtras }: Selection): OwnPackage {
  const { folder, setupFiles } = pkg;
  const { project, tool, 'build-system': system } = pkg.pyproject;
  const buildRequires = system?.requires ?? ['setuptools'];
  const settings = tool?.hatch?.build?.hooks?.vcs ?? tool?.setuptools_scm;
  const inSetupScript = /(?:write_to|version_file)["']?\s*[:=]\s*["']([\w/]+\.py)/.exec(setupFiles)?.[1];
  return {
    folder: folder.path,
    name: project?.name ?? tool?.poetry?.name ?? '',
    version: project?.version ?? tool?.poetry?.version ?? '',
    extras,
    optionalExtras,
    requires: declaredRequirements(pkg),
    entryPoints: {
      ...project?.['entry-points'],
      console_scripts: { ...tool?.poetry?.scripts, ...project?.scripts },
    },
    builds: isBuilt(pkg),
    compiles: /ext_modules|cython|maturin|scikit.build|meson|pybind11|rust|cffi/i.test(
      `${buildRequires} ${setupFiles.match(/ext_modules/)}`,
    ),
    buildRequires,
    versionFile:
      settings?.['version-file'] ?? settings?.version_file ?? settings?.write_to ?? inSetupScript ?? '',
  };
}

/** The folder in which the project's own commands expect the virtualenv. */
function folderNameOf({ automation }: PythonProject): string {
  const inVariable = /^\w*(?:VENV|ENV_DIR)\w*\s*[?:]?=\s*(?:\.\/)?(\.venv|venv|env)\/?\s*$/m;
  const inPath = /(?<![\w/.-])(?:\.\/)?(\.venv|venv|env)\/bin\b/;
  return (inVariable.exec(automation) ?? inPath.exec(automation))?.[1] ?? '.venv';
}

/** A line of tox or Hatch may also have a substitution, a condition or an option. */
const isPlainRequirement = (line: string): boolean => /^\w[^:{]*$/.test(line);

/** What tox and Hatch install for the tests. */
async function testEnvironmentOf({ folder, pyproject }: PythonPackage): Promise<string[]> {
  const tox = iniList(await folder.read('tox.ini'), 'testenv', 'deps');
  const hatch = ['default', 'test', 'hatch-test']
    .flatMap((name) => pyproject.tool?.hatch?.envs[name] ?? [])
    .flatMap((environment) => [...environment.dependencies, ...environment['extra-dependencies']]);
  return [...tox, ...hatch].filter(isPlainRequirement);
}

/** What tox installs for the linters and type checkers that ralph runs too. */
async function checkEnvironmentsOf(folder: ProjectFolder): Promise<string[]> {
  const programsIn = (script: string): string[] =>
    simpleCommands(script).flatMap(({ words }) => words[0] ?? []);
  const ours = (await pythonChecks(folder, '')).flatMap(({ command }) => programsIn(command));
  return (await toxEnvironmentsOf(folder))
    .flatMap(({ script, deps }) => (programsIn(script).some((one) => ours.includes(one)) ? deps : []))
    .filter(isPlainRequirement);
}

/** The pytest plugins that the project's own commands install by name. */
function pluginsIn(automation: string): string[] {
  const installs = automation.match(/\binstall\b.*/g) ?? [];
  return installs.flatMap((line) => line.match(/(?<=[\s"'])pytest-[a-z-]+(?=$|[\s"'<>=~])/g) ?? []);
}

const pipfileTable = z.record(z.string(), z.unknown()).catch({});
const pipfileSchema = z.object({ packages: pipfileTable, 'dev-packages': pipfileTable });

/** The names of a Pipfile's packages, except those that come from a path or depend on the platform. */
async function pipfileNames(root: RepositoryFolder): Promise<string[]> {
  const tables = Object.values(pipfileSchema.parse(parseToml(await root.read('Pipfile'))));
  return tables
    .flatMap(Object.entries)
    .flatMap(([name, source]) =>
      /"(?:path|markers|sys_platform)"/.test(JSON.stringify(source)) ? [] : name,
    );
}

type Selected = [PythonPackage, Selection];

async function packagesOf(project: PythonProject): Promise<Selected[]> {
  const { pkg, selection, manager, automation } = project;
  if (!manager) return [[pkg, selection]];
  const select = async (folder: RepositoryFolder, commands = ''): Promise<Selected> => {
    const other = folder.path === pkg.folder.path ? pkg : await readPythonPackage(folder);
    return [other, other === pkg ? selection : await selectionOf(other, commands)];
  };
  const root = await select(manager.root, automation);
  return [root, ...(await Promise.all(membersOf(root[0]).map((member) => select(member))))];
}

function managerCommand(manager: PythonManager, packages: Selected[], automation: string): string[] {
  const options = packages.flatMap(([pkg, selection]) => selectionOptions(manager.program, pkg, selection));
  return installCommand(
    manager,
    [...new Set(options)].flatMap((option) => option.split(' ')),
    automation,
  );
}

/** The pip command that does the same as the set-up. It is only shown. */
function pipCommand({ files, projects }: Installation, [first]: Selected[], others: string[]): string[] {
  const [own] = projects;
  const extras = [...(own?.extras ?? []), ...(own?.optionalExtras ?? [])];
  const groups = [...(first?.[1].groups ?? []), ...(first?.[1].optionalGroups ?? [])];
  return [
    ...['pip', 'install', ...files.flatMap((file) => ['-r', file])],
    ...(own?.builds || own?.name ? ['-e', extras.length > 0 ? `.[${extras}]` : '.'] : []),
    ...groups.flatMap((group) => ['--group', group]),
    ...others,
  ];
}

/** A package's program usually has the name of the package. */
function programsOf({ manager, projects, requirements, optional, listed }: Installation): string[] {
  const packages = [
    ...requirements,
    ...optional,
    ...listed,
    ...projects.flatMap((one) => one.requires ?? []),
  ];
  return [
    'python',
    'pip',
    ...(manager?.argv.slice(0, 1) ?? []),
    ...projects.flatMap(({ entryPoints }) => Object.keys(entryPoints.console_scripts ?? {})),
    ...packages.flatMap((requirement) => /^[\w.-]+/.exec(requirement)?.[0].toLowerCase() ?? []),
  ];
}

export async function pythonSetup(project: PythonProject): Promise<Setup[]> {
  const { folder, pkg, manager, automation, testRunner } = project;
  if (!manager?.isLocked && !testRunner && hasOtherManifest(folder)) return [];
  const root = manager?.root ?? folder;
  const packages = await packagesOf(project);
  const files = manager ? [] : await chooseRequirementsFiles(folder, automation);
  const list = await readRequirements(folder, files);
  const projects = packages.map(([one, selection]) => ownPackage(one, selection));
  for (const { path, extras } of list.packages) {
    const known = projects.find((one) => one.folder === folder.fromRoot(path).replace(/\/$/, ''));
    const selection = { extras, optionalExtras: [], groups: [], optionalGroups: [] };
    if (known) known.extras = [...new Set([...known.extras, ...extras])];
    else projects.push(ownPackage(await readPythonPackage(folder.at(path)), selection));
  }

  const inGroups = (key: 'groups' | 'optionalGroups'): string[] =>
    packages.flatMap(([{ groups }, selection]) => selection[key].flatMap((name) => groups[name] ?? []));
  const declared = [...inGroups('groups'), ...(await pipfileNames(root))];
  const inExtras = project.selection.extras.flatMap((name) => pkg.extras[name] ?? []);
  const bringsPytest = hasPytest([...declared, ...inExtras, ...list.requirements]);
  const forTests = manager || bringsPytest ? [] : await testEnvironmentOf(pkg);
  const forChecks = manager ? [] : await checkEnvironmentsOf(folder);
  const runner = testRunner === 'pytest' ? ['pytest', ...(manager ? [] : pluginsIn(automation))] : [];
  const manifests = [
    ...projects.flatMap((one) => MANIFESTS.map((name) => posix.join(one.folder, name))),
    ...list.files.map(folder.fromRoot),
    ...(manager ? ['Pipfile', ...(manager.isLocked ? [manager.lockfile] : [])].map(root.fromRoot) : []),
  ];
  const argv = manager && managerCommand(manager, packages, automation);
  // If the checks run through the manager, pip cannot stand in for the manager.
  const hint = manager && runPrefix(project) ? INSTALL_HINTS[manager.program] : '';
  const installation: Installation = {
    manager: manager && argv ? { argv, lockfile: manager.lockfile, missing: hint } : null,
    folderName: folderNameOf(project),
    requiresPython: pkg.pyproject.project?.['requires-python'] ?? '',
    manifests,
    projects,
    requirements: declared,
    optional: [...inGroups('optionalGroups'), ...forTests, ...forChecks, ...runner],
    files,
    listed: list.requirements,
    indexOptions: list.indexOptions,
  };
  const undeclared = [...new Set([...forTests, ...forChecks, ...runner.slice(bringsPytest ? 1 : 0)])];
  const words = argv ?? pipCommand(installation, packages, undeclared);
  if (words.join(' ') === 'pip install') return [];
  const command = words.map(shellQuote).join(' ');
  const plan = JSON.stringify(installation);
  return [
    {
      command,
      // uv can download its own Python.
      script: installerScript(plan, manager ? command : 'true'),
      folder: root.path,
      inputs: manifests,
      fingerprint: plan,
      produces: '.venv',
      provides: programsOf(installation),
      requires: manager && hint ? { program: manager.program, install: hint } : undefined,
    },
  ];
}
