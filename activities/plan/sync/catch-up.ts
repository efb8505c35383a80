import { isAncestor } from '../../../workspace/git/refs.ts';
import type { RunContext } from '../../context.ts';
import type { BranchTips } from './branch-tips.ts';

export interface BranchRelation {
  /** The newest commit that both branches have. */
  shared: string | null;
  /** Why the run's work cannot be put on top of the user's commits. */
  apart: string | null;
}

/** Both branches have commits of their own since `shared`. */
export interface Divergence {
  shared: string;
  ours: string;
  theirs: string;
}

/** Moves the run's branch up to whatever the user has committed, where that takes no rebase. */
export async function catchUp(
  run: RunContext,
  tips: BranchTips,
): Promise<BranchRelation | { diverged: Divergence }> {
  const { git, spec } = run;
  const { ours, theirs } = tips;
  const together = async (commit: string): Promise<BranchRelation> => {
    await tips.moveOurs(commit);
    run.lastDelivered.write(commit);
    return { shared: theirs, apart: null };
  };
  const { justLanded } = run;
  run.justLanded = undefined;
  if (theirs === null) return { shared: null, apart: null };
  if (ours === null || ours === theirs) return together(theirs);
  if (ours === justLanded?.commit && theirs === justLanded.base) return { shared: theirs, apart: null };
  if (!spec.deliver) return { shared: await git.ask(['merge-base', theirs, ours]), apart: null };

  // If the user has since amended or dropped commits that their branch once had, those are not brought back.
  const noted = run.lastDelivered.read();
  if (noted === ours && !tips.oursInUse) return together(theirs);
  const forked =
    (await git.ask(['merge-base', '--fork-point', `refs/heads/${spec.startBranch}`, ours])) ??
    (await git.ask(['merge-base', theirs, ours]));
  const notedIsLater =
    noted && (await isAncestor(git, noted, ours)) && (!forked || (await isAncestor(git, forked, noted)));
  const shared = notedIsLater ? noted : forked;
  if (shared === theirs) return { shared, apart: null };
  if (tips.oursInUse) return { shared, apart: `${spec.branch} is checked out` };
  if (shared === ours || (await isAncestor(git, ours, theirs))) return together(theirs);
  if (shared === null) return { shared, apart: 'the two branches have no commit in common' };

  if (run.failedRebase?.theirs === theirs) return { shared, apart: run.failedRebase.reason };
  return { diverged: { shared, ours, theirs } };
}
