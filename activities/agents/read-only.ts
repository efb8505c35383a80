import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Job, RunContext, SlotContext } from '../context.ts';
import type { AgentAssignment, AgentRunResult } from './agent-run.ts';
import { runRole } from './run.ts';

/** Puts files into a new worktree that is at the assignment's base, and returns their tree. */
type Fill = (context: SlotContext) => Promise<string>;

/**
 * Runs a read-only agent in a separate worktree, so that anything it does write reaches neither the task's work
 * nor a later agent. If `files` is a tree, the worktree is kept and reset for the next agent, which in a large
 * repository is much faster than a new checkout. A worktree that a function fills may hold more than a tree,
 * such as copies of the user's ignored files, so it is deleted afterwards.
 */
export async function runReadOnlyAgent(
  job: Job,
  assignment: AgentAssignment,
  files: string | Fill,
): Promise<AgentRunResult> {
  const { run, signal } = job;
  const slot = run.readOnlySlot(assignment.input.slot);
  const { owner } = assignment.location;
  if (slot.state.claim?.owner !== owner || !slot.claim.start)
    await prepareReadOnlySlot({ run, slot }, { owner, base: assignment.input.base }, files);
  const agentRun = await runRole({ run, slot, signal }, assignment);
  await removeUnlessKept({ run, slot });
  return agentRun;
}

/** Hands the slot to a new owner. The last owner's changes to the worktree are discarded. */
export async function prepareReadOnlySlot(
  context: SlotContext,
  claim: { owner: string; base: string },
  files: string | Fill,
): Promise<void> {
  const { slot } = context;
  const tree = typeof files === 'string' ? files : undefined;
  await slot.stopProcesses();
  const reused = tree !== undefined && (await cleanForReuse(context, tree));
  // Until the worktree is ready, a crash must leave it to be deleted.
  slot.save({ keptTree: undefined });
  if (!reused) await removeUnlessKept(context);
  await slot.take({ ...claim, ref: null }, tree);
  const start = typeof files === 'string' ? files : await files(context);
  slot.worktree.staging.saveIndex();
  slot.save({ keptTree: tree });
  slot.update({ start });
}

/**
 * Deletes the untracked and ignored files of a kept worktree. Returns false if resetting the worktree to `tree`
 * might not give the same files as a new checkout.
 */
async function cleanForReuse({ run, slot }: SlotContext, tree: string): Promise<boolean> {
  const { worktree, state } = slot;
  // Git neither cleans nor resets what an agent has put in a submodule's folder.
  if (!state.keptTree || !worktree.linked || existsSync(join(worktree.dir, '.gitmodules'))) return false;
  // When attributes such as `eol` change, git does not write the unchanged files again.
  const attributes = ['--', ':(top,glob)**/.gitattributes'];
  const [sameAttributes, isClean] = await Promise.all([
    run.git.attempt(['diff-tree', '-r', '--quiet', state.keptTree, tree, ...attributes]),
    worktree.deleteUntracked(),
  ]);
  return sameAttributes.ok && isClean;
}

async function removeUnlessKept({ slot }: SlotContext): Promise<void> {
  if (slot.state.claim && !slot.state.keptTree) await slot.removeWorktree();
}

async function stopAgent(context: SlotContext): Promise<void> {
  await context.slot.stopProcesses();
  await removeUnlessKept(context);
}

export function stopReadOnlyAgent(run: RunContext, slotNumber: number): Promise<void> {
  return stopAgent({ run, slot: run.readOnlySlot(slotNumber) });
}

/** Stops every read-only agent that is still running. */
export async function stopReadOnlyAgents(run: RunContext): Promise<void> {
  for (const slot of run.readOnlySlots()) await stopAgent({ run, slot });
}
