import { join } from 'node:path';
import { isWithinAny } from '../../../domain/paths.ts';
import { TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { trailerFormat } from '../../../workspace/git/commits/landings.ts';
import type { Git } from '../../../workspace/git/git.ts';
import { readDocument } from '../../../workspace/plan/files/documents.ts';
import { changedFiles } from '../../../workspace/plan/files/folder.ts';
import { sameDocuments } from '../../../workspace/plan/files/store.ts';
import type { Job } from '../../context.ts';
import { takeSlot } from '../../worktrees/capture/index.ts';
import { replayPlan } from './replay-plan.ts';

/** A commit on the run's branch that the user's branch does not have yet. */
export interface UndeliveredCommit {
  commit: string;
  parent: string;
  /** The tasks that it landed. Empty for a commit that only edits the plan. */
  taskIds: string[];
}

/** The commits after `shared` up to `tip`, oldest first. Merge commits are left out, as `git rebase` does. */
export async function listUndelivered(git: Git, shared: string, tip: string): Promise<UndeliveredCommit[]> {
  const format = `--format=%H%x02%P%x02${trailerFormat(TASK_TRAILER)}`;
  const options = ['-z', '--reverse', '--topo-order', '--no-merges', '--no-show-signature'];
  return (await git.list(['log', ...options, format, `${shared}..${tip}`, '--'])).map((entry) => {
    const [commit = '', parent = '', ids = ''] = entry.split('\x02');
    return { commit, parent, taskIds: ids.split('\x01').filter(Boolean) };
  });
}

/** Cherry-picks the commits onto `onto` in the job's slot. Returns the new tip, or null on a conflict. */
export async function replayCommits(
  job: Job,
  commits: readonly UndeliveredCommit[],
  onto: string,
): Promise<string | null> {
  await takeSlot(job, { owner: 'rebase', base: onto, ref: null });
  const { git } = job.slot.worktree;
  job.slot.pristine = null;
  let tip = onto;
  for (const original of commits) {
    const { commit, parent } = original;
    const picked = await git.attempt(['-c', 'rerere.enabled=false', 'cherry-pick', '--no-commit', commit]);
    const listConflicts = (): Promise<string[]> => git.list(['diff', '--name-only', '-z', '--diff-filter=U']);
    const conflicts = picked.ok ? [] : await listConflicts();
    if (!picked.ok && conflicts.length === 0)
      throw new Error(`git cherry-pick failed in ${git.cwd}: ${picked.stderr}`);
    await stageReplayedPlan(job, original, tip, conflicts);
    if (!picked.ok && (await listConflicts()).length > 0) return null;

    // Like `git rebase`, skip a commit whose changes the branch already has, but keep one that was always empty.
    const isEmpty = async (...range: string[]): Promise<boolean> =>
      (await git.attempt(['diff', '--quiet', ...range, '--'])).ok;
    if ((await isEmpty('--cached', tip)) && !(await isEmpty(parent, commit))) continue;
    await git.run(['commit', '--quiet', '--allow-empty', '--cleanup=verbatim', `--reuse-message=${commit}`]);
    tip = await git.run(['rev-parse', 'HEAD']);
  }
  return tip;
}

/** Replaces git's merge of the plan and the progress log with ralph's, where both sides changed them. */
async function stageReplayedPlan(
  { run: { plans }, slot: { worktree } }: Job,
  original: UndeliveredCommit,
  tip: string,
  conflicts: readonly string[],
): Promise<void> {
  const [parent, commit, onto] = await Promise.all(
    [original.parent, original.commit, tip].map(async (revision) => {
      const documents = await plans.at(revision);
      return documents && plans.parse(documents);
    }),
  );
  if (!parent || !commit || !onto) return;
  if ([commit, onto].some(({ documents }) => sameDocuments(documents, parent.documents))) return;
  const { path, tracked } = plans.files.plan;
  const picked = tracked ? readDocument(join(worktree.dir, path)) : onto.documents.plan;
  const mergedByGit = conflicts.some((conflict) => isWithinAny([path], conflict)) ? null : picked;
  const documents = await replayPlan({ parent, commit, onto }, original.taskIds, mergedByGit, (texts) =>
    plans.parse(texts),
  );
  if (!documents) return;
  // Every file is staged, which resolves its conflict. A plan's folder may also have files to delete.
  const changed = tracked ? changedFiles(path, documents.plan, picked) : [];
  await worktree.staging.stageFiles(
    new Map([...changed, ...plans.texts({ ...documents, objective: null }, true)]),
  );
}
