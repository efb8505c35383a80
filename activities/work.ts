import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../domain/errors.ts';
import { listed, oneLine } from '../domain/text.ts';
import { updateOwnRef } from '../workspace/git/locks.ts';
import { undoAgentsBranchMoves } from './branch-guard.ts';
import type { RunContext } from './context.ts';
import type { Work } from './contract.ts';
import type { Claim } from './slot.ts';

/** Captures the files that the agent left, with its own commits folded in and its edits to the plan dropped. */
export async function captureWork(run: RunContext): Promise<Work> {
  const { slot, plans } = run;
  const { worktree, claim } = slot;
  await undoAgentsBranchMoves(run);
  if (!worktree.exists) return { kind: 'unfit', reason: 'the worktree was deleted' };
  const { linked } = worktree;
  let changes: Awaited<ReturnType<typeof worktree.stageAll>>;
  try {
    changes = await worktree.stageAll(claim.base, plans.trackedPaths);
  } catch (error) {
    if (!/does not have a commit|invalid path|Permission denied/.test(messageOf(error))) throw error;
    return {
      kind: 'unfit',
      reason: `git cannot add the files: ${oneLine(messageOf(error).replace(/^.*?: /, ''))}`,
    };
  }
  if (!linked && changes.some(({ deleted }) => deleted)) {
    await worktree.remove();
    return { kind: 'unfit', reason: 'the worktree was deleted' };
  }
  const tree = await worktree.git.run(['write-tree']);
  slot.note({ captured: tree });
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
  return changes.length > 0 ? { kind: 'changed', tree } : { kind: 'unchanged' };
}

/** Stops the slot's processes and puts its owner's unlanded work under the owner's ref. */
export async function shelveWork(run: RunContext): Promise<void> {
  const { slot } = run;
  await slot.stopProcesses();
  const { ref, start, captured, base } = slot.state.claim ?? {};
  if (!ref || !start || !base) return;
  // The repository at this path may have been replaced, and the work's base with it.
  if ((await run.git.attempt(['cat-file', '-e', base])).ok) {
    if (!captured) await captureWork(run);
    const tree = slot.claim.captured ?? start;
    const message = `Unlanded work: ${ref.split('/').at(-1)}`;
    const commit = await run.git.run([
      'commit-tree',
      '--no-gpg-sign',
      '-p',
      base,
      '-m',
      message,
      `${tree}^{tree}`,
    ]);
    await updateOwnRef(run.git, ref, commit);
  }
  slot.note({ ref: null });
}

/** Gives the slot a new owner. Work that a crash or a terminated run left in it is saved first. */
export async function takeSlot(
  run: RunContext,
  claim: Pick<Claim, 'owner' | 'base' | 'ref'>,
  { fresh = false } = {},
): Promise<void> {
  await shelveWork(run);
  if (fresh) await run.slot.worktree.remove();
  await run.slot.take(claim);
}
