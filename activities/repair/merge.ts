import type { OpenMerge, RemoteCommit, Repair } from '../../domain/pipeline/repair.ts';
import { createCommit } from '../../workspace/git/commits/create.ts';
import { readConfig } from '../../workspace/git/config.ts';
import { fetchCommit } from '../../workspace/git/fetch.ts';
import { mergeCommits } from '../../workspace/git/merge.ts';
import { isAncestor } from '../../workspace/git/refs.ts';
import type { RepairPlan } from '../../workspace/plan/repair-plan.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import { onCommit } from '../checks/index.ts';
import { compareProjectChecks } from '../checks/project-checks.ts';
import { SetupFailed } from '../checks/run-once.ts';
import type { Job, RunContext } from '../context.ts';
import type { RequestOf, ResultOf } from '../contract.ts';
import { readBranch } from '../pipeline/branch.ts';
import { BranchTips } from '../plan/sync/branch-tips.ts';
import { comparableWith } from './branch-fault.ts';

type Problem = Pick<OpenMerge, 'problem' | 'detail'>;

const CONFLICTS_SHOWN = 100;

export function repairOf({ repair }: RunContext): RepairPlan {
  if (!repair) throw new Error('This run is not a round of work on a pull request.');
  return repair;
}

function subjectOf({ head }: Repair, { remote, branch }: RemoteCommit): string {
  const isOwn = remote === head.remote && branch === head.branch;
  return `Merge branch '${branch}' ${isOwn ? 'of the pull request' : `into ${head.branch}`}`;
}

/** The output of the first check that is worse on the merge than on `ours`. Null if there is none. */
function regressionOn(given: Job, ours: string, commit: string): Promise<string | null> {
  return onCommit(given, commit, async (job, target) => {
    try {
      const base = await comparableWith(job, ours, target.location);
      const compared = await compareProjectChecks(job, { ...target, base });
      const { now } = compared.find(({ difference }) => difference?.regressed) ?? {};
      return now ? `$ ${now.command}\n${now.excerpt}` : null;
    } catch (error) {
      if (!(error instanceof SetupFailed)) throw error;
      return `$ ${error.failed.command}\n${error.failed.excerpt}`;
    }
  });
}

/** Moves the run's branch to a merge commit, unless there is a problem. */
async function tryMerge(job: Job, ours: string, theirs: RemoteCommit): Promise<Problem | null> {
  const { run } = job;
  const { git } = run;
  if (!(await fetchCommit(git, theirs)))
    return {
      problem: 'impossible',
      detail: `${theirs.branch} no longer has the commit ${theirs.commit.slice(0, 7)}`,
    };
  if (await isAncestor(git, theirs.commit, ours)) return null;
  if (!(await git.ask(['merge-base', ours, theirs.commit])))
    return { problem: 'impossible', detail: 'git finds no commit that both branches have' };
  const { tree, conflicts, clean } = await mergeCommits(git, [ours, theirs.commit]);
  if (!clean) return { problem: 'conflict', detail: conflicts.slice(0, CONFLICTS_SHOWN).join('\n') };

  const subject = subjectOf(repairOf(run).round, theirs);
  const draft = { tree, parent: ours, merged: theirs.commit, message: `${subject}\n` };
  const commit = await createCommit(git, await readConfig(git), draft);
  const output = await regressionOn(job, ours, commit);
  if (output !== null) return { problem: 'checks', detail: mask(output) };
  const tips = await BranchTips.read(run);
  if (tips.ours !== ours) throw new Error(`The branch ${run.spec.branch} moved during a merge.`);
  await tips.moveOurs(commit);
  run.journal.append(`merged/${theirs.commit}`, {
    event: 'notice',
    message: `Committed ${commit.slice(0, 7)}: ${subject}.`,
  });
  return null;
}

/** Makes a merge without an agent if it is clean and breaks no check. Otherwise it becomes a task. Safe to repeat. */
export async function mergeIntoRound(
  job: Job,
  { pushed }: RequestOf<'mergeIntoRound'>,
): Promise<ResultOf<'mergeIntoRound'>> {
  const plan = repairOf(job.run);
  const { head, merge } = plan.round;
  const { head: ours } = await readBranch(job.run);
  const theirs = pushed ? { ...head, commit: pushed } : merge;
  if (theirs && !plan.merges.some(({ commit }) => commit === theirs.commit)) {
    const problem = await tryMerge(job, ours, theirs);
    if (problem) plan.addMerge({ ...theirs, ...problem });
  }
  return { hasTasks: plan.tasks.length > 0 };
}
