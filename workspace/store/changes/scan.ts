// Lists a folder's files with their timestamps, so that two scans show what a command changed.
import { readdirSync, readlinkSync, type Stats } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import ignore, { type Ignore } from 'ignore';
import { decodePaths, diskPath } from '../../git/paths.ts';
import { foldersUp, statIfPresent } from '../../paths.ts';
import { MODE_BITS } from '../../user-files.ts';
import { digest } from '../digest.ts';
import { readIfReadable, stampOf } from './change-log.ts';

/** A folder of installed packages or build output with more entries than this is recorded as a whole. */
const MAX_GENERATED_ENTRIES = 1000;
/** How much of such a folder is compared. For installed packages, only MAX_GENERATED_ENTRIES are. */
const MAX_COMPARED_ENTRIES = 20_000;
/** Once a scan has this many ignored entries, or other untracked entries, further such folders are recorded whole. */
const MAX_UNTRACKED_ENTRIES = 100_000;
const ENTRIES_PER_YIELD = 5000;
/** Untracked folders that tools rewrite all the time, and that hold nothing of the user's. */
const CACHES = /^(?:\.ralph|__pycache__|\.(?:pytest|mypy|ruff)_cache|\.gradle|\.turbo)$/;
/** These count as ignored even in a folder that has no .gitignore. */
const INSTALLS = /^(?:node_modules|\.venv|venv)$/;
/** These hold installed packages or build output, if git ignores them. */
const OTHER_INSTALLS =
  /^(?:bower_components|vendor|Pods|site-packages|\.(?:tox|nox|terraform|yarn|pnpm-store|pixi))$/;
const BUILD_OUTPUT =
  /^(?:_?build|dist|target|obj|coverage|DerivedData|cmake-build-.+|\.(?:build|next|nuxt|svelte-kit|angular|dart_tool|(?:parcel-)?cache))$/;

export const isGeneratedName = (name: string): boolean =>
  [INSTALLS, OTHER_INSTALLS, BUILD_OUTPUT].some((names) => names.test(name));

export interface ScanEntry {
  /** A `whole folder` has no entries for its files. Its stamp covers only the files nearest its top. */
  kind: 'file' | 'link' | 'folder' | 'whole folder';
  /** Changes when the entry does. For a link, the link's target. */
  stamp: string;
  mode: number;
  size: number;
  ignored: boolean;
  /** The entry is among installed packages or build output. */
  generated?: boolean;
}
export type Scan = Map<string, ScanEntry>;

export interface ScanOptions {
  folder: string;
  /** The top folder whose .gitignore applies. */
  root: string;
  /** An absolute path that is left out. */
  hidden: string;
  tracked: Iterable<string>;
  /** Folders to record as a whole, because the scan that this one is compared with did so. */
  whole?: ReadonlySet<string>;
}

type IgnoreRules = { folder: string; patterns: Ignore }[];

function rulesIn(folder: string, file = '.gitignore'): IgnoreRules {
  const path = diskPath(folder, file);
  const patterns = statIfPresent(path)?.isFile() && readIfReadable(path)?.toString();
  return patterns ? [{ folder, patterns: ignore({ allowRelativePaths: true }).add(patterns) }] : [];
}

/** `rules` are ordered from the nearest folder to the farthest. */
function isIgnored(rules: IgnoreRules, path: string, isFolder: boolean): boolean {
  for (const { folder, patterns } of rules) {
    const { ignored, unignored } = patterns.test(relative(folder, path) + (isFolder ? '/' : ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}

function namesOf(folder: string): string[] {
  try {
    const path = folder.isWellFormed() ? folder : diskPath(folder, '');
    const names = readdirSync(path);
    // A name that is not UTF-8 must be read as bytes, which is slower.
    return (
      names.some((name) => name.includes('\uFFFD')) ? readdirSync(path, 'buffer').map(decodePaths) : names
    ).sort();
  } catch {
    return [];
  }
}

const statOf = (path: string): Stats | undefined =>
  statIfPresent(path.isWellFormed() ? path : diskPath(path, ''));

function folderStamp(path: string): string {
  const stat = statOf(path);
  return stat ? stampOf(stat) : '';
}

function entryOf(path: string, stat: Stats, ignored: boolean): ScanEntry | undefined {
  const [mode, size] = [stat.mode & MODE_BITS, stat.size];
  if (stat.isFile()) return { kind: 'file', stamp: stampOf(stat), mode, size, ignored };
  if (stat.isDirectory()) return { kind: 'folder', stamp: '', mode, size, ignored };
  if (!stat.isSymbolicLink()) return undefined;
  try {
    return {
      kind: 'link',
      stamp: decodePaths(readlinkSync(diskPath(path, ''), 'buffer')),
      mode,
      size,
      ignored,
    };
  } catch {
    return undefined;
  }
}

const wholeFolder = (stamp: string, ignored: boolean): ScanEntry => ({
  kind: 'whole folder',
  stamp,
  mode: 0,
  size: 0,
  ignored,
});

/** Scans installed packages or build output breadth first. Returns its entries, or a single entry if it is large. */
function scanGenerated({ folder, hidden }: ScanOptions, top: string): [string, ScanEntry][] {
  const limit = BUILD_OUTPUT.test(basename(top)) ? MAX_COMPARED_ENTRIES : MAX_GENERATED_ENTRIES;
  const entries: [string, ScanEntry][] = [];
  const queue = [top];
  for (const parent of queue)
    for (const name of entries.length > limit ? [] : namesOf(join(folder, parent))) {
      if (entries.length > limit) break;
      const [path, full] = [`${parent}/${name}`, join(folder, parent, name)];
      const stat = CACHES.test(name) || full === hidden ? undefined : statOf(full);
      const entry = stat && entryOf(full, stat, true);
      if (!entry) continue;
      const isGit = name === '.git' && entry.kind === 'folder';
      entries.push([path, { ...(isGit ? wholeFolder('', true) : entry), generated: true }]);
      if (entry.kind === 'folder' && !isGit) queue.push(path);
    }
  if (entries.length <= MAX_GENERATED_ENTRIES) return entries;
  return [[top, wholeFolder(digest(entries.map(([path, { stamp }]) => path + stamp).join()), true)]];
}

/** Scans a folder, including its ignored files, submodules and nested repositories. Follows no links. */
export async function scanFolder(options: ScanOptions): Promise<Scan> {
  const { folder, root, hidden, whole } = options;
  const tracked = new Set<string>();
  for (const file of options.tracked)
    for (let path = file; path !== '.' && !tracked.has(path); path = dirname(path)) tracked.add(path);

  const scan: Scan = new Map();
  const outer = foldersUp(folder, root).slice(1);
  const queue = [
    {
      parent: '',
      inIgnored: false,
      above: [...outer.flatMap((one) => rulesIn(one)), ...rulesIn(root, '.git/info/exclude')],
    },
  ];
  const untracked = { ignored: 0, other: 0 };
  let yieldedAt = 0;
  for (const { parent, inIgnored, above } of queue) {
    const dir = join(folder, parent);
    const names = namesOf(dir);
    if (parent && !tracked.has(parent) && names.length > MAX_UNTRACKED_ENTRIES) {
      scan.set(parent, wholeFolder(folderStamp(dir), inIgnored));
      continue;
    }
    // In an ignored folder of data, `target` or `build` may be data too.
    const isProject = !inIgnored || names.includes('.gitignore');
    const rules = names.includes('.gitignore') ? [...rulesIn(dir), ...above] : above;
    for (const name of names) {
      const [path, full] = [parent ? `${parent}/${name}` : name, `${dir}/${name}`];
      const isTracked = tracked.has(path);
      const stat = (!isTracked && CACHES.test(name)) || full === hidden ? undefined : statOf(full);
      if (!stat) continue;
      const ignored =
        !isTracked && (inIgnored || INSTALLS.test(name) || isIgnored(rules, full, stat.isDirectory()));
      const entry = entryOf(full, stat, ignored);
      if (entry) scan.set(path, entry);
      const count = isTracked ? 0 : ++untracked[ignored ? 'ignored' : 'other'];
      if (entry?.kind !== 'folder') continue;
      const isGenerated =
        (ignored || whole?.has(path)) &&
        (INSTALLS.test(name) || (isProject && isGeneratedName(name)) || statOf(`${full}/pyvenv.cfg`));
      if (name === '.git') scan.set(path, wholeFolder('', inIgnored));
      else if (isGenerated) for (const [inner, found] of scanGenerated(options, path)) scan.set(inner, found);
      else if (count > MAX_UNTRACKED_ENTRIES || whole?.has(path))
        scan.set(path, wholeFolder(folderStamp(full), ignored));
      else queue.push({ parent: path, inIgnored: ignored, above: rules });
    }
    if (scan.size - yieldedAt < ENTRIES_PER_YIELD) continue;
    yieldedAt = scan.size;
    await yieldToEventLoop();
  }
  return scan;
}
