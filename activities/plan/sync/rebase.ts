import { TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { type Check, checkCommit } from '../../checks/index.ts';
import type { Job } from '../../context.ts';
import type { SyncRequest } from '../../contract.ts';
import { takeSlot } from '../../worktrees/capture.ts';
import type { BranchTips } from './branch-tips.ts';
import type { BranchRelation, Divergence } from './catch-up.ts';

export async function rebaseOntoTheirs(
  job: Job,
  tips: BranchTips,
  divergence: Divergence,
  request: SyncRequest,
): Promise<BranchRelation> {
  const { run } = job;
  const { shared, theirs } = divergence;
  const rebased = await rebase(job, divergence, request);
  if ('reason' in rebased) {
    run.failedRebase = { theirs, reason: rebased.reason };
    return { shared, apart: rebased.reason };
  }
  await tips.moveOurs(rebased.commit);
  run.lastDelivered.write(theirs);
  const message = `Put the run's work on top of your new commits on ${run.spec.startBranch}.`;
  run.journal.append(`rebased/${rebased.commit}`, { event: 'notice', message });
  return { shared: theirs, apart: null };
}

/** The combination is new code, so it is checked like any other before a branch points to it. */
async function rebase(
  job: Job,
  { shared, ours, theirs }: Divergence,
  { first, projectCheck }: SyncRequest,
): Promise<{ commit: string } | { reason: string }> {
  const { run, slot } = job;
  const { git } = slot.worktree;
  await takeSlot(job, { owner: 'rebase', base: ours, ref: null });
  slot.pristine = null;
  const plain = [
    '-c',
    'rebase.updateRefs=false',
    '-c',
    'rebase.autoSquash=false',
    '-c',
    'rerere.enabled=false',
  ];
  if (!(await git.attempt([...plain, 'rebase', '--onto', theirs, shared])).ok) {
    return { reason: 'it conflicts with your new commits' };
  }
  const commit = await git.run(['rev-parse', 'HEAD']);
  if (commit === theirs) return { commit };

  const { graph } = await run.planAt(ours);
  const trailers = await git.run([
    'log',
    `--format=%(trailers:key=${TASK_TRAILER},valueonly)`,
    `${theirs}..${commit}`,
  ]);
  const tasks = trailers.split('\n').flatMap((id) => graph.byId.get(id) ?? []);
  const checks: Check[] = [...new Set(tasks.flatMap((task) => task.verify ?? []))].map((command) => ({
    name: 'task',
    command,
  }));
  const binds = first || projectCheck === 'green' || tasks.some((task) => task.verify === null);
  if (run.spec.projectCheck !== null && binds && tasks.length > 0)
    checks.push({ name: 'project', command: run.spec.projectCheck });
  const verdict = await checkCommit(job, commit, checks);
  return verdict.passed
    ? { commit }
    : { reason: `together with your new commits, ${verdict.refusal.reason}` };
}
