import type { ProjectFolder } from '../../folder.ts';
import { managerOf, type PythonManager, selectionOptions } from './managers.ts';
import { type PythonPackage, readPythonPackage } from './pyproject.ts';
import { automationOf, type Selection, selectionOf } from './selection.ts';
import { mayBePython, testRunnerOf } from './tests.ts';

/** What the set-up, the test command and the other checks of a Python project are chosen from. */
export interface PythonProject {
  folder: ProjectFolder;
  pkg: PythonPackage;
  automation: string;
  selection: Selection;
  manager: PythonManager | undefined;
  testRunner: string | null;
}

export async function readPythonProject(folder: ProjectFolder): Promise<PythonProject | undefined> {
  const hasLockfile = folder.upwards().some(({ has }) => has('uv.lock') || has('poetry.lock'));
  if (!hasLockfile && !mayBePython(folder)) return undefined;
  const [pkg, automation] = await Promise.all([readPythonPackage(folder), automationOf(folder)]);
  return {
    folder,
    pkg,
    automation,
    selection: await selectionOf(pkg, automation),
    manager: await managerOf(folder, pkg, automation),
    testRunner: await testRunnerOf(folder, automation),
  };
}

/**
 * The words that run a program in the project's environment, or '' if PATH is enough. `uv run` names the extras,
 * so that it installs them again after a plain `uv sync` has removed them.
 */
export function runPrefix({ folder, pkg, selection, manager }: PythonProject): string {
  if (!manager?.isLocked) return '';
  if (manager.program === 'poetry') return 'poetry run ';
  if (manager.program !== 'uv') return '';
  const members = manager.isWorkspace && manager.root.path === folder.path ? ['--all-packages'] : [];
  return `${['uv run', ...members, ...selectionOptions('uv', pkg, selection)].join(' ')} `;
}

export function testCommand(project: PythonProject): string | null {
  const { folder, testRunner } = project;
  if (!testRunner) return null;
  const prefix = runPrefix(project);
  // Plain `pytest` does not put the current folder on Python's path, so it needs an installed package.
  if (prefix && testRunner === 'pytest') return `${prefix}${isInstalled(project) ? '' : 'python -m '}pytest`;
  if (prefix) return `${prefix}python ${testRunner}`;
  // PYTHONPATH lets the tests import a package under src/ that is not installed.
  const path = folder.has('src') ? 'PYTHONPATH=src ' : '';
  return `${path}python3 ${testRunner === 'pytest' ? '-m pytest' : testRunner}`;
}

/** Whether the manager installs the project itself, and not only the project's dependencies. */
function isInstalled({ folder, pkg: { pyproject }, manager, automation }: PythonProject): boolean {
  const { tool, project } = pyproject;
  if (manager?.program !== 'poetry') return tool?.uv?.package ?? (!!pyproject['build-system'] || !project);
  if (tool?.poetry?.['package-mode'] === false || automation.includes('--no-root')) return false;
  const module = (project?.name ?? tool?.poetry?.name)?.replace(/[-.]/g, '_').toLowerCase();
  return !module || !!tool?.poetry?.packages.length || [module, `${module}.py`, 'src'].some(folder.has);
}
