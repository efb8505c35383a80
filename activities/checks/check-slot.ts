import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { looseCommit } from '../../workspace/git/merge.ts';
import type { Job } from '../context.ts';
import { takeSlot } from '../worktrees/capture/index.ts';
import { copyIncluded, deleteBuildProducts } from '../worktrees/ignored-files.ts';
import { ensureSetup } from '../worktrees/setup.ts';
import type { Slot } from '../worktrees/slot.ts';
import type { ArtifactLocation, CommandFailure } from './project-command.ts';
import type { Revision } from './revision.ts';

/** The same job in the worktree that only checks use. */
export function inCheckSlot(job: Job): Job {
  return { ...job, slot: job.run.checkSlot(job.slot.number) };
}

/** Holds the result of each check that the slot's owner has run, so that a retried activity does not run it again. */
export const finishedRunsFolder = (slot: Slot): string => join(slot.folder, '.runs');

/** Gives the check slot a new owner, unless it has this one already. */
export async function takeCheckSlot(job: Job, owner: string, base: string, tree = base): Promise<void> {
  const { slot } = job;
  if (slot.state.claim?.owner === owner && slot.claim.start) return;
  rmSync(finishedRunsFolder(slot), { recursive: true, force: true });
  await takeSlot(job, { owner, base, ref: null }, { tree });
  slot.update({ start: tree });
}

/** Makes the next check run again, in a worktree that is set up from nothing. */
export async function discardCheckWorktree({ run, slot }: Job): Promise<void> {
  await slot.stopProcesses();
  await run.sharedInstalls.clear();
  await slot.worktree.remove();
  rmSync(finishedRunsFolder(slot), { recursive: true, force: true });
}

/**
 * Makes the worktree like a fresh clone of a revision after its set-up. Only installed dependencies, the
 * `.worktreeinclude` files and compilers' caches are kept from earlier checks.
 */
export async function checkOutClean(
  job: Job,
  location: ArtifactLocation,
  { treeish, parent, codeId }: Revision,
): Promise<CommandFailure | null> {
  const { run, slot } = job;
  await slot.stopProcesses();
  // An emptied worktree has lost its dependencies and its `.worktreeinclude` files too, so it is created again.
  if (!slot.worktree.linked) await slot.worktree.remove();
  // The files are committed, because a check may require `git status` to be empty, as it is in a clone.
  const head = parent ? await looseCommit(run.git, treeish, parent, 'The work being checked') : treeish;

  await slot.restore(treeish, head);
  if (!slot.state.hasCopies) await copyIncluded(job);

  // Set-up has built files from other source code, as npm's `prepare` script does, so it must run again.
  if (slot.state.codeId !== codeId && slot.state.built.length > 0) slot.save({ built: [], setups: {} });
  await deleteBuildProducts(slot);
  slot.save({ codeId });
  rmSync(slot.scratch, { recursive: true, force: true });
  mkdirSync(slot.scratch);
  return ensureSetup(job, location, treeish, head);
}
