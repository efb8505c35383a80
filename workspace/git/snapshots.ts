import { copyFileSync, existsSync, lstatSync, statSync, utimesSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { withScratchFile } from '../scratch.ts';
import type { Git } from './git.ts';
import { resolveCommit } from './refs.ts';

export const CHECKPOINT_REFS = 'refs/ralph/checkpoints/';
export const SESSION_TRAILER = 'Ralph-Session';

type Env = { env: Record<string, string> };
const nul = (paths: readonly string[]): string => paths.map((path) => `${path}\0`).join('');
/** A snapshot is ralph's own, so it needs nobody's name. */
const IDENTITY = Object.fromEntries(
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
    await git.run(['add', '--all'], options);
    return work(options);
  });
}

/** The session and the number of its entries that belong to a snapshot. */
export interface Moment {
  session: string;
  entries: number;
}

async function commitIndex(
  git: Git,
  options: Env,
  { session, entries }: Moment,
  subject = `The files of the session ${session}`,
): Promise<string> {
  const head = await resolveCommit(git, 'HEAD');
  const message = `${subject}\n\n${SESSION_TRAILER}: ${session} ${entries}\n`;
  const tree = await git.run(['write-tree'], options);
  return git.run(['commit-tree', '--no-gpg-sign', ...(head ? ['-p', head] : []), tree], {
    input: message,
    env: IDENTITY,
  });
}

/** Saves the files that git does not ignore, committed or not, as a commit on no branch. */
export function snapshotFiles(git: Git, moment: Moment, subject?: string): Promise<string> {
  return withIndexOfFiles(git, (options) => commitIndex(git, options, moment, subject));
}

/** Makes the files those of a snapshot, once `keep` has been given one of the present. No branch moves, nor the user's index. */
export function restoreFiles(
  git: Git,
  target: string,
  now: Moment,
  keep: (commit: string) => Promise<unknown>,
): Promise<void> {
  return withIndexOfFiles(git, async (options) => {
    const differing = (filter: string): Promise<string[]> =>
      git.list(
        ['diff-index', '--cached', '-z', '--name-only', '--no-renames', `--diff-filter=${filter}`, target],
        options,
      );
    // Git would overwrite a file that has become ignored since, without its having been saved.
    const ignoredSince = (await differing('D')).filter((path) => isFile(join(git.cwd, path)));
    await git.run(['update-index', '--add', '-z', '--stdin'], { ...options, input: nul(ignoredSince) });
    const before = await commitIndex(git, options, now);
    await keep(before);
    const added = await differing('A');
    await git.run(['read-tree', '-m', '-u', before, target], options);

    // A file that was ignored at the time is missing from the snapshot, but is not new.
    const ignored = await git.ask(['check-ignore', '--no-index', '-z', '--stdin'], { input: nul(added) });
    if (!ignored) return;
    await git.run(['read-tree', before], options);
    await git.run(['checkout-index', '-z', '--stdin'], { ...options, input: ignored });
  });
}

function isFile(path: string): boolean {
  return existsSync(path) && !lstatSync(path).isDirectory();
}
