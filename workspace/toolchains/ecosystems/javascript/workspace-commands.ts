// The commands for a workspace whose root has no script that runs the scripts of its packages.
import { posix } from 'node:path';
import type { CheckKind, ProjectCheck } from '../../../../domain/verification/checks/project-check.ts';
import { scriptedChecks } from '../../../config/checks/scripts.ts';
import { allOf, inFolder } from '../../commands.ts';
import { type ProjectFolder, projectAt } from '../../folder.ts';
import { type Installation, installationOf } from './manager.ts';
import { dependenciesOf, inBuildOrder, type Package, readPackage, workspacePackages } from './packages.ts';
import { testScriptCommand } from './test-script.ts';

/** The command that runs a script in each package that has it, including the packages that a task adds. */
function inEveryPackage({ manager, isBerry, version }: Installation, script: string): string | undefined {
  if (manager === 'pnpm') return `pnpm --recursive ${script === 'test' ? '--no-bail ' : ''}run ${script}`;
  if (manager === 'bun') return `bun run --filter '*' ${script}`;
  // Yarn 1 fails if a package does not have the script, and npm can run scripts in what Yarn 1 has installed.
  if (!isBerry) return `npm run ${script} --workspaces --if-present`;
  // Before Yarn 4, `foreach` needs a plugin.
  return Number.parseInt(version ?? '', 10) >= 4
    ? `yarn workspaces foreach --all --topological-dev run ${script}`
    : undefined;
}

const pathTo = (from: ProjectFolder, { folder }: Package): string =>
  posix.relative(`/${from.path}`, `/${folder.path}`);

/** One command for all packages if they all have their command under the same name. Otherwise a command for each. */
async function forPackages(
  root: ProjectFolder,
  commandOf: (one: Package) => Promise<string | null | undefined>,
  kind: CheckKind,
): Promise<string | null> {
  const packages = await workspacePackages(root);
  const commands = new Map<Package, string>();
  for (const one of inBuildOrder(packages, packages)) {
    const command = await commandOf(one);
    if (command) commands.set(one, command);
  }
  const [first] = commands.values();
  if (!first) return null;
  const installation = await installationOf(root);
  const script = /^\w+ (?:run )?([\w:-]+)$/.exec(first)?.[1] ?? '';
  const isUniform =
    !Object.hasOwn(root.scripts, script) &&
    packages.every((one) => commands.get(one) === (one.json.scripts[script] ? first : undefined));
  const together = isUniform ? inEveryPackage(installation, script) : undefined;
  // npm takes the packages in the order of their folders, and ignores their dependencies.
  const listed = packages.filter((one) => commands.has(one));
  const needsOrder = kind === 'build' && [...commands.keys()].some((one, index) => one !== listed[index]);
  if (together && !(needsOrder && together.startsWith('npm '))) return together;
  return allOf([...commands].map(([one, command]) => inFolder(pathTo(root, one), command)));
}

export function workspaceTests(root: ProjectFolder): Promise<string | null> {
  return forPackages(root, async ({ json }) => testScriptCommand(json.scripts, root.manager), 'test');
}

async function buildCheck(from: ProjectFolder, packages: readonly Package[]): Promise<ProjectCheck[]> {
  const commands: string[] = [];
  for (const one of packages) {
    const build = (await scriptedChecks(await projectAt(one.folder))).find(({ kind }) => kind === 'build');
    if (build) commands.push(inFolder(pathTo(from, one), build.command));
  }
  return commands.length > 0 ? [{ kind: 'build', command: commands.join(' && ') }] : [];
}

/** The packages' checks, of the kinds for which the root has no script. */
async function checksOfPackages(root: ProjectFolder, packages: readonly Package[]): Promise<ProjectCheck[]> {
  const inRoot = (await scriptedChecks(root)).map(({ kind }) => kind);
  // A root with a test script has chosen its checks, and a package that is neither tested nor imported may be a website.
  if (testScriptCommand(root.scripts, root.manager)) {
    const all = [await readPackage(root), ...packages];
    const needed = packages.filter(
      ({ json }) =>
        testScriptCommand(json.scripts, root.manager) ||
        all.some((one) => Object.hasOwn(dependenciesOf(one), json.name)),
    );
    return inRoot.includes('build') ? [] : buildCheck(root, inBuildOrder(needed, packages));
  }
  const byPackage = new Map<string, ProjectCheck[]>();
  for (const { folder } of packages)
    byPackage.set(folder.path, await scriptedChecks(await projectAt(folder)));
  const checks: ProjectCheck[] = [];
  for (const kind of ['format', 'lint', 'typecheck', 'build'] as const) {
    const commandOf = async ({ folder }: Package): Promise<string | undefined> =>
      byPackage.get(folder.path)?.find((check) => check.kind === kind && !check.command.startsWith('make '))
        ?.command;
    const command = inRoot.includes(kind) ? null : await forPackages(root, commandOf, kind);
    if (command) checks.push({ kind, command });
  }
  return checks;
}

/** In a workspace's root, its packages' checks. In one of its packages, the builds of the packages that it imports. */
export async function workspaceChecks(folder: ProjectFolder): Promise<ProjectCheck[]> {
  const { root } = await installationOf(folder);
  const packages = await workspacePackages(root);
  if (packages.length === 0) return [];
  if (root.path === folder.path) return checksOfPackages(folder, packages);
  return buildCheck(folder, inBuildOrder([await readPackage(folder)], packages).slice(0, -1));
}
