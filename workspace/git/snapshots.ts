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
import { withScratchFile } from '../store/scratch.ts';
import { ignoredAmong } from './excludes.ts';
import type { Git } from './git.ts';
import { diskPath } from './paths.ts';
import { resolveCommit } from './refs.ts';

export const CHECKPOINT_REFS = 'refs/ralph/checkpoints/';
export const SESSION_TRAILER = 'Ralph-Session';

const PRIVATE = 'Private files: ';
const OTHERS = 0o077;

type Env = { env: Record<string, string> };
const nul = (paths: readonly string[]): string => paths.map((path) => `${path}\0`).join('');
/** Quotes a path for a git command that reads one path per line. */
const cQuote = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
/** A snapshot is ralph's own, so it needs nobody's name. */
export const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((who) => [
    [`GIT_${who}_NAME`, 'ralph'],
    [`GIT_${who}_EMAIL`, 'ralph@localhost'],
  ]),
);

/** Lends an index that has the files as they are. It starts as a copy of the user's, which saves reading them all. */
function withIndexOfFiles<Result>(git: Git, work: (options: Env) => Promise<Result>): Promise<Result> {
  return withScratchFile(async (index) => {
    const theirs = resolve(git.cwd, await git.run(['rev-parse', '--git-path', 'index']));
    if (existsSync(theirs)) {
      // Git trusts an entry only if it is older than the index.
      const { atime, mtime } = statSync(theirs);
      copyFileSync(theirs, index);
      utimesSync(index, atime, mtime);
    }
    const options = { env: { GIT_INDEX_FILE: index } };
    // It fails for a repository within that has no commit, or a file that cannot be read, and adds the rest.
    await git.attempt(['add', '--all', '--ignore-errors'], options);
    return work(options);
  });
}

/** The session and the number of its entries that belong to a snapshot. */
export interface SessionPosition {
  session: string;
  entries: number;
}

/** Git would store these with other line ends than they have. */
async function keepLineEnds(git: Git, options: Env): Promise<void> {
  const rows = await git.list(['ls-files', '--stage', '--eol', '-z'], options);
  const converted = rows.flatMap<Record<string, string>>(
    (row) =>
      /^(?<mode>100\d+) \S+ \d\ti\/lf +w\/(?:crlf|mixed) [^\t]*\t(?<path>.+)$/s.exec(row)?.groups ?? [],
  );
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
  { session, entries }: SessionPosition,
  subject = `The files of the session ${session}`,
): Promise<string> {
  await keepLineEnds(git, options);
  const [head, paths] = await Promise.all([
    resolveCommit(git, 'HEAD'),
    git.list(['ls-files', '-z'], options),
  ]);
  // Git keeps no more of a mode than whether it is executable.
  const ownersOnly = paths.filter(
    (path) =>
      ((lstatSync(diskPath(git.cwd, path), { throwIfNoEntry: false })?.mode ?? OTHERS) & OTHERS) === 0,
  );
  const message = `${subject}\n\n${PRIVATE}${JSON.stringify(ownersOnly)}\n\n${SESSION_TRAILER}: ${session} ${entries}\n`;
  const tree = await git.run(['write-tree'], options);
  return git.run(['commit-tree', '--no-gpg-sign', ...(head ? ['-p', head] : []), tree], {
    input: message,
    env: IDENTITY,
  });
}

/** The tree of the files as they are, committed or not, but for those that git ignores. */
export function treeOfFiles(git: Git): Promise<string> {
  return withIndexOfFiles(git, (options) => git.run(['write-tree'], options));
}

/** Saves the files that git does not ignore, committed or not, as a commit on no branch. */
export function snapshotFiles(git: Git, moment: SessionPosition, subject?: string): Promise<string> {
  return withIndexOfFiles(git, (options) => commitIndex(git, options, moment, subject));
}

/** Makes the files those of a snapshot, once `keep` has been given one of the present. No branch moves, nor the user's index. */
export function restoreFiles(
  git: Git,
  target: string,
  now: SessionPosition,
  keep: (commit: string) => Promise<unknown>,
): Promise<void> {
  return withIndexOfFiles(git, async (options) => {
    const differing = (filter: string): Promise<string[]> =>
      git.list(
        ['diff-index', '--cached', '-z', '--name-only', '--no-renames', `--diff-filter=${filter}`, target],
        options,
      );
    // Git would overwrite a file that has become ignored since, without its having been saved.
    const ignoredSince = (await differing('D')).filter((path) => isFile(diskPath(git.cwd, path)));
    await git.run(['update-index', '--add', '-z', '--stdin'], { ...options, input: nul(ignoredSince) });
    const before = await commitIndex(git, options, now);
    await keep(before);
    const [added, changed] = await Promise.all([differing('A'), differing('DMT')]);
    await git.run(['read-tree', target], options);
    await git.run(['checkout-index', '--force', '-z', '--stdin'], { ...options, input: nul(changed) });
    const message = await git.run(['cat-file', 'commit', target]);
    const ownersOnly = new Set<string>(
      JSON.parse(
        message
          .split('\n')
          .find((line) => line.startsWith(PRIVATE))
          ?.slice(PRIVATE.length) ?? '[]',
      ),
    );
    for (const path of changed.filter((one) => ownersOnly.has(one)).map((one) => diskPath(git.cwd, one)))
      chmodSync(path, statSync(path).mode & ~OTHERS);

    // A file that was ignored at the time is missing from the snapshot, but is not new.
    const ignored = new Set(await ignoredAmong(git, added, '--no-index'));
    for (const path of added.filter((one) => !ignored.has(one))) removeFile(git.cwd, path);
  });
}

/** With the folders that it leaves empty. A repository within stays, and so does what a restored link leads to. */
function removeFile(root: string, path: string): void {
  const [file, parent] = [diskPath(root, path), diskPath(root, dirname(path))];
  if (!isFile(file) || !realpathSync.native(parent, 'buffer').equals(parent)) return;
  rmSync(file);
  for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) {
    if (readdirSync(diskPath(root, folder)).length > 0) return;
    rmdirSync(diskPath(root, folder));
  }
}

function isFile(path: Buffer): boolean {
  try {
    return !lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}
