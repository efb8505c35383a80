import { isAncestor } from '../../../workspace/git/refs.ts';
import type { RunContext } from '../../context.ts';
import type { BranchTips } from './branch-tips.ts';

export interface BranchRelation {
  /** The newest commit that both branches have. */
  shared: string | null;
  /** Why the run's commits cannot be rebased onto the user's branch; null if nothing prevents it. */
  rebaseObstacle: string | null;
}

/** Both branches have commits of their own since `shared`. */
export interface Divergence {
  shared: string;
  ours: string;
  theirs: string;
}

/**
 * Moves the run's branch to the user's tip if it has no undelivered commits. Returns `diverged` if a rebase
 * is needed.
 */
export async function catchUp(
  run: RunContext,
  tips: BranchTips,
): Promise<BranchRelation | { diverged: Divergence }> {
  const { git, spec } = run;
  const { ours, theirs } = tips;
  const moveToTheirs = async (commit: string): Promise<BranchRelation> => {
    await tips.moveOurs(commit);
    run.lastDelivered.write(commit);
    return { shared: theirs, rebaseObstacle: null };
  };
  const { justLanded } = run;
  run.justLanded = undefined;
  if (theirs === null) return { shared: null, rebaseObstacle: null };
  if (ours === null || ours === theirs) return moveToTheirs(theirs);
  if (ours === justLanded?.commit && theirs === justLanded.base)
    return { shared: theirs, rebaseObstacle: null };
  if (!spec.deliver) return { shared: await git.ask(['merge-base', theirs, ours]), rebaseObstacle: null };

  // `shared` is the last commit that the user's branch ever had from the run's branch, even if the user has
  // since dropped or amended it. Only later commits are rebased, so a dropped commit does not come back.
  const delivered = run.lastDelivered.read();
  if (delivered === ours && !tips.oursCheckedOut) return moveToTheirs(theirs);
  const forkPoint =
    (await git.ask(['merge-base', '--fork-point', `refs/heads/${spec.startBranch}`, ours])) ??
    (await git.ask(['merge-base', theirs, ours]));
  const deliveredIsLater =
    delivered &&
    (await isAncestor(git, delivered, ours)) &&
    (!forkPoint || (await isAncestor(git, forkPoint, delivered)));
  const shared = deliveredIsLater ? delivered : forkPoint;
  if (shared === theirs) return { shared, rebaseObstacle: null };
  if (tips.oursCheckedOut) return { shared, rebaseObstacle: `${spec.branch} is checked out` };
  if (shared === ours || (await isAncestor(git, ours, theirs))) return moveToTheirs(theirs);
  if (shared === null) return { shared, rebaseObstacle: 'the two branches have no commit in common' };

  if (run.failedRebase?.theirs === theirs) return { shared, rebaseObstacle: run.failedRebase.reason };
  return { diverged: { shared, ours, theirs } };
}
