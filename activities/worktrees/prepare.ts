import { type AgentOrder, type AttemptOrder, workRef } from '../../domain/attempt/attempt.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import { isAncestor, resolveCommit } from '../../workspace/git/refs.ts';
import { requireSetup } from '../checks/index.ts';
import { placeOf } from '../checks/project-command.ts';
import type { Desk, Job } from '../context.ts';
import type { AttemptRequest } from '../contract.ts';
import { inspect } from '../gates/index.ts';
import { takeSlot } from './capture.ts';
import { deleteBuildProducts } from './ignored-files.ts';

export async function prepareWorktree(
  job: Job,
  { order }: AttemptRequest,
): Promise<Inspection & { conflicted: boolean }> {
  const tree = await prepare(job, order);
  await job.slot.restore(tree);
  return { ...(await inspect(job, order, tree)), conflicted: job.slot.claim.conflicts.length > 0 };
}

/** Returns the tree that the attempt starts from. */
export async function prepare(job: Job, order: AttemptOrder): Promise<string> {
  const { slot } = job;
  const place = placeOf(job.run, order.key);
  const claim = slot.state.claim;
  if (claim?.owner === place.owner && claim.start) {
    // The earlier work was tried in the merge queue first.
    if (claim.onto) {
      await slot.moveTo(claim.base, claim.start);
      await deleteBuildProducts(slot);
      slot.note({ onto: null });
    }
    return claim.start;
  }

  await takeSlot(
    job,
    { owner: place.owner, base: order.base, ref: workRef(order.key) },
    { fresh: order.recheck === 'setup' },
  );
  const continues = order.earlier.some((key) => placeOf(job.run, key).owner === claim?.owner);
  if (claim?.captured && !claim.commit && !continues) await deleteBuildProducts(slot);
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

/** Brings in the files of the latest attempt that left any, and returns the tree that they make. Conflicts are left for the agent. */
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
    const { git: own } = slot.worktree;
    const { ok } = await own.attempt(['-c', 'rerere.enabled=false', 'cherry-pick', '--no-commit', work]);
    const conflicts = ok ? [] : await own.list(['diff', '--name-only', '-z', '--diff-filter=U']);
    if (ok || conflicts.length > 0) {
      if (!ok) await own.run(['add', '--all']);
      slot.note({ conflicts });
      return own.run(['write-tree']);
    }
    await slot.restore(order.base);
    const message = `The earlier work on ${key.taskId} cannot be put on what has landed since, so this attempt starts afresh. That work stays under ${workRef(key)}.`;
    journal.tell(`${slot.claim.owner}/conflict`, { event: 'notice', message });
    break;
  }
  return undefined;
}
