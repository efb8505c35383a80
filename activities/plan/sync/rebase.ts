import type { StatusChange } from '../../../domain/plan/task.ts';
import { listed } from '../../../domain/text.ts';
import { updateOwnRef } from '../../../workspace/git/locks.ts';
import { isAncestor } from '../../../workspace/git/refs.ts';
import { type Check, checkCommit, checkForRegression } from '../../checks/index.ts';
import type { Job, RunContext } from '../../context.ts';

import type { BranchTips } from './branch-tips.ts';
import type { BranchRelation, Divergence } from './catch-up.ts';
import { listUndelivered, replayCommits, type UndeliveredCommit } from './replay.ts';

/** Rebases the run's undelivered commits onto the user's branch, and moves the run's branch to the result. */
export async function rebaseOntoTheirs(
  job: Job,
  tips: BranchTips,
  divergence: Divergence,
): Promise<BranchRelation> {
  const { run } = job;
  const { shared, ours, theirs } = divergence;
  const commits = await listUndelivered(run.git, shared, ours);
  const onlyAdded = await isAncestor(run.git, shared, theirs);
  const rebased = onlyAdded
    ? await replayAndCheck(job, commits, theirs)
    : await rebaseOntoRewritten(job, commits, divergence);
  if ('reason' in rebased) {
    run.failedRebase = { theirs, reason: rebased.reason };
    return { shared, rebaseObstacle: rebased.reason };
  }
  await tips.moveOurs(rebased.commit);
  run.lastDelivered.write(theirs);
  const message = onlyAdded
    ? `Rebased the run's work onto your new commits on ${run.spec.startBranch}.`
    : `Rebased the run's work onto ${run.spec.startBranch}, without the commits that you dropped or amended.`;
  run.journal.append(`rebased/${rebased.commit}`, { event: 'notice', message });
  return { shared: theirs, rebaseObstacle: null };
}

/**
 * Rebases after the user has dropped or amended delivered commits. The run cannot stay on its own branch, as it
 * does after other conflicts, because merging that branch would restore those commits. So a commit that
 * conflicts or fails its checks is left out, and its tasks are done again.
 */
async function rebaseOntoRewritten(
  job: Job,
  commits: readonly UndeliveredCommit[],
  { theirs }: Divergence,
): Promise<{ commit: string }> {
  let tip = theirs;
  for (const original of commits) {
    const replayed = await replayAndCheck(job, [original], tip);
    if ('commit' in replayed) tip = replayed.commit;
    else await leaveOut(job.run, original, replayed.reason);
  }
  return { commit: tip };
}

/** Keeps a commit that cannot be rebased under a ref, reopens its tasks and warns the user. */
async function leaveOut(
  run: RunContext,
  { commit, taskIds }: UndeliveredCommit,
  reason: string,
): Promise<void> {
  const { git, spec, plans, journal } = run;
  const ref = `refs/ralph/work/${spec.runId}/not-rebased-${commit.slice(0, 12)}`;
  await updateOwnRef(git, ref, commit);
  // Statuses that git tracks are left out with the commit. Those in files that git ignores must be reset here.
  const documents = await plans.at(commit);
  if (documents && taskIds.length > 0) {
    const plan = await plans.parse(documents);
    const reopened = new Set(taskIds);
    for (const id of reopened) reopened.add(plan.graph.byId.get(id)?.parentId ?? id);
    const marks = [...reopened]
      .filter((id) => plan.graph.byId.get(id)?.status === 'done')
      .map((taskId): StatusChange => ({ taskId, status: 'todo' }));
    plans.saveUntracked(plan.mark(marks), ['ours']);
  }
  const what = taskIds.length > 0 ? `The work on ${listed(taskIds)}` : `The commit ${commit.slice(0, 7)}`;
  const message = `You dropped or amended commits on ${spec.startBranch}. ${what} was left out of the rebase, because ${reason}. It is kept under ${ref}.`;
  journal.append(`not-rebased/${commit}`, { event: 'warning', type: 'branch', message });
}

/** The rebased commits are a new combination of code, so they are checked before any branch points to them. */
async function replayAndCheck(
  job: Job,
  commits: readonly UndeliveredCommit[],
  onto: string,
): Promise<{ commit: string } | { reason: string }> {
  const { run } = job;
  const commit = await replayCommits(job, commits, onto);
  if (commit === null) return { reason: 'it conflicts with your new commits' };
  const last = commits.at(-1);
  if (commit === onto || !last || commits.every(({ taskIds }) => taskIds.length === 0)) return { commit };

  const { graph } = await run.planAt(last.commit);
  const tasks = commits.flatMap(({ taskIds }) => taskIds).flatMap((id) => graph.byId.get(id) ?? []);
  const checks = tasks.flatMap(({ id, verify }): Check[] =>
    verify ? [{ name: 'task', command: verify, taskId: id }] : [],
  );
  const own = await checkCommit(job, commit, checks);
  // The user's commits may have made a project check fail, and no task is blamed for that.
  const verdict = own.passed ? await checkForRegression(job, onto, commit) : own;
  return verdict.passed
    ? { commit }
    : { reason: `together with your new commits, ${verdict.failure.detail}` };
}
