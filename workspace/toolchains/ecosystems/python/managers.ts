// Finds the package manager of a Python project: uv, Poetry, PDM or Pipenv. A project without one uses pip.
import type { ProjectFolder, RepositoryFolder } from '../../folder.ts';
import { type PythonPackage, readPythonPackage } from './pyproject.ts';
import { type Selection, uvDefaultGroups } from './selection.ts';

const LOCKFILES = { uv: 'uv.lock', poetry: 'poetry.lock', pdm: 'pdm.lock', pipenv: 'Pipfile.lock' };
type Program = keyof typeof LOCKFILES;

export interface PythonManager {
  program: Program;
  /** The folder in which the manager installs. In a uv workspace, that is the workspace's root. */
  root: RepositoryFolder;
  lockfile: string;
  isLocked: boolean;
  isWorkspace: boolean;
}

function withoutLockfile({ folder, pyproject: { project, tool } }: PythonPackage, automation: string) {
  if (folder.has('Pipfile')) return 'pipenv';
  const poetry = tool?.poetry;
  if (poetry && Object.keys({ ...poetry.dependencies, ...poetry.group }).length > 0) return 'poetry';
  if (tool?.uv?.managed === false) return undefined;
  return tool?.uv?.workspace || (project && (tool?.uv || /\buv (?:sync|run)\b/.test(automation)))
    ? 'uv'
    : undefined;
}

export async function managerOf(
  folder: ProjectFolder,
  pkg: PythonPackage,
  automation: string,
): Promise<PythonManager | undefined> {
  const isOwnProject = !!pkg.pyproject.project || !!pkg.pyproject.tool?.poetry;
  // A member of a uv workspace has no lockfile of its own, and uses the workspace's.
  const above = await Promise.all(folder.upwards().slice(1).map(readPythonPackage));
  const isMember = above.some((one) => membersOf(one).some(({ path }) => path === folder.path));
  for (const root of folder.upwards().slice(isMember ? 1 : 0)) {
    const isAbove = root.path !== folder.path;
    const declared = isAbove ? await readPythonPackage(root) : pkg;
    const isWorkspace = !!declared.pyproject.tool?.uv?.workspace;
    if (isAbove && isOwnProject && !isWorkspace) continue;
    const locked = (Object.keys(LOCKFILES) as Program[]).find((name) => root.has(LOCKFILES[name]));
    const program = locked ?? (isAbove && !isWorkspace ? undefined : withoutLockfile(declared, automation));
    if (program) return { program, root, lockfile: LOCKFILES[program], isLocked: !!locked, isWorkspace };
  }
  return undefined;
}

/** The members of a uv workspace. A pattern may have `*` in any of its parts. */
export function membersOf({ folder, pyproject }: PythonPackage): RepositoryFolder[] {
  const matching = (parents: RepositoryFolder[], part: string): RepositoryFolder[] => {
    const pattern = new RegExp(`^${part.replace(/[^\w*-]/g, '\\$&').replace(/\*+/g, '.*')}$`);
    const names = (parent: RepositoryFolder): string[] =>
      part.includes('*') ? parent.list().filter((name) => pattern.test(name)) : [part];
    return parents.flatMap((parent) => names(parent).map(parent.at));
  };
  const expand = (patterns: string[] = []): RepositoryFolder[] =>
    patterns.flatMap((pattern) => pattern.split('/').reduce(matching, [folder]));
  const workspace = pyproject.tool?.uv?.workspace;
  const excluded = [folder, ...expand(workspace?.exclude)].map(({ path }) => path);
  return expand(workspace?.members).filter(
    ({ has, path }) => has('pyproject.toml') && !excluded.includes(path),
  );
}

const each = (option: string, names: string[]): string[] => names.map((name) => `${option} ${name}`);

/** The options, each with its value, with which the manager installs the selected extras and groups. */
export function selectionOptions(program: Program, pkg: PythonPackage, selection: Selection): string[] {
  const extras = [...selection.extras, ...selection.optionalExtras];
  const groups = [...selection.groups, ...selection.optionalGroups];
  if (program === 'uv') {
    const others = groups.filter((name) => !uvDefaultGroups(pkg).includes(name));
    return [...each('--extra', extras), ...each('--group', others)];
  }
  if (program !== 'poetry') return [];
  const optional = groups.filter((name) => pkg.pyproject.tool?.poetry?.group[name]?.optional);
  return [...each('--extras', extras), ...each('--with', optional)];
}

export function installCommand(
  { program, isLocked, isWorkspace }: PythonManager,
  options: string[],
  automation: string,
): string[] {
  const when = (applies: boolean, option: string): string[] => (applies ? [option] : []);
  switch (program) {
    case 'uv':
      return [
        'uv',
        'sync',
        ...when(isLocked, '--frozen'),
        ...when(isWorkspace, '--all-packages'),
        ...options,
      ];
    case 'poetry': {
      const installs = automation.match(/poetry install.*/g) ?? [];
      const skipsRoot = installs.length > 0 && installs.every((line) => line.includes('--no-root'));
      return ['poetry', 'install', ...when(skipsRoot, '--no-root'), ...options];
    }
    case 'pdm':
      return ['pdm', 'sync'];
    case 'pipenv':
      return isLocked ? ['pipenv', 'sync', '--dev'] : ['pipenv', 'install', '--dev', '--skip-lock'];
  }
}

export const INSTALL_HINTS: Record<Program, string> = {
  uv: 'Install uv: https://docs.astral.sh/uv/getting-started/installation/',
  poetry: 'Install Poetry, for example with `pipx install poetry`.',
  pdm: 'Install PDM, for example with `pipx install pdm`.',
  pipenv: 'Install Pipenv, for example with `pipx install pipenv`.',
};
