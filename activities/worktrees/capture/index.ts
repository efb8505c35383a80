import { existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { SlotInput } from '../../../domain/attempt/attempt.ts';
import { workRef } from '../../../domain/attempt/attempt.ts';
import { type Failure, failure } from '../../../domain/attempt/failure.ts';
import { messageOf, Obstacle } from '../../../domain/errors.ts';
import {
  type RefusedSubmodule,
  SUBMODULE_ADVICE,
  submoduleFailure,
} from '../../../domain/reporting/text/submodule.ts';
import { oneLine } from '../../../domain/text.ts';
import type { Candidate } from '../../../domain/verification/verification.ts';
import { moveFolder } from '../../../workspace/files.ts';
import { type Change, changesBetween, gitlinksIn } from '../../../workspace/git/changes.ts';
import { updateOwnRef } from '../../../workspace/git/locks.ts';
import { looseCommit } from '../../../workspace/git/merge.ts';
import { GITMODULES } from '../../../workspace/git/special-files/gitmodules.ts';
import { replaceStrayGitlinks } from '../../../workspace/git/special-files/nested.ts';
import { fullDisk } from '../../../workspace/store/disk.ts';
import type { RunContext, SlotContext } from '../../context.ts';
import { removeCompiledFiles } from '../compiled-files.ts';
import { copyIncluded, listIgnored } from '../ignored-files.ts';
import { removeOutsideLinks } from '../outside-links.ts';
import type { Claim } from '../slot.ts';
import { refuseExposure, refuseUnfiltered } from './filtered-files.ts';
import { moveNestedHistories } from './nested-history.ts';
import { keepIgnoredSource, keepStashes, removeInnerWorktrees } from './stray-work.ts';
import {
  captureSubmodules,
  hasSubmodules,
  holdsRefusedSubmoduleWork,
  removeSubmodulesWithoutRemote,
} from './submodules.ts';

/** `advice` tells the next builder how to avoid the failure. */
type Capture = { tree: string; changed: boolean } | { failure: Failure; advice?: string };

const unusable = (detail: string): Capture => ({ failure: failure('unusable_files', detail) });

/** Whether each run's base has gitlinks. Without a .gitmodules file, no task can add one. */
const baseHasGitlinks = new WeakMap<RunContext, boolean>();

async function mayHaveGitlinks({ run, slot }: SlotContext, changes: readonly Change[]): Promise<boolean> {
  if (hasSubmodules(slot) || changes.some(({ path, repository }) => repository || path === GITMODULES))
    return true;
  if (!baseHasGitlinks.has(run))
    baseHasGitlinks.set(run, (await gitlinksIn(run.git, slot.claim.base)).size > 0);
  return !!baseHasGitlinks.get(run);
}

async function stageGitlinks(context: SlotContext): Promise<RefusedSubmodule[]> {
  await removeSubmodulesWithoutRemote(context);
  await replaceStrayGitlinks(context.slot.worktree.git);
  return captureSubmodules(context);
}

/** Writes the worktree's files as a tree. The agent's own commits are included, and its edits to the plan are not. */
export async function captureWork(context: SlotContext): Promise<Capture> {
  const { slot, run } = context;
  const { worktree, claim } = slot;
  await keepStashes(context);
  if (!worktree.exists) return unusable('the worktree was deleted');
  const { linked } = worktree;
  const exposure = await refuseExposure(context);
  let changes: Change[];
  try {
    changes = await worktree.staging.stageAll(claim.base, run.plans.trackedPaths);
  } catch (error) {
    // git has no exit status that distinguishes a file it cannot add from a temporary fault.
    if (!/does not have a commit|invalid path|Permission denied/.test(messageOf(error))) throw error;
    // The other files have been staged, and are kept for the next attempt.
    slot.update({ captured: await worktree.git.run(['write-tree']) });
    return unusable(`git cannot add the files: ${oneLine(messageOf(error).replace(/^.*?: /, ''))}`);
  }
  if (!linked && changes.some(({ kind }) => kind === 'deleted')) {
    await worktree.remove();
    return unusable('the worktree was deleted');
  }
  if (await removeInnerWorktrees(context, changes))
    changes = await worktree.staging.stageAll(claim.base, run.plans.trackedPaths);
  changes = await removeCompiledFiles(context, changes);
  const unfiltered = await refuseUnfiltered(context, changes);
  const withGitlinks = await mayHaveGitlinks(context, changes);
  const refused = withGitlinks ? await stageGitlinks(context) : [];
  const ignored = await listIgnored(slot);
  const unstaged = await removeOutsideLinks(context, changes, ignored);
  const tree = await worktree.git.run(['write-tree']);
  await keepIgnoredSource(context, ignored);
  if (withGitlinks || unstaged.length > 0) changes = await changesBetween(run.git, claim.base, tree);
  moveNestedHistories(context, changes);
  worktree.noteIndex(tree);
  slot.update({ captured: tree });
  slot.pristine = tree;

  for (const submodule of refused)
    run.journal.append(submodule.ref, {
      event: 'warning',
      type: 'work',
      message: `The work inside the submodule ${submodule.path} cannot land. It is kept under ${submodule.ref}.`,
    });
  return refused.length > 0
    ? { failure: submoduleFailure(refused), advice: SUBMODULE_ADVICE }
    : (exposure ?? unfiltered ?? { tree, changed: changes.length > 0 });
}

async function commitUnderRef(
  { git }: RunContext,
  ref: string,
  tree: string,
  parent: string,
): Promise<string> {
  const commit = await looseCommit(git, tree, parent, `Unlanded work: ${ref.split('/').at(-1)}`);
  await updateOwnRef(git, ref, commit);
  return commit;
}

/** Commits a tree on the input's base, under the attempt's ref. */
export async function saveCandidate(
  run: RunContext,
  { key, base }: SlotInput,
  work: Omit<Candidate, 'commit'>,
): Promise<Candidate> {
  return { ...work, commit: await commitUnderRef(run, workRef(key), work.tree, base) };
}

/**
 * Stops the slot's processes, and saves its owner's unlanded work under the owner's ref. If git cannot save
 * the work, its folder is kept instead, so that one task's files never block the slot for the others.
 */
export async function saveUnlandedWork(context: SlotContext): Promise<void> {
  const { slot, run } = context;
  await slot.stopProcesses();
  const { ref, start, base } = slot.state.claim ?? {};
  if (!ref || !start || !base) return;
  const save = async (): Promise<void> => {
    if (!slot.claim.captured) await captureWork(context);
    await commitUnderRef(run, ref, slot.claim.captured ?? start, base);
  };
  const rethrowIfTemporary = (error: unknown): void => {
    if (error instanceof Obstacle || fullDisk(run.checkout.disks)) throw error;
  };
  // The repository at this path may have been replaced by one that does not have the base.
  if ((await run.git.attempt(['cat-file', '-e', base])).ok)
    await save()
      .catch((error) => {
        rethrowIfTemporary(error);
        // `git gc` may have pruned the captured tree, so read the files again.
        slot.update({ captured: null });
        return save();
      })
      .catch((error) => {
        rethrowIfTemporary(error);
        return keepFolder(context, error);
      });
  slot.update({ ref: null });
}

async function keepFolder({ run, slot }: SlotContext, error: unknown): Promise<void> {
  const { owner } = slot.claim;
  const folder = run.checkout.privatePath('unsaved-work', owner);
  if (existsSync(slot.worktree.dir)) {
    mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
    moveFolder(slot.worktree.dir, folder);
    const message = `git could not save the work of ${owner}, so its files were moved to ${folder}. ${oneLine(messageOf(error), 300)}`;
    run.journal.append(`${owner}/unsaved`, { event: 'warning', type: 'work', message });
  }
  await slot.worktree.remove();
  slot.update({ start: null, captured: null });
}

/** Gives the slot a new owner. Any work that a crash or a terminated run left in it is saved first. */
export async function takeSlot(
  context: SlotContext,
  claim: Pick<Claim, 'owner' | 'base' | 'ref'>,
  { fresh = false, tree = claim.base } = {},
): Promise<void> {
  const { run, slot } = context;
  await saveUnlandedWork(context);
  if (fresh || holdsRefusedSubmoduleWork(slot)) await slot.worktree.remove();
  await slot.take(claim, tree);
  await run.workSlot(slot.number).reservePort(run.workSlots());
  await copyIncluded(context);
}
