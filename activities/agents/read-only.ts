import type { Desk, Job, RunContext } from '../context.ts';
import { undoAgentsBranchMoves } from '../worktrees/branch-moves.ts';
import type { Assignment, Sitting } from './agent-run.ts';
import { runRole } from './run.ts';

/**
 * Runs a read-only agent in a worktree that is made for it and then deleted, so that whatever it writes all
 * the same reaches neither the work nor a later agent. `fill` puts the files in, and returns their tree.
 */
export async function consult(
  job: Job,
  assignment: Assignment,
  fill: (desk: Desk) => Promise<string>,
): Promise<Sitting> {
  const { run, signal } = job;
  const slot = run.reader(assignment.order.slot);
  const { owner } = assignment.place;
  if (slot.state.claim?.owner !== owner || !slot.claim.start) {
    await dismiss({ run, slot });
    await slot.take({ owner, base: assignment.order.base, ref: null });
    const start = await fill({ run, slot });
    slot.worktree.saveIndex();
    slot.note({ start });
  }
  const sitting = await runRole({ run, slot, signal }, assignment);
  await clearAway({ run, slot });
  return sitting;
}

async function clearAway(desk: Desk): Promise<void> {
  if (!desk.slot.state.claim) return;
  await undoAgentsBranchMoves(desk);
  await desk.slot.worktree.remove();
}

async function dismiss(desk: Desk): Promise<void> {
  await desk.slot.stopProcesses();
  await clearAway(desk);
}

export function dismissReader(run: RunContext, lane: number): Promise<void> {
  return dismiss({ run, slot: run.reader(lane) });
}

/** Ends the read-only agents that are still at work. */
export async function dismissReaders(run: RunContext): Promise<void> {
  for (const slot of run.readers()) await dismiss({ run, slot });
}
