import { readConfig } from './config.ts';
import { withoutDecryptingMerges } from './filters/drivers.ts';
import type { Git } from './git.ts';
import { splitFields } from './paths.ts';

/** The oldest git version that can merge without a working tree (`git merge-tree --write-tree`). */
export const GIT_FOR_MERGING = [2, 38] as const;

/** Creates a commit that will never be on a branch, and therefore is not signed. */
export function looseCommit(git: Git, treeish: string, parent: string, message: string): Promise<string> {
  return git.run(['commit-tree', '--no-gpg-sign', '-p', parent, '-m', message, `${treeish}^{tree}`]);
}

/** Merges two trees, with the commit `origin` as their merge base. No working tree is used. */
export async function mergeTrees(
  git: Git,
  origin: string,
  sides: readonly [string, string],
): Promise<{ tree: string } | { conflicts: string[] }> {
  // Git derives the merge base from history, which a rebase may have changed. So each side gets a new commit
  // on `origin`.
  const commits = await Promise.all(
    sides.map((side) => looseCommit(git, side, origin, 'One side of a merge')),
  );
  const { tree, conflicts, clean } = await mergeCommits(git, commits);
  return clean ? { tree } : { conflicts };
}

/** Merges two commits as `git merge` would, without a working tree. The tree has the conflict markers. */
export async function mergeCommits(
  git: Git,
  commits: readonly string[],
): Promise<{ tree: string; conflicts: string[]; clean: boolean }> {
  const config = await readConfig(git);
  const { ok, stdout, stderr } = await git.attempt([
    ...withoutDecryptingMerges(config).flatMap(({ key, value }) => ['-c', `${key}=${value}`]),
    'merge-tree',
    '--write-tree',
    '--name-only',
    '--no-messages',
    '-z',
    ...commits,
  ]);
  const [tree, ...conflicts] = splitFields(stdout);
  if (!tree) throw new Error(`git merge-tree failed in ${git.cwd}: ${stderr}`);
  return { tree, conflicts, clean: ok };
}
