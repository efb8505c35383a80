import type { Git } from './git.ts';
import { splitFields } from './paths.ts';

/** The first to merge with no working tree. */
export const GIT_FOR_MERGING = [2, 38] as const;

/** A commit that no branch is to point to, so it needs no signature. */
export function looseCommit(git: Git, treeish: string, parent: string, message: string): Promise<string> {
  return git.run(['commit-tree', '--no-gpg-sign', '-p', parent, '-m', message, `${treeish}^{tree}`]);
}

/** Combines what two trees have each made of a commit. */
export async function mergeTrees(
  git: Git,
  origin: string,
  sides: readonly [string, string],
): Promise<{ tree: string } | { conflicts: string[] }> {
  // Git finds the base by history, which a rebase may have changed.
  const commits = await Promise.all(sides.map((side) => looseCommit(git, side, origin, 'One side')));
  const { ok, stdout, stderr } = await git.attempt([
    'merge-tree',
    '--write-tree',
    '--name-only',
    '--no-messages',
    '-z',
    ...commits,
  ]);
  const [tree, ...conflicts] = splitFields(stdout);
  if (!tree) throw new Error(`git merge-tree failed in ${git.cwd}: ${stderr}`);
  return ok ? { tree } : { conflicts };
}
