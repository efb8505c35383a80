import {
  chmodSync,
  copyFileSync,
  existsSync,
  lstatSync,
  readdirSync,
  realpathSync,
  rmdirSync,
  rmSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isSecretFile } from '../../secrets/files.ts';
import { registerProjectSecrets } from '../../secrets/known.ts';
import { withScratchFile } from '../../store/scratch.ts';
import { ignoredAmong } from '../excludes.ts';
import { filtersOf } from '../filters/drivers.ts';
import type { Git } from '../git.ts';
import { diskPath } from '../paths.ts';
import { resolveCommit } from '../refs.ts';

export const CHECKPOINT_REFS = 'refs/ralph/checkpoints/';
export const SESSION_TRAILER = 'Ralph-Session';

const PRIVATE_FILES_PREFIX = 'Private files: ';
const LEFT_OUT_PREFIX = 'Left out: ';
const GROUP_AND_OTHER_BITS = 0o077;

type Env = { env: Record<string, string> };
const nulTerminated = (paths: readonly string[]): string => paths.map((path) => `${path}\0`).join('');
/** Quotes a path for a git command that reads one path per line. */
const cQuote = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
/** The author of ralph's internal commits, which must work even if the user has no git identity. */
export const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((who) => [
    [`GIT_${who}_NAME`, 'ralph'],
    [`GIT_${who}_EMAIL`, 'ralph@localhost'],
  ]),
);

/**
 * Runs `work` with a temporary index in which all current files but `leftOut` are staged. The index starts as a
 * copy of the user's, so git reads only the files that changed.
 */
function withIndexOfFiles<Result>(
  git: Git,
  leftOut: readonly string[],
  work: (options: Env) => Promise<Result>,
): Promise<Result> {
  return withScratchFile(async (index) => {
    const usersIndex = resolve(git.cwd, await git.run(['rev-parse', '--git-path', 'index']));
    if (existsSync(usersIndex)) {
      // The copy keeps the timestamps, because git compares each file's time with the index's to detect
      // recent edits.
      const { atime, mtime } = statSync(usersIndex);
      copyFileSync(usersIndex, index);
      utimesSync(index, atime, mtime);
    }
    const options = { env: { GIT_INDEX_FILE: index } };
    // The exit status is ignored: git fails for an unreadable file or a nested repository with no commit, but
    // adds the other files.
    const add = ['add', '--all', '--ignore-errors', '--pathspec-from-file=-', '--pathspec-file-nul'];
    const input = nulTerminated([':/', ...leftOut.map((path) => `:(exclude,literal)${path}`)]);
    // Without `--sparse`, git leaves out the files outside a sparse checkout's patterns. Git 2.34 added that option.
    const { ok, stderr } = await git.attempt([...add, '--sparse'], { ...options, input });
    const printedUsage = !ok && stderr.includes('--dry-run');
    if (printedUsage) await git.attempt(add, { ...options, input });
    return work(options);
  });
}

/** The files with secrets whose contents git does not have yet. A snapshot must not put them in git's objects. */
async function uncommittedSecretFiles(git: Git): Promise<string[]> {
  registerProjectSecrets(git.cwd);
  const paths = await git.list(['ls-files', '-z', '--others', '--modified', '--exclude-standard']);
  return [...new Set(paths)].filter((path) => isFile(diskPath(git.cwd, path)) && isSecretFile(git.cwd, path));
}

/** Reads a list of paths from a snapshot's commit message. */
async function pathsInMessage(git: Git, commit: string, prefix: string): Promise<string[]> {
  const lines = (await git.run(['cat-file', 'commit', commit])).split('\n');
  return JSON.parse(lines.findLast((line) => line.startsWith(`${prefix}[`))?.slice(prefix.length) ?? '[]');
}

/** The files that a snapshot leaves out because they have secrets. */
export const leftOutOf = (git: Git, commit: string): Promise<string[]> =>
  pathsInMessage(git, commit, LEFT_OUT_PREFIX);

/** An agent session, and how many transcript entries it had when a snapshot was taken. */
export interface SessionPosition {
  session: string;
  entries: number;
}

/** Restages, byte for byte, the files whose CRLF line endings git converted to LF. */
async function keepLineEndings(git: Git, options: Env, leftOut: readonly string[]): Promise<void> {
  const rows = await git.list(['ls-files', '--stage', '--eol', '-z'], options);
  const withCrlf = rows
    .flatMap<Record<string, string>>(
      (row) =>
        /^(?<mode>100\d+) \S+ \d\ti\/lf +w\/(?:crlf|mixed) [^\t]*\t(?<path>.+)$/s.exec(row)?.groups ?? [],
    )
    .filter(({ path = '' }) => !leftOut.includes(path));
  // A file that has a filter must not be stored as it is on disk, because the filter may encrypt it.
  const filtered = await filtersOf(
    git,
    withCrlf.map(({ path = '' }) => path),
  );
  const converted = withCrlf.filter(({ path = '' }) => !filtered.has(path));
  if (converted.length === 0) return;
  const blobs = await git.run(['hash-object', '-w', '--no-filters', '--stdin-paths'], {
    input: converted.map(({ path = '' }) => `${cQuote(path)}\n`).join(''),
  });
  const input = blobs
    .split('\n')
    .map((blob, index) => `${converted[index]?.mode} ${blob}\t${converted[index]?.path}\0`)
    .join('');
  await git.run(['update-index', '-z', '--index-info'], { ...options, input });
}

async function commitIndex(
  git: Git,
  options: Env,
  leftOut: readonly string[],
  { session, entries }: SessionPosition,
  subject = `The files of the session ${session}`,
): Promise<string> {
  await keepLineEndings(git, options, leftOut);
  const [head, paths] = await Promise.all([
    resolveCommit(git, 'HEAD'),
    git.list(['ls-files', '-z'], options),
  ]);
  // Git stores only the executable bit, so the files that only their owner can access are listed in the
  // commit message.
  const ownersOnly = paths.filter(
    (path) =>
      ((lstatSync(diskPath(git.cwd, path), { throwIfNoEntry: false })?.mode ?? GROUP_AND_OTHER_BITS) &
        GROUP_AND_OTHER_BITS) ===
      0,
  );
  const message = `${subject}\n\n${PRIVATE_FILES_PREFIX}${JSON.stringify(ownersOnly)}\n${LEFT_OUT_PREFIX}${JSON.stringify(leftOut)}\n\n${SESSION_TRAILER}: ${session} ${entries}\n`;
  const tree = await git.run(['write-tree'], options);
  return git.run(['commit-tree', '--no-gpg-sign', ...(head ? ['-p', head] : []), tree], {
    input: message,
    env: IDENTITY,
  });
}

/** Returns a tree of all current files that git does not ignore, committed or not. */
export function treeOfFiles(git: Git): Promise<string> {
  return withIndexOfFiles(git, [], (options) => git.run(['write-tree'], options));
}

/** Saves the files that git does not ignore, except uncommitted files with secrets, as a commit on no branch. */
export async function snapshotFiles(git: Git, position: SessionPosition, subject?: string): Promise<string> {
  const leftOut = await uncommittedSecretFiles(git);
  return withIndexOfFiles(git, leftOut, (options) => commitIndex(git, options, leftOut, position, subject));
}

/**
 * Restores the files of the snapshot `target`. Before anything changes, the current files are saved as a
 * snapshot, which is passed to `keep`. Branches and the user's index are not changed. `keep` must save the files
 * that this new snapshot leaves out. No such file is removed, and the files that `target` leaves out are not touched.
 */
export async function restoreFiles(
  git: Git,
  target: string,
  now: SessionPosition,
  keep: (commit: string) => Promise<unknown>,
): Promise<{ restored: string[]; removed: string[] }> {
  const [secretThen, secretNow] = await Promise.all([leftOutOf(git, target), uncommittedSecretFiles(git)]);
  const leftOut = new Set([...secretThen, ...secretNow]);
  return withIndexOfFiles(git, [...leftOut], async (options) => {
    const differing = (filter: string): Promise<string[]> =>
      git.list(
        ['diff-index', '--cached', '-z', '--name-only', '--no-renames', `--diff-filter=${filter}`, target],
        options,
      );
    // A file that became ignored after the snapshot is about to be overwritten, so it must be saved too.
    const ignoredSince = (await differing('D')).filter((path) => isFile(diskPath(git.cwd, path)));
    for (const path of ignoredSince) if (isSecretFile(git.cwd, path)) leftOut.add(path);
    await git.run(['update-index', '--add', '-z', '--stdin'], {
      ...options,
      input: nulTerminated(ignoredSince.filter((path) => !leftOut.has(path))),
    });
    const before = await commitIndex(git, options, [...leftOut], now);
    await keep(before);
    const [added, differs] = await Promise.all([differing('A'), differing('DMT')]);
    await git.run(['read-tree', target], options);
    // The index did not have the present contents of the files that are left out, so compare the files themselves.
    const modified = leftOut.size > 0 ? await git.list(['ls-files', '-z', '--modified'], options) : [];
    const changed = [
      ...differs.filter((path) => !leftOut.has(path)),
      ...modified.filter((path) => leftOut.has(path) && !secretThen.includes(path)),
    ];
    await git.run(['checkout-index', '--force', '-z', '--stdin'], {
      ...options,
      input: nulTerminated(changed),
    });
    const ownersOnly = new Set(await pathsInMessage(git, target, PRIVATE_FILES_PREFIX));
    for (const path of changed.filter((one) => ownersOnly.has(one)).map((one) => diskPath(git.cwd, one)))
      chmodSync(path, statSync(path).mode & ~GROUP_AND_OTHER_BITS);

    // A file that was ignored when the snapshot was taken is missing from the snapshot, but is not new and
    // must be kept.
    const ignored = new Set(await ignoredAmong(git, added, '--no-index'));
    const removed: string[] = [];
    for (const path of added)
      if (!ignored.has(path) && !leftOut.has(path) && removeFile(git.cwd, path)) removed.push(path);
    return { restored: changed, removed };
  });
}

/**
 * Removes a file and any folders that become empty. Nested repositories, and files behind a restored symbolic
 * link, are kept. Returns whether the file was removed.
 */
function removeFile(root: string, path: string): boolean {
  const [file, parent] = [diskPath(root, path), diskPath(root, dirname(path))];
  if (!isFile(file) || !realpathSync.native(parent, 'buffer').equals(parent)) return false;
  rmSync(file);
  for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) {
    if (readdirSync(diskPath(root, folder)).length > 0) break;
    rmdirSync(diskPath(root, folder));
  }
  return true;
}

function isFile(path: Buffer): boolean {
  try {
    return !lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}
