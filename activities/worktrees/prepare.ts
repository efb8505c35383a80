import {
  type AgentInput,
  type AttemptInput,
  type AttemptKey,
  attemptName,
  workRef,
} from '../../domain/attempt/attempt.ts';
import { isAncestor, resolveCommit } from '../../workspace/git/refs.ts';
import { findBranchFault } from '../checks/index.ts';
import { locationOf } from '../checks/project-command.ts';
import type { Job, SlotContext } from '../context.ts';
import { mergeOfTask } from '../repair/merge-task.ts';
import { NO_NOTES, readBuildNotes, updateBuildNotes } from './build-notes.ts';
import { takeSlot } from './capture/index.ts';
import { deleteBuildProducts } from './ignored-files.ts';
import { pinObject } from './pins.ts';
import { ensureSetup, prepareSubmodules, requireSetup } from './setup.ts';

/** Sets up the attempt's worktree with the task's earlier work in it. Returns the tree that the attempt starts from. */
export async function prepareWorktree(job: Job, input: AttemptInput): Promise<string> {
  const { run, slot } = job;
  const { key, base, earlier, recheck } = input;
  const location = locationOf(run, key);
  const { claim } = slot.state;
  if (claim?.owner === location.owner && claim.start) return claim.start;

  const fresh = recheck?.why === 'new_worktree';
  if (fresh) {
    await run.checkSlot(slot.number).worktree.remove();
    await run.sharedInstalls.clear();
  }
  await takeSlot(job, { owner: location.owner, base, ref: workRef(key) }, { fresh });
  const continuesLastOwner = earlier.some((one) => locationOf(run, one).owner === claim?.owner);
  // What was built from work that did not land would mislead this builder.
  if (claim?.captured && !claim.commit && !continuesLastOwner) await deleteBuildProducts(slot);
  // Set up on the base, because the earlier work's lockfile may be what it got wrong.
  if (!(await findBranchFault(job, base))) await requireSetup(job, location, base);
  // The builder is to fix the set-up. What the failed command has left behind is not its work.
  else if (await ensureSetup(job, location, base)) await slot.restore(base);

  const restored = await applyEarlierWork(job, input);
  const start = restored?.tree ?? (await applyMerge(job, input)) ?? base;
  if (start !== base) await pinObject(run, key.sequence, start);
  await prepareSubmodules(job, location, start);
  // If no builder runs, the work lands with the commit subject and progress note of the builder that made it.
  const { claims, fromCheckout, handedIn, unfinished } = restored
    ? readBuildNotes(run, restored.from)
    : NO_NOTES;
  const continues = restored ? earlier.map((one) => `${one.runId}/${attemptName(one)}`) : [];
  updateBuildNotes(run, key, {
    start,
    continues,
    conflicts: slot.claim.conflicts,
    claims,
    fromCheckout,
    handedIn,
    unfinished,
  });
  return startFrom(job, start);
}

/** If the task is to finish a merge, puts git's own result in the worktree and returns its tree. */
async function applyMerge({ run, slot }: SlotContext, input: AttemptInput): Promise<string | undefined> {
  const merge = await mergeOfTask(run, input);
  if (!merge) return undefined;
  await slot.restore(merge.tree);
  slot.update({ conflicts: merge.conflicts });
  return merge.tree;
}

/** For a read-only agent that is to see the task's earlier work. */
export async function startFromEarlierWork(context: SlotContext, input: AgentInput): Promise<string> {
  return startFrom(context, (await applyEarlierWork(context, input))?.tree ?? input.base);
}

function startFrom({ slot }: SlotContext, start: string): string {
  slot.worktree.staging.saveIndex();
  slot.update({ start });
  slot.pristine = start;
  return start;
}

/** Applies the work of the latest attempt that left any. Conflict markers stay in the files for the agent to resolve. */
export async function applyEarlierWork(
  { slot, run: { git, journal } }: SlotContext,
  input: Pick<AgentInput, 'base' | 'earlier'>,
): Promise<{ tree: string; from: AttemptKey } | undefined> {
  for (const key of input.earlier.toReversed()) {
    const work = await resolveCommit(git, workRef(key));
    if (!work) continue;
    // That work has landed, together with another task of its batch.
    if (await isAncestor(git, work, input.base)) break;
    slot.pristine = null;
    const { git: own } = slot.worktree;
    const { ok } = await own.attempt(['-c', 'rerere.enabled=false', 'cherry-pick', '--no-commit', work]);
    const conflicts = ok ? [] : await own.list(['diff', '--name-only', '-z', '--diff-filter=U']);
    if (ok || conflicts.length > 0) {
      if (!ok) await own.run(['add', '--all']);
      slot.update({ conflicts });
      return { tree: await own.run(['write-tree']), from: key };
    }
    await slot.restore(input.base);
    const message = `The earlier work on ${key.taskId} cannot be applied to what has landed since, so this attempt starts from scratch. That work stays under ${workRef(key)}.`;
    journal.append(`${slot.claim.owner}/conflict`, { event: 'notice', message });
    break;
  }
  return undefined;
}
