import { constants, existsSync, lstatSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import ignore from 'ignore';
import { exactPattern } from '../../workspace/git/excludes.ts';
import { literal } from '../../workspace/git/git.ts';
import { diskPath } from '../../workspace/git/paths.ts';
import { copyIncludedFiles, includedFiles } from '../../workspace/git/worktree/included.ts';
import { registerSecretFiles } from '../../workspace/secrets/known.ts';
import type { SlotContext } from '../context.ts';
import type { Slot } from './slot.ts';

/** Installed dependencies and tools, and the files that an installer writes beside them. They depend on no source file. */
const DEPENDENCIES = [
  ...'node_modules .yarn .pnp.* .pnpm-store .venv __pypackages__ .tox .nox .pixi .eggs *.egg-info'.split(' '),
  ...'.bundle .deps .tools .terraform **/.husky/_ .env .env.*'.split(' '),
  ...'package-lock.json npm-shrinkwrap.json pnpm-lock.yaml *.lock bun.lockb go.sum'.split(' '),
  // A Python build writes this module from git's tags.
  '_version.py',
];
/** These hold dependencies in a project's own folder. Deeper down, they may be a part of a build's output. */
const DEPENDENCY_FOLDERS = 'venv env vendor deps third_party bower_components Pods'.split(' ');

/**
 * The caches of compilers that notice a changed source file. Python's `__pycache__` is not among them, because it
 * misses a change that keeps the file's size within one second. Nor is `*.tsbuildinfo`, which assumes that the
 * compiled files are still there.
 */
const COMPILER_CACHES = [
  ...['debug', 'release', 'CACHEDIR.TAG', '.rustc_info.json'].map((name) => `**/target/${name}`),
  ...'.gradle .mypy_cache .ruff_cache .ccache .zig-cache'.split(' '),
];

/** Above this number, only the outermost folders of the `.worktreeinclude` files are recorded. */
const MOST_COPIED_PATHS = 500;

const reusable = ignore({ allowRelativePaths: true }).add([
  ...DEPENDENCIES,
  ...DEPENDENCY_FOLDERS,
  ...COMPILER_CACHES,
]);

/** Whether an ignored path stays valid when the source changes. */
export const isReusable = (path: string): boolean => reusable.ignores(path);

const BUILD_FOLDER =
  /(?:^|\/)[._]?(?:dist|build|lib|out|output|bin|es|esm|cjs|umd|gen|generated|target|public|next|nuxt|svelte-kit)\/$/;
const CODE =
  /\.(?:[cm]?[jt]sx?|py|pyi|go|rs|rb|php|java|kt|cs|c|h|cpp|css|html|wasm|node|so|dylib|dll|a|o|class|jar)$/;

/** Whether a path that set-up made may have been built from the source, unlike a download or a marker file. */
export function looksBuilt({ worktree }: Slot, path: string): boolean {
  if (isReusable(path)) return false;
  if (BUILD_FOLDER.test(path) || CODE.test(path)) return true;
  const stats = lstatSync(diskPath(worktree.dir, path));
  if (!stats.isDirectory()) return stats.isFile() && (stats.mode & constants.S_IXUSR) !== 0;
  return readdirSync(join(worktree.dir, path), { recursive: true, encoding: 'utf8' }).some(
    (name) => CODE.test(name) && !isReusable(name),
  );
}

/** Lists the ignored files and folders, without the contents of ignored folders. */
export async function listIgnored({ worktree }: Slot): Promise<string[]> {
  const paths = await worktree.git.list([
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    '--exclude-standard',
    '--directory',
  ]);
  // Git also lists a folder that is not ignored itself but contains only ignored files, directly before those
  // files.
  return paths.filter((path, index) => !(path.endsWith('/') && paths[index + 1]?.startsWith(path)));
}

/** The ignored files that a builder has made. They cannot land, and no check sees them. */
export async function listBuildersIgnored(slot: Slot, ignored?: readonly string[]): Promise<string[]> {
  const { copied, installed, built } = slot.state;
  const isOurs = (path: string): boolean =>
    installed.includes(path) || built.includes(path) || copied.some((one) => one.startsWith(path));
  return (ignored ?? (await listIgnored(slot))).filter(
    (path) => !isOurs(path) && !isReusable(path) && !/__pycache__|_cache\/$/.test(path),
  );
}

/** Builds rarely write code into these folders, so ignored code there is probably meant to be committed. */
const SOURCE_FOLDER = /(?:^|\/)(?:src|source|app|pkg|internal|cmd|tests?|spec)\/./;
const GENERATED =
  /(?:^|[/._-])(?:gen|generated|dist|build|out|bin|obj|coverage|version|snapshots?)(?:[/._-]|$)|(?:^|\/)\.|\.(?:d\.ts|[aos]o?|class|wasm|dll|dylib|node|jar)$/i;
const MOST_SOURCE_FILES = 200;

/** The files that look like source code, that the slot's present builder wrote, and that git ignores. */
export async function listIgnoredSource(slot: Slot, allIgnored: readonly string[]): Promise<string[]> {
  const { dir } = slot.worktree;
  const isSource = (path: string): boolean =>
    SOURCE_FOLDER.test(path) && !GENERATED.test(path) && !isReusable(path);
  const ignored = (await listBuildersIgnored(slot, allIgnored)).filter(isSource);
  if (ignored.length === 0) return [];
  const files = await slot.worktree.git.list([
    'ls-files',
    '-z',
    '--others',
    '--',
    ...ignored.slice(0, MOST_SOURCE_FILES).map(literal),
  ]);
  const isCompiled = (path: string): boolean =>
    ['.ts', '.tsx', '.scss', '.less'].some(
      (source) =>
        existsSync(diskPath(dir, path.replace(/\.(?:js|css)$/, source))) && /\.(?:js|css)$/.test(path),
    );
  return files
    .filter((path) => CODE.test(path) && isSource(path) && !isCompiled(path))
    .filter((path) => lstatSync(diskPath(dir, path)).ctimeMs >= slot.worktree.staging.indexSavedAt)
    .slice(0, MOST_SOURCE_FILES);
}

/** Deletes every untracked file except dependencies, compilers' caches, copied files and what set-up made. */
export async function deleteBuildProducts({ worktree, workDir, state }: Slot): Promise<void> {
  const folders = DEPENDENCY_FOLDERS.map((name) => relative(worktree.dir, join(workDir, name)));
  const kept = [
    ...DEPENDENCIES,
    ...COMPILER_CACHES,
    ...[...folders, ...state.copied, ...state.installed, ...state.built].map(exactPattern),
  ];
  await worktree.git.run(['clean', '-ffdxq', ...kept.map((pattern) => `--exclude=${pattern}`)]);
}

/** Copies the files that `.worktreeinclude` lists from the user's checkout. */
export async function copyIncluded({ run: { git }, slot }: SlotContext): Promise<void> {
  const paths = await includedFiles(git);
  registerSecretFiles(git.cwd, paths);
  await slot.keepOut(paths);
  await copyIncludedFiles(git, paths, slot.worktree.dir);
  const holdsCopies = (ignored: string): boolean => paths.some((path) => path.startsWith(ignored));
  slot.save({
    hasCopies: true,
    copied: paths.length > MOST_COPIED_PATHS ? (await listIgnored(slot)).filter(holdsCopies) : paths,
  });
}
