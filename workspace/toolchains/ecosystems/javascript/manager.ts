// Decides which package manager installs a package, and from which folder.
import { simpleCommands } from '../../../config/checks/shell.ts';
import { findProgram } from '../../../process/programs.ts';
import type { RepositoryFolder } from '../../folder.ts';
import { isInWorkspace, type PackageJson, readPackage, workspacePackages } from './packages.ts';

/** `settings` are the files that only this package manager reads. */
export const MANAGERS = {
  pnpm: { lockfiles: ['pnpm-lock.yaml'], settings: ['pnpm-workspace.yaml', '.pnpmfile.cjs'] },
  yarn: { lockfiles: ['yarn.lock'], settings: ['.yarnrc.yml', '.yarnrc'] },
  bun: { lockfiles: ['bun.lock', 'bun.lockb'], settings: ['bunfig.toml'] },
  npm: { lockfiles: ['package-lock.json', 'npm-shrinkwrap.json'], settings: [] },
};
export type Manager = keyof typeof MANAGERS;
const NAMES = Object.keys(MANAGERS) as Manager[];

export interface Installation {
  /** The folder in which the package manager installs: the workspace's root, or else the package's folder. */
  root: RepositoryFolder;
  manager: Manager;
  /** The version, or the range of versions, that package.json asks for. */
  version: string | undefined;
  isLocked: boolean;
  /** Yarn 2 or later. */
  isBerry: boolean;
}

export function pinOf({
  packageManager,
  devEngines,
}: PackageJson): { name: string; version?: string } | undefined {
  const [, name, version] = /^(\w+)@([^+]+)/.exec(packageManager) ?? [];
  return name ? { name, version } : devEngines.packageManager[0];
}

export const lockedBy = ({ has }: RepositoryFolder): Manager[] =>
  NAMES.filter((name) => MANAGERS[name].lockfiles.some(has));

async function rootOf(folder: RepositoryFolder): Promise<RepositoryFolder> {
  const own = folder.upwards().find(({ has }) => has('package.json')) ?? folder;
  for (const parent of own.upwards().slice(1)) {
    const hasOwnLockfileOnly = lockedBy(own).length > 0 && lockedBy(parent).length === 0;
    if (!hasOwnLockfileOnly && (await isInWorkspace(parent, own))) return parent;
  }
  return own;
}

/** Chooses among several lockfiles, of which all but one are usually left over from another package manager. */
async function maintainedAmong(locked: Manager[], root: RepositoryFolder): Promise<Manager | undefined> {
  if (locked.length < 2) return locked[0];
  const inCi = (await root.ciSteps())
    .flatMap(({ script }) => simpleCommands(script))
    .filter(
      ({ words }) =>
        /^(?:ci|i|install|--\S+|)$/.test(words[1] ?? '') && !/ (?:-g|--global)\b/.test(words.join(' ')),
    )
    .map(({ words }) => words[0]);
  return (
    locked.find((name) => inCi.includes(name)) ??
    locked.find((name) => MANAGERS[name].settings.some(root.has)) ??
    locked.find((name) => findProgram(name)) ??
    locked[0]
  );
}

async function managerWithoutLockfile(root: RepositoryFolder): Promise<Manager> {
  const configured = NAMES.find((name) => name !== 'yarn' && MANAGERS[name].settings.some(root.has));
  if (configured) return configured;
  if (root.has('.yarnrc.yml')) return 'yarn';
  // npm cannot install `workspace:` dependencies, and pnpm would have a pnpm-workspace.yaml.
  const packages = await workspacePackages(root);
  if (!packages.some(({ json }) => JSON.stringify(json).includes('"workspace:'))) return 'npm';
  return findProgram('bun') ? 'bun' : 'yarn';
}

export async function installationOf(folder: RepositoryFolder): Promise<Installation> {
  const root = await rootOf(folder);
  const pin = pinOf((await readPackage(root)).json);
  const locked = lockedBy(root);
  // Corepack adds a pin to any project in which someone runs `yarn`, so a lockfile counts for more than a pin.
  const pinned = (locked.length > 0 ? locked : NAMES).find((name) => name === pin?.name);
  const manager = pinned ?? (await maintainedAmong(locked, root)) ?? (await managerWithoutLockfile(root));
  const version = pinned && pin?.version;
  const isLocked = locked.length > 0;
  const isBerry =
    manager === 'yarn' &&
    (version
      ? !/^\D*[01]\b/.test(version)
      : isLocked
        ? /^__metadata:/m.test(await root.read('yarn.lock'))
        : root.has('.yarnrc.yml'));
  return { root, manager, version, isLocked, isBerry };
}
