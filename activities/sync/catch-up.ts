import { isAncestor } from '../../workspace/git/refs.ts';
import { type Check, checkCommit } from '../checks.ts';
import type { Job } from '../context.ts';
import type { SyncRequest } from '../contract.ts';
import { TASK_TRAILER } from '../land.ts';
import { takeSlot } from '../work.ts';
import type { Tips } from './tips.ts';

export interface Standing {
  /** The newest commit that both branches have. */
  shared: string | null;
  /** Why the run's work cannot be put on top of the user's commits. */
  apart: string | null;
}

/** Puts the run's branch on top of whatever the user has committed. */
export async function catchUp(job: Job, tips: Tips, request: SyncRequest): Promise<Standing> {
  const { run } = job;
  const { git, spec } = run;
  const { ours, theirs } = tips;
  const together = async (commit: string): Promise<Standing> => {
    await tips.moveOurs(commit);
    return { shared: theirs, apart: null };
  };
  if (theirs === null) return { shared: null, apart: null };
  if (ours === null || ours === theirs) return together(theirs);
  if (!spec.deliver) return { shared: await git.ask(['merge-base', theirs, ours]), apart: null };

  // The reflog knows which of the run's commits the user's branch once had. If the user has since amended
  // or dropped those, they are not brought back.
  const shared =
    (await git.ask(['merge-base', '--fork-point', `refs/heads/${spec.startBranch}`, ours])) ??
    (await git.ask(['merge-base', theirs, ours]));
  if (shared === theirs) return { shared, apart: null };
  if (tips.oursInUse) return { shared, apart: `${spec.branch} is checked out` };
  if (shared === ours || (await isAncestor(git, ours, theirs))) return together(theirs);
  if (shared === null) return { shared, apart: 'the two branches have no commit in common' };

  if (run.failedRebase?.theirs !== theirs) {
    const rebased = await rebase(job, { shared, ours, theirs }, request);
    if ('commit' in rebased) {
      const message = `Put the run's work on top of your new commits on ${spec.startBranch}.`;
      run.journal.tell(`rebased/${rebased.commit}`, { event: 'notice', message });
      return together(rebased.commit);
    }
    run.failedRebase = { theirs, reason: rebased.reason };
  }
  return { shared, apart: run.failedRebase.reason };
}

/** The combination is new code, so it is checked like any other before a branch points to it. */
async function rebase(
  job: Job,
  { shared, ours, theirs }: { shared: string; ours: string; theirs: string },
  { first, projectCheck }: SyncRequest,
): Promise<{ commit: string } | { reason: string }> {
  const { run } = job;
  const { git } = run.slot.worktree;
  await takeSlot(run, { owner: 'rebase', base: ours, ref: null });
  run.slot.note({ pristine: null });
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
  return verdict.passed ? { commit } : { reason: `together with your new commits, ${verdict.reason}` };
}
