import type { SlotInput } from '../../domain/attempt/attempt.ts';
import { UserError } from '../../domain/errors.ts';
import { changesBetween, treeWith } from '../../workspace/git/changes.ts';
import { fetchCommit } from '../../workspace/git/fetch.ts';
import { mergeCommits } from '../../workspace/git/merge.ts';
import type { RunContext } from '../context.ts';

/** Git's own result for a merge that an agent has to finish. */
export interface MergeOfTask {
  /** The commit that is merged in. */
  theirs: string;
  /** The merged files, with conflict markers. */
  tree: string;
  conflicts: string[];
  /** The merged files, with the base's version of each file that conflicts. */
  withoutConflicts: string;
}

/** Undefined unless the attempt's task is a merge. */
export async function mergeOfTask(
  { git, repair }: RunContext,
  { key, base }: Pick<SlotInput, 'key' | 'base'>,
): Promise<MergeOfTask | undefined> {
  const merge = repair?.mergeOf(key.taskId);
  if (!merge) return undefined;
  if (!(await fetchCommit(git, merge)))
    throw new UserError(
      `${merge.branch} no longer has the commit ${merge.commit}.`,
      'Start a new round of work.',
    );
  const { tree, conflicts } = await mergeCommits(git, [base, merge.commit]);
  const conflicted = (await changesBetween(git, base, tree)).filter(({ path }) => conflicts.includes(path));
  const withoutConflicts = await treeWith(
    git,
    tree,
    new Map(conflicted.map(({ path, before }) => [path, before])),
  );
  return { theirs: merge.commit, tree, conflicts, withoutConflicts };
}
