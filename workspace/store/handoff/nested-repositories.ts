// A repository inside the user's checkout is the user's, and is only ever read. If it appeared during a task, as
// when a scaffolder runs `git init`, its files are that task's work.
import { join } from 'node:path';
import { type Change, GITLINK, treeWith } from '../../git/changes.ts';
import { treeOfFiles } from '../../git/checkout/snapshots.ts';
import type { Git } from '../../git/git.ts';
import { submodulesIn } from '../../git/special-files/gitmodules.ts';
import { isRealFolder } from '../../git/special-files/links.ts';
import { filesOfRepositories, untrackedRepositories } from '../../git/special-files/nested.ts';

/**
 * Returns a tree of the checkout's files. Each untracked repository is a gitlink with a fixed id, even if it has no
 * commit, so that only its appearance counts as a change.
 */
export async function treeOfCheckout(git: Git): Promise<string> {
  const [tree, repositories] = await Promise.all([treeOfFiles(git), untrackedRepositories(git, {})]);
  const gitlink = { mode: GITLINK, blob: '1'.repeat(tree.length) };
  return repositories.length > 0
    ? treeWith(git, tree, new Map(repositories.map((path) => [path, gitlink])))
    : tree;
}

/** Replaces the gitlink of each new repository that is not a submodule with its files. */
export async function withRepositoriesAsFiles(
  git: Git,
  changes: Change[],
): Promise<{ changes: Change[]; repositories: string[] }> {
  const submodules = (await submodulesIn(git.cwd)) ?? [];
  const stray = changes.filter(
    ({ path, repository }) => repository && submodules.every((one) => one.path !== path),
  );
  // A linked worktree, whose `.git` is a file, belongs to another session.
  const added = stray.filter(
    ({ path, before }) => before.mode !== GITLINK && isRealFolder(git.cwd, join(path, '.git')),
  );
  const repositories = added.map(({ path }) => path);
  const files = [...(await filesOfRepositories(git, repositories))].map(
    ([path, after]): Change => ({
      path,
      kind: 'added',
      before: { mode: '000000', blob: '0'.repeat(after.blob.length) },
      after,
      repository: false,
    }),
  );
  return { changes: [...changes.filter((change) => !stray.includes(change)), ...files], repositories };
}

/** The submodules that have changed or new files, which no commit of the project can hold. */
export async function submodulesWithEdits(git: Git): Promise<string[]> {
  const options = ['--porcelain=v2', '-z', '--no-renames', '--ignore-submodules=none'];
  const rows = await git.list(['--no-optional-locks', 'status', ...options]);
  return rows.flatMap((row) => /^1 .. S.(?:M.|.U)(?: \S+){5} (.*)$/s.exec(row)?.[1] ?? []);
}
