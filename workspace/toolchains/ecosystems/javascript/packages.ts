// Reads package.json files, and finds the packages of a workspace.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { parse } from 'yaml';
import * as z from 'zod';
import type { RepositoryFolder } from '../../folder.ts';

const texts = z.record(z.string(), z.string()).catch({});
const globs = z.array(z.string());
const engine = z.object({ name: z.string(), version: z.string().optional() });
const packageSchema = z.looseObject({
  name: z.string().catch(''),
  scripts: texts,
  dependencies: texts,
  devDependencies: texts,
  optionalDependencies: texts,
  workspaces: z.union([globs, z.object({ packages: globs }).transform(({ packages }) => packages)]).catch([]),
  packageManager: z.string().catch(''),
  devEngines: z
    .object({ packageManager: z.union([engine.transform((one) => [one]), z.array(engine)]) })
    .catch({ packageManager: [] }),
});
export type PackageJson = z.infer<typeof packageSchema>;

/** A missing or broken file counts as empty. The package manager reports a broken file. */
export function parsePackage(text: string): PackageJson {
  try {
    return packageSchema.parse(JSON.parse(text.trim()));
  } catch {
    return packageSchema.parse({});
  }
}

export interface Package {
  folder: RepositoryFolder;
  json: PackageJson;
}

export async function readPackage(folder: RepositoryFolder): Promise<Package> {
  return { folder, json: parsePackage(await folder.read('package.json')) };
}

export function dependenciesOf({ json }: Package): Record<string, string> {
  return { ...json.dependencies, ...json.devDependencies, ...json.optionalDependencies };
}

async function workspaceGlobs(root: RepositoryFolder): Promise<string[]> {
  let listed = (await readPackage(root)).json.workspaces;
  try {
    listed = z.object({ packages: globs }).parse(parse(await root.read('pnpm-workspace.yaml'))).packages;
  } catch {
    // pnpm-workspace.yaml is missing, or holds only settings.
  }
  return listed.map((glob) => glob.replace(/^(!?)\.\//, '$1').replace(/\/+$/, '')).filter(Boolean);
}

function matcherOf(patterns: readonly string[]): (path: string) => boolean {
  const ignore = patterns.flatMap((glob) => (glob.startsWith('!') ? glob.slice(1) : []));
  return picomatch(
    patterns.filter((glob) => !glob.startsWith('!')),
    { ignore },
  );
}

export async function isInWorkspace(root: RepositoryFolder, folder: RepositoryFolder): Promise<boolean> {
  return matcherOf(await workspaceGlobs(root))(posix.relative(`/${root.path}`, `/${folder.path}`));
}

/** How many levels of folders are searched for packages. */
const DEEPEST_PACKAGE = 5;

/** The packages of the workspace whose root is `root`, without the root's own package. */
export async function workspacePackages(root: RepositoryFolder): Promise<Package[]> {
  const patterns = await workspaceGlobs(root);
  const isMember = matcherOf(patterns);
  const packages: Package[] = [];
  let level = [''];
  for (let depth = 1; depth <= DEEPEST_PACKAGE && patterns.length > 0; depth++) {
    const mayLeadToPackage = matcherOf(
      patterns
        .filter((glob) => !glob.startsWith('!'))
        .map((glob) => glob.split('/'))
        .filter((parts) => parts.length >= depth || parts.includes('**'))
        .map((parts) => parts.slice(0, depth).join('/')),
    );
    const paths = level
      .flatMap((parent) => root.list(parent).map((name) => posix.join(parent, name)))
      .filter((path) => posix.basename(path) !== 'node_modules' && mayLeadToPackage(path));
    const found = paths.filter((path) => isMember(path) && root.has(`${path}/package.json`));
    for (const path of found) packages.push(await readPackage(root.at(path)));
    // `**` is not followed into a package, because that would list all of the package's source code.
    level = paths.filter(
      (path) => !found.includes(path) || patterns.some((glob) => glob.startsWith(`${path}/`)),
    );
  }
  return packages;
}

/** `wanted`, with the packages among `all` that they depend on. Each package comes after its dependencies. */
export function inBuildOrder(wanted: readonly Package[], all: readonly Package[]): Package[] {
  const seen = new Set<string>();
  const visit = (one: Package): Package[] => {
    if (seen.has(one.folder.path)) return [];
    seen.add(one.folder.path);
    const needed = dependenciesOf(one);
    return [...all.filter(({ json }) => Object.hasOwn(needed, json.name)).flatMap(visit), one];
  };
  return wanted.flatMap(visit);
}
