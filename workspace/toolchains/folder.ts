import { posix } from 'node:path';
import { type CiStep, readCiSteps } from '../config/checks/ci-steps.ts';
import { type MakeRule, parseMakefile } from '../config/checks/makefile.ts';
import { installationOf, type Manager } from './ecosystems/javascript/manager.ts';
import { readPackage } from './ecosystems/javascript/packages.ts';

/** Read access to a project's files, by path relative to the repository root. */
export interface ProjectFiles {
  has(path: string): boolean;
  read(path: string): Promise<string>;
  /** The paths in a folder. The root is ''. */
  list?(folder: string): string[];
  /**
   * If only some folders are listed, `has` and `list` find nothing in the others. This function lists the folders
   * that they were asked about, and returns false if there are none.
   */
  listMore?(): Promise<boolean>;
}

/** A folder of the repository. Its functions take paths that are relative to the folder. */
export interface RepositoryFolder {
  /** The folder itself, relative to the repository root. The root is ''. */
  path: string;
  has(path: string): boolean;
  /** Returns '' for a missing file. */
  read(path: string): Promise<string>;
  /** The names in this folder, or in a folder below it. */
  list(path?: string): string[];
  /** Makes a path relative to the repository root. */
  fromRoot(path: string): string;
  at(path: string): RepositoryFolder;
  /** This folder and then each of its parents, up to the repository root. */
  upwards(): RepositoryFolder[];
  ciSteps(): Promise<CiStep[]>;
}

/** What detection knows about a project's folder. */
export interface ProjectFolder extends RepositoryFolder {
  /** The scripts in package.json, and the package manager that runs them. */
  scripts: Record<string, string>;
  manager: Manager;
  makeRules: Map<string, MakeRule>;
}

function folderAt(files: ProjectFiles, path: string, ciSteps: RepositoryFolder['ciSteps']): RepositoryFolder {
  const fromRoot = (name: string): string => posix.join(path, name, '.').replace(/^\.$/, '');
  const has = (name: string): boolean => !/^\.\.(?:\/|$)/.test(fromRoot(name)) && files.has(fromRoot(name));
  const folder: RepositoryFolder = {
    path,
    has,
    read: async (name) => (has(name) ? files.read(fromRoot(name)) : ''),
    list: (name = '') => (files.list?.(fromRoot(name)) ?? []).map((entry) => posix.basename(entry)),
    fromRoot,
    at: (name) => folderAt(files, fromRoot(name), ciSteps),
    ciSteps,
    upwards: () => [folder, ...(/^(?:$|\.\.(?:\/|$))/.test(path) ? [] : folder.at('..').upwards())],
  };
  return folder;
}

export async function projectAt(folder: RepositoryFolder): Promise<ProjectFolder> {
  return {
    ...folder,
    scripts: (await readPackage(folder)).json.scripts,
    manager: (await installationOf(folder)).manager,
    makeRules: parseMakefile(await folder.read('Makefile')),
  };
}

export function openFolder(files: ProjectFiles, project: string): Promise<ProjectFolder> {
  let ciSteps: Promise<CiStep[]> | undefined;
  return projectAt(folderAt(files, project, () => (ciSteps ??= readCiSteps(files))));
}
