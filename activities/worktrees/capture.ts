import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../domain/errors.ts';
import { listed, oneLine } from '../../domain/text.ts';
import type { Change } from '../../workspace/git/changes.ts';
import { updateOwnRef } from '../../workspace/git/locks.ts';
import { looseCommit } from '../../workspace/git/merge.ts';
import type { SlotContext } from '../context.ts';
import { undoAgentsBranchMoves } from './branch-moves.ts';
import { deleteBuildProducts } from './ignored-files.ts';
import { refreshTools } from './installed.ts';
import type { Claim } from './slot.ts';

export type Capture = { kind: 'fit'; tree: string; changes: Change[] } | { kind: 'unfit'; reason: string };

/** Captures the files that the agent left, with its own commits folded in and its edits to the plan dropped. */
export async function captureWork(context: SlotContext): Promise<Capture> {
  const { slot, run } = context;
  const { worktree, claim } = slot;
  await undoAgentsBranchMoves(context);
  if (!worktree.exists) return { kind: 'unfit', reason: 'the worktree was deleted' };
  const { linked } = worktree;
  let changes: Change[];
  try {
    changes = await worktree.stageAll(claim.base, run.plans.trackedPaths);
  } catch (error) {
    if (!/does not have a commit|invalid path|Permission denied/.test(messageOf(error))) throw error;
    return {
      kind: 'unfit',
      reason: `git cannot add the files: ${oneLine(messageOf(error).replace(/^.*?: /, ''))}`,
    };
  }
  if (!linked && changes.some(({ kind }) => kind === 'deleted')) {
    await worktree.remove();
    return { kind: 'unfit', reason: 'the worktree was deleted' };
  }
  const tree = await worktree.git.run(['write-tree']);
  worktree.noteIndex(tree);
  slot.update({ captured: tree });
  slot.pristine = tree;

  // The checks would see the files of another repository, but a commit would not hold them.
  const hasSubmodules = existsSync(join(worktree.dir, '.gitmodules'));
  const unheld = hasSubmodules
    ? await worktree.git.list(['diff', '--name-only', '-z', '--ignore-submodules=none'])
    : changes.filter((change) => change.repository).map((change) => change.path);
  if (unheld.length > 0) {
    return {
      kind: 'unfit',
      reason: `${oneLine(listed(unheld))} is a git repository of its own, whose files cannot land`,
    };
  }
  return { kind: 'fit', tree, changes };
}

/** Stops the slot's processes and puts its owner's unlanded work under the owner's ref. */
export async function saveUnlandedWork(context: SlotContext): Promise<void> {
  const { slot, run } = context;
  await slot.stopProcesses();
  const { ref, start, captured, base } = slot.state.claim ?? {};
  if (!ref || !start || !base) return;
  // The repository at this path may have been replaced, and the work's base with it.
  if ((await run.git.attempt(['cat-file', '-e', base])).ok) {
    if (!captured) await captureWork(context);
    const tree = slot.claim.captured ?? start;
    const message = `Unlanded work: ${ref.split('/').at(-1)}`;
    await updateOwnRef(run.git, ref, await looseCommit(run.git, tree, base, message));
  }
  slot.update({ ref: null });
}

/** Gives the slot a new owner. Work that a crash or a terminated run left in it is saved first. */
export async function takeSlot(
  context: SlotContext,
  claim: Pick<Claim, 'owner' | 'base' | 'ref'>,
  { fresh = false } = {},
): Promise<void> {
  await saveUnlandedWork(context);
  const { onto, commit } = context.slot.state.claim ?? {};
  if (fresh) await context.slot.worktree.remove();
  await context.slot.take(claim);
  await context.slot.reservePort(context.run.workSlots());
  if (onto && !commit) await deleteBuildProducts(context.slot);
  await refreshTools(context);
}
