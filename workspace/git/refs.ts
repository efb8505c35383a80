import type { Git } from './git.ts';
import { updateOwnRef } from './locks.ts';

export interface Branch {
  commit: string;
  /** The working tree in which the branch is checked out. */
  checkedOutIn: string | null;
  /** Whether the branch is checked out in the working tree where git was run. */
  current: boolean;
}

export async function readBranches(git: Git, names: readonly string[]): Promise<Map<string, Branch>> {
  const format = '--format=%(refname:lstrip=2) %(objectname) %(HEAD)%(worktreepath)';
  const output = await git.run(['for-each-ref', format, ...names.map((name) => `refs/heads/${name}`)]);
  const rows = [...output.matchAll(/^(\S+) (\S+) ([* ])(.*)$/gm)];
  return new Map(
    rows.map(([, name = '', commit = '', head, folder]) => [
      name,
      // For a submodule, or with a separate git directory, git prints that directory instead of the working tree.
      { commit, checkedOutIn: head === '*' ? git.cwd : folder || null, current: head === '*' },
    ]),
  );
}

/** Returns the checked-out branch, even if it has no commit yet, or null on a detached HEAD. */
export async function currentBranch(git: Git): Promise<string | null> {
  return (await git.ask(['symbolic-ref', '--quiet', 'HEAD']))?.replace(/^refs\/heads\//, '') ?? null;
}

export function resolveCommit(git: Git, name: string): Promise<string | null> {
  return git.ask(['rev-parse', '--quiet', '--verify', `${name}^{commit}`]);
}

export async function isAncestor(git: Git, ancestor: string, of: string): Promise<boolean> {
  return (await git.attempt(['merge-base', '--is-ancestor', ancestor, of])).ok;
}

/** Moves a branch only if it is still at `from`. If `from` is null, the branch must not exist yet. */
export async function moveBranch(git: Git, name: string, from: string | null, to: string): Promise<void> {
  await updateOwnRef(git, `refs/heads/${name}`, to, from ?? '');
}

/** The option with which `git init` makes a repository that can hold the object with this id. */
export const objectFormatOption = (id: string): string =>
  `--object-format=${id.length === 64 ? 'sha256' : 'sha1'}`;
