// Records what a command changes. Before the command starts, each file that git cannot restore is copied to a
// baseline, which is reused until the request ends.
import { constants, copyFileSync, existsSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import {
  changesByPath,
  isSameState,
  type PathChange,
  type PathState,
} from '../../../domain/agent/conversation/changes.ts';
import { makeFolder, readIfPresent, replaceFile } from '../../files.ts';
import { type CleanFiles, readCheckedOutBlobs, readCleanFiles } from '../../git/clean-files.ts';
import { Git } from '../../git/git.ts';
import { diskPath } from '../../git/paths.ts';
import { statIfPresent } from '../../paths.ts';
import { digest } from '../digest.ts';
import { type ChangeLog, MAX_SAVED_FILE_BYTES, readIfReadable, unsavedFile } from './change-log.ts';
import { type Scan, type ScanEntry, scanFolder } from './scan.ts';

/** Limits on the copies of ignored files, and of all other files. */
const COPY_LIMITS = {
  ignored: { files: 50_000, bytes: 1 << 30 },
  other: { files: 50_000, bytes: 1 << 30 },
};
const HEARTBEAT_MS = 1000;
/** A change that is this much later than the command's last heartbeat may be the user's. */
const HEARTBEAT_GRACE_MS = 10_000;

export interface CommandContext {
  /** RALPH_HOME, whose changes are not recorded. */
  hidden: string;
  /** Whether git may run in the folder. */
  inRepository: boolean;
  /** The command is one of the project's checks, or its build. */
  isCheck: boolean;
}

interface Baseline extends CommandContext {
  scan: Scan;
  git: CleanFiles;
}

const baselineFolder = (log: ChangeLog): string => join(log.dir, 'baseline');
const scanFile = (log: ChangeLog): string => join(baselineFolder(log), 'scan');
const copyOf = (log: ChangeLog, path: string, { stamp }: ScanEntry): string =>
  join(baselineFolder(log), digest(`${stamp} ${path}`, 32));
/** A file system monitor is a command from git's settings, which this process would run outside the sandbox. */
const gitIn = ({ folder }: ChangeLog): Git => new Git(folder, ['core.fsmonitor=false']);

/** Notes the state of the folder before a command starts. Returns the user's repositories inside the folder. */
export async function saveBaseline(log: ChangeLog, context: CommandContext): Promise<string[]> {
  const git: CleanFiles = context.inRepository
    ? await readCleanFiles(gitIn(log))
    : { head: null, blobs: new Map() };
  const { folder, root } = log;
  const scan = await scanFolder({ folder, root, hidden: context.hidden, tracked: git.blobs.keys() });
  log.create();
  makeFolder(baselineFolder(log));

  const left = structuredClone(COPY_LIMITS);
  const files = [...scan].filter(([path, { kind }]) => kind === 'file' && !git.blobs.get(path));
  // Small files come first, so that a few large ones cannot use up the limits.
  const rank = ([path, { size }]: [string, ScanEntry]): number =>
    size > 1 << 20 ? size : path.split('/').length;
  for (const [index, [path, entry]] of files.sort((a, b) => rank(a) - rank(b)).entries()) {
    const limit = left[entry.ignored ? 'ignored' : 'other'];
    if (entry.size > Math.min(MAX_SAVED_FILE_BYTES, limit.bytes) || limit.files === 0) continue;
    limit.files--;
    limit.bytes -= entry.size;
    copyOnce(diskPath(folder, path), copyOf(log, path, entry));
    if (index % 200 === 199) await new Promise(setImmediate);
  }
  replaceFile(scanFile(log), serialize({ ...context, scan, git } satisfies Baseline));
  return usersRepositories(log, scan, context.isCheck);
}

/** Leaves out the repositories that the session, a package manager, a build or the project's tests made. */
function usersRepositories(log: ChangeLog, scan: Scan, isCheck: boolean): string[] {
  const found = [...scan]
    .filter(([path, { generated }]) => path.endsWith('/.git') && !generated)
    .filter(([path, { ignored }]) => !(isCheck && ignored && /(?:^|\/)\.?te?mp\//.test(path)))
    .map(([path]) => path);
  if (found.length === 0) return [];
  const changes = changesByPath(log.changesSince(log.checkpoints()[0]?.name ?? ''));
  // A repository that appeared while another disappeared may be the user's, under a new name.
  const wasMoved = [...changes].some(
    ([path, [first]]) => basename(path) === '.git' && first?.before && !scan.has(path),
  );
  return found
    .filter((path) => wasMoved || changes.get(path)?.[0]?.before !== null)
    .map((path) => join(log.folder, dirname(path)));
}

function copyOnce(file: Buffer, copy: string): void {
  if (existsSync(copy)) return;
  try {
    copyFileSync(file, `${copy}.tmp`, constants.COPYFILE_FICLONE);
    renameSync(`${copy}.tmp`, copy);
  } catch {
    // If the command changes this file, a revert says that there is no copy.
  }
}

/** Calls `work`, and meanwhile notes that the command is known to be running. */
export async function whileCommandRuns<Result>(log: ChangeLog, work: () => Promise<Result>): Promise<Result> {
  const beat = (): void => {
    try {
      utimesSync(scanFile(log), new Date(), new Date());
    } catch {}
  };
  const timer = setInterval(beat, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    beat();
  }
}

export function discardBaseline(log: ChangeLog): void {
  rmSync(baselineFolder(log), { recursive: true, force: true });
}

/**
 * Adds the changes since `saveBaseline` to the log. Returns whether a file that is not ignored has changed, or
 * undefined if no command is waiting to be recorded.
 */
export async function recordCommandChanges(log: ChangeLog): Promise<boolean | undefined> {
  const stored = readIfPresent(scanFile(log));
  if (!stored) return undefined;
  const certainUntil = statSync(scanFile(log)).mtimeMs + HEARTBEAT_GRACE_MS;
  const { scan: before, git, hidden, inRepository, isCheck }: Baseline = deserialize(stored);
  const { folder, root } = log;
  const whole = new Set(wholeFoldersIn(before));
  const [after, head] = await Promise.all([
    scanFolder({ folder, root, hidden, tracked: git.blobs.keys(), whole }),
    inRepository ? gitIn(log).ask(['rev-parse', '--verify', '--quiet', 'HEAD']) : null,
  ]);
  const paths = differingPaths(before, after, new Set([...whole, ...wholeFoldersIn(after)]));

  const originals = new Map<string, PathState>();
  const inGit = paths.flatMap((path) => {
    const [entry, blob] = [before.get(path), git.blobs.get(path)];
    return entry?.kind === 'file' && blob && entry.size <= MAX_SAVED_FILE_BYTES
      ? { ...entry, path, blob }
      : [];
  });
  for await (const [{ path, mode }, contents] of readCheckedOutBlobs(gitIn(log), inGit))
    originals.set(path, log.save(contents, mode, { flush: false }));

  const changes: PathChange[] = [];
  for (const [index, path] of paths.entries()) {
    const [old, now] = [before.get(path), after.get(path)];
    const buildOutput = isCheck && !!(old ?? now)?.ignored;
    if (buildOutput && now?.kind === 'whole folder' && basename(path) !== '.git') continue;
    const change: PathChange = {
      type: 'change',
      path,
      before: originals.get(path) ?? scannedState(log, path, old),
      after: now?.kind === 'file' ? log.stateOf(path) : scannedState(log, path, now),
      ...(buildOutput && { buildOutput }),
      ...((statIfPresent(diskPath(folder, path))?.ctimeMs ?? 0) > certainUntil && { uncertain: true }),
    };
    if (!isSameState(change.before, change.after)) changes.push(change);
    if (index % 200 === 199) await new Promise(setImmediate);
  }
  if (head !== git.head && !isCheck)
    changes.push({ type: 'change', path: '.git', before: wholeState(git.head), after: wholeState(head) });
  if (changes.length > 0) log.add(changes);
  rmSync(scanFile(log));
  return changes.some(({ path }) => {
    const entry = after.get(path) ?? before.get(path);
    return entry?.ignored === false && entry.kind !== 'folder';
  });
}

const wholeState = (id: string | null): PathState => ({ kind: 'unsaved folder', id: id ?? '', mode: 0 });

const wholeFoldersIn = (scan: Scan): string[] =>
  [...scan].filter(([, { kind }]) => kind === 'whole folder').map(([path]) => path);

/** Leaves out the paths inside `whole` folders, because at least one of the scans does not list them. */
function differingPaths(before: Scan, after: Scan, whole: ReadonlySet<string>): string[] {
  const paths: string[] = [];
  for (const [path, old] of before) {
    const now = after.get(path);
    if (now?.kind !== old.kind || now.stamp !== old.stamp) paths.push(path);
  }
  for (const path of after.keys()) if (!before.has(path)) paths.push(path);
  const isInWhole = (path: string): boolean =>
    path.includes('/') && (whole.has(dirname(path)) || isInWhole(dirname(path)));
  return paths.filter((path) => !isInWhole(path));
}

function scannedState(log: ChangeLog, path: string, entry: ScanEntry | undefined): PathState {
  if (!entry) return null;
  const { kind, stamp, mode } = entry;
  if (kind === 'whole folder') return wholeState(stamp);
  if (kind !== 'file') return { kind, id: stamp, mode };
  const contents = readIfReadable(copyOf(log, path, entry));
  return contents ? log.save(contents, mode, { flush: false }) : unsavedFile(stamp);
}
