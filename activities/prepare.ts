import { type AttemptOrder, workRef } from '../domain/attempt.ts';
import { isAncestor, resolveCommit } from '../workspace/git/refs.ts';
import { requireSetup } from './checks.ts';
import { placeOf } from './commands.ts';
import type { Job, RunContext } from './context.ts';
import type { AttemptRequest } from './contract.ts';
import { takeSlot } from './work.ts';

export async function prepareWorktree(job: Job, { order }: AttemptRequest): Promise<{ tree: string }> {
  const { slot } = job.run;
  const place = placeOf(job.run, order.key);
  const claim = slot.state.claim;
  if (claim?.owner === place.owner && claim.start) return { tree: claim.start };

  await takeSlot(job.run, { owner: place.owner, base: order.base, ref: workRef(order.key) });
  // Set up on the base: the last attempt's lockfile may be the very thing that it got wrong.
  await requireSetup(job, place, order.base);
  const start = (await applyEarlierWork(job.run, order)) ?? order.base;
  slot.worktree.saveIndex();
  slot.note({ start });
  slot.pristine = start;
  return { tree: start };
}

/** Brings in the files of the latest attempt that left any, and returns the tree that they make. */
async function applyEarlierWork(
  { slot, git, journal }: RunContext,
  order: AttemptOrder,
): Promise<string | undefined> {
  for (const key of order.earlier.toReversed()) {
    const work = await resolveCommit(git, workRef(key));
    if (!work) continue;
    // It landed with other tasks of that attempt.
    if (await isAncestor(git, work, order.base)) break;
    slot.pristine = null;
    if ((await slot.worktree.git.attempt(['cherry-pick', '--no-commit', work])).ok) {
      return slot.worktree.git.run(['write-tree']);
    }
    await slot.restore(order.base);
    const message = `The earlier work on ${key.taskId} conflicts with what has landed since, so this attempt starts afresh. That work stays under ${workRef(key)}.`;
    journal.tell(`${slot.claim.owner}/conflict`, { event: 'notice', message });
    break;
  }
  return undefined;
}
