import { type AgentOrder, type AttemptOrder, workRef } from '../domain/attempt.ts';
import type { Inspection } from '../domain/proof.ts';
import { isAncestor, resolveCommit } from '../workspace/git/refs.ts';
import { requireSetup } from './checks.ts';
import { placeOf } from './commands.ts';
import type { Desk, Job } from './context.ts';
import type { AttemptRequest } from './contract.ts';
import { inspect } from './gates/index.ts';
import { takeSlot } from './work.ts';

export async function prepareWorktree(job: Job, { order }: AttemptRequest): Promise<Inspection> {
  const tree = await prepare(job, order);
  await job.slot.restore(tree);
  return inspect(job, order, tree);
}

/** Returns the tree that the attempt starts from. */
export async function prepare(job: Job, order: AttemptOrder): Promise<string> {
  const { slot } = job;
  const place = placeOf(job.run, order.key);
  const claim = slot.state.claim;
  if (claim?.owner === place.owner && claim.start) return claim.start;

  await takeSlot(
    job,
    { owner: place.owner, base: order.base, ref: workRef(order.key) },
    { fresh: order.recheck === 'setup' },
  );
  // Set up on the base: the last attempt's lockfile may be the very thing that it got wrong.
  await requireSetup(job, place, order.base);
  return startFromEarlierWork(job, order);
}

export async function startFromEarlierWork(desk: Desk, order: AgentOrder): Promise<string> {
  const { slot } = desk;
  const start = (await applyEarlierWork(desk, order)) ?? order.base;
  slot.worktree.saveIndex();
  slot.note({ start });
  slot.pristine = start;
  return start;
}

/** Brings in the files of the latest attempt that left any, and returns the tree that they make. */
async function applyEarlierWork(
  { slot, run: { git, journal } }: Desk,
  order: AgentOrder,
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
