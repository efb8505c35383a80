import type { Job, RunContext, SlotContext } from '../context.ts';

import type { AgentAssignment, AgentRunResult } from './agent-run.ts';
import { runRole } from './run.ts';

/**
 * Runs a read-only agent in a temporary worktree, so that anything it does write reaches neither the task's
 * work nor a later agent. `fill` puts the files in the worktree and returns their tree.
 */
export async function runReadOnlyAgent(
  job: Job,
  assignment: AgentAssignment,
  fill: (context: SlotContext) => Promise<string>,
): Promise<AgentRunResult> {
  const { run, signal } = job;
  const slot = run.readOnlySlot(assignment.input.slot);
  const { owner } = assignment.location;
  if (slot.state.claim?.owner !== owner || !slot.claim.start) {
    await stopAgent({ run, slot });
    await slot.take({ owner, base: assignment.input.base, ref: null });
    const start = await fill({ run, slot });
    slot.worktree.staging.saveIndex();
    slot.update({ start });
  }
  const agentRun = await runRole({ run, slot, signal }, assignment);
  await removeWorktree({ run, slot });
  return agentRun;
}

async function removeWorktree({ slot }: SlotContext): Promise<void> {
  if (slot.state.claim) await slot.removeWorktree();
}

async function stopAgent(context: SlotContext): Promise<void> {
  await context.slot.stopProcesses();
  await removeWorktree(context);
}

export function stopReadOnlyAgent(run: RunContext, slotNumber: number): Promise<void> {
  return stopAgent({ run, slot: run.readOnlySlot(slotNumber) });
}

/** Stops every read-only agent that is still running. */
export async function stopReadOnlyAgents(run: RunContext): Promise<void> {
  for (const slot of run.readOnlySlots()) await stopAgent({ run, slot });
}
