import type { RepositoryFolder } from '../../folder.ts';
import type { Setup } from '../../toolchain.ts';
import { type Installation, installationOf, lockedBy, MANAGERS } from './manager.ts';
import { dependenciesOf, type Package, readPackage, workspacePackages } from './packages.ts';

/**
 * Each package manager's command with a lockfile and without. A lockfile that set-up creates never lands. pnpm and
 * Yarn need to be told that they may create a lockfile, because set-up runs with CI=true.
 */
const INSTALLS = {
  npm: ['npm ci', 'npm install --no-package-lock'],
  pnpm: ['pnpm install --frozen-lockfile', 'pnpm install --no-frozen-lockfile'],
  yarn: ['yarn install --frozen-lockfile', 'yarn install'],
  berry: ['yarn install --immutable', 'yarn install --no-immutable'],
  bun: ['bun install --frozen-lockfile', 'bun install'],
} as const;

const INSTALL_FIELD =
  /^(?:\w*[dD]ependencies\w*|overrides|resolutions|workspaces|catalogs?|packageManager|pnpm|bin|name)$/;
const INSTALL_SCRIPT = /^(?:(?:pre|post)?install|prepare)$/;
/** The install scripts that are known to read no source file. */
const INDEPENDENT_SCRIPT = /^(?:husky(?: install)?|patch-package)$/;

const installScriptsOf = ({ json }: Package): [string, string][] =>
  Object.entries(json.scripts).filter(([name]) => INSTALL_SCRIPT.test(name));

/** The parts of a package.json that an install reads. An install fails if they disagree with the lockfile. */
function installedPartOf(one: Package): unknown {
  const { folder, json } = one;
  return [
    folder.path,
    Object.entries(json).filter(([name]) => INSTALL_FIELD.test(name)),
    installScriptsOf(one),
  ];
}

function howToInstall({ manager, version, isBerry }: Installation): string {
  if (manager === 'npm') return 'Install npm, which comes with Node.js.';
  if (isBerry)
    return 'Run `npm install --global corepack`, which provides the version of Yarn that the project names.';
  return `Run \`npm install --global ${manager}${/^[\w.-]+$/.test(version ?? '') ? `@${version}` : ''}\`.`;
}

async function installedFolder({ root, isBerry }: Installation): Promise<string> {
  const linker = /^nodeLinker:\s*["']?([\w-]+)/m.exec(await root.read('.yarnrc.yml'))?.[1] ?? 'pnp';
  return isBerry && linker === 'pnp' ? '.pnp.cjs' : 'node_modules';
}

async function setupOf(installation: Installation): Promise<Setup[]> {
  const { root, manager, isLocked, isBerry } = installation;
  if (!root.has('package.json') && !root.has('pnpm-workspace.yaml')) return [];
  const [own, members] = [await readPackage(root), await workspacePackages(root)];
  // Yarn 2 runs no script before an install.
  if (!isLocked && !isBerry && members.length === 0 && Object.keys(dependenciesOf(own)).length === 0)
    return [];
  const { lockfiles, settings } = MANAGERS[manager];
  const patches = root.list('patches').filter((name) => name.endsWith('.patch'));
  const inputs = [
    ...(isLocked ? lockfiles : []),
    ...settings,
    '.npmrc',
    ...patches.map((name) => `patches/${name}`),
  ];
  const produces = await installedFolder(installation);
  const scripts = [own, ...members].flatMap(installScriptsOf);
  return [
    {
      command: INSTALLS[isBerry ? 'berry' : manager][isLocked ? 0 : 1],
      folder: root.path,
      inputs: inputs.map(root.fromRoot),
      fingerprint: JSON.stringify([
        [own, ...members].map(installedPartOf),
        members.map(({ json }) => json.version),
      ]),
      produces,
      // pnpm writes absolute paths into node_modules, and Plug'n'Play has no such folder. Both have a shared store.
      shareable:
        manager !== 'pnpm' &&
        produces === 'node_modules' &&
        scripts.every(([, script]) => INDEPENDENT_SCRIPT.test(script)),
      requires: { program: manager, install: howToInstall(installation) },
    },
  ];
}

export async function installSteps(folder: RepositoryFolder): Promise<Setup[]> {
  const installation = await installationOf(folder);
  // Node also looks for packages in the parent folders, so a package without a lockfile may rely on a parent's install.
  const parents = installation.isLocked ? [] : installation.root.upwards().slice(1);
  const parent = parents.find((one) => lockedBy(one).length > 0);
  return [...(parent ? await setupOf(await installationOf(parent)) : []), ...(await setupOf(installation))];
}
