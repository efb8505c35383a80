import { reviewersFor } from '../../domain/pipeline/findings.ts';
import { isSideJob } from '../../domain/pipeline/pipeline.ts';
import type { PipelineJob } from '../../domain/run/spec.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { bookkeepingMessage } from '../../workspace/git/commits/convention.ts';
import { commitFiles } from '../../workspace/git/commits/files.ts';
import { moveBranch, resolveCommit } from '../../workspace/git/refs.ts';
import { chooseRemote } from '../../workspace/git/remotes.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import type { Job, RunContext } from '../context.ts';
import type { Activities, BranchRange } from '../contract.ts';

export function jobOf({ spec }: RunContext): PipelineJob {
  if (!spec.options.job) throw new Error('This run is not a pipeline.');
  return spec.options.job;
}

export function prdOf(plan: Plan | undefined): string {
  return [plan?.documents.objective, plan?.context].filter(Boolean).join('\n\n').trim();
}

export async function readBranch(run: RunContext): Promise<BranchRange> {
  const { git, spec } = run;
  const job = jobOf(run);
  const ownsBranch = !isSideJob(job.kind);
  const name = job.head ?? (ownsBranch ? spec.branch : null);
  const tip = name && (await resolveCommit(git, `refs/heads/${name}`));
  // A read-only agent's worktree needs a commit, even in a repository that has none yet.
  const head =
    tip ||
    spec.startCommit ||
    ((await resolveCommit(git, 'HEAD')) ??
      (await commitFiles(git, null, new Map(), await bookkeepingMessage(git, spec.commitTemplate, 'Start'))));
  if (!tip && ownsBranch) await moveBranch(git, spec.branch, null, head);
  const against = job.base ?? (job.kind === 'pipeline' ? spec.startBranch : null);
  // Compare with the remote's branch, because a pull request also includes commits that the user has not
  // pushed.
  const remote = against && (await chooseRemote(git, spec.pipeline.remote, against));
  const pushed = remote && (await resolveCommit(git, `refs/remotes/${remote}/${against}`));
  const fork = against && (await git.ask(['merge-base', pushed || against, head]));
  return { head, base: fork || (await git.run(['hash-object', '-w', '-t', 'tree', '/dev/null'])) };
}

export async function inspectBranch({ run }: Job): ReturnType<Activities['inspectBranch']> {
  const branch = await readBranch(run);
  const [plan, changes] = await Promise.all([
    run.planIfAny(branch.head),
    changesBetween(run.git, branch.base, branch.head),
  ]);
  return {
    ...branch,
    empty: changes.length === 0,
    planned: !!plan,
    hasPrd: !!plan?.documents.objective?.trim(),
    reviewers: reviewersFor(changes.map(({ path }) => path)),
  };
}
