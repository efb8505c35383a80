import { moveBranch, readBranches } from '../../workspace/git/refs.ts';
import type { RunContext, SlotContext } from '../context.ts';

/**
 * Removes an agent's own commits from the run's branch and the user's branch, where they would look like
 * verified work. Their changes are still in the worktree, and are verified with the rest of the agent's work.
 */
export async function undoAgentsBranchMoves({
  run: { git, spec, journal },
  slot,
}: SlotContext): Promise<void> {
  const made = slot.worktree.commitsMadeHere();
  if (made.size === 0) return;
  for (const [name, { commit }] of await readBranches(git, [spec.branch, spec.startBranch ?? spec.branch])) {
    if (!made.has(commit)) continue;
    const earlier = await git.run(['rev-list', '--walk-reflogs', `refs/heads/${name}`]);
    await moveBranch(
      git,
      name,
      commit,
      earlier.split('\n').find((one) => one && !made.has(one)) ?? slot.claim.base,
    );
    const message = `The agent put its own commit ${commit.slice(0, 7)} on ${name}; the branch was moved back.`;
    journal.append(`moved-back/${name}/${commit}`, { event: 'warning', type: 'branch', message });
  }
}

/** Runs `undoAgentsBranchMoves` for every running agent. Call this before landing or delivering work. */
export async function undoAllBranchMoves(run: RunContext): Promise<void> {
  for (const slot of run.workSlots()) {
    const { ref, start, captured } = slot.state.claim ?? {};
    if (ref && start && !captured) await undoAgentsBranchMoves({ run, slot });
  }
}
