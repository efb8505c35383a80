import { type AgentInput, type AttemptInput, workRef } from '../../domain/attempt/attempt.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import { isAncestor, resolveCommit } from '../../workspace/git/refs.ts';
import { requireSetup } from '../checks/index.ts';
import { locationOf } from '../checks/project-command.ts';
import type { Job, SlotContext } from '../context.ts';
import type { AttemptRequest } from '../contract.ts';
import { inspect } from '../gates/index.ts';
import { takeSlot } from './capture.ts';
import { deleteBuildProducts } from './ignored-files.ts';

export async function prepareWorktree(
  job: Job,
  { input }: AttemptRequest,
): Promise<Inspection & { conflicted: boolean }> {
  const tree = await prepare(job, input);
  await job.slot.restore(tree);
  return { ...(await inspect(job, input, tree)), conflicted: job.slot.claim.conflicts.length > 0 };
}

/** Returns the tree that the attempt starts from. */
export async function prepare(job: Job, input: AttemptInput): Promise<string> {
  const { slot } = job;
  const location = locationOf(job.run, input.key);
  const claim = slot.state.claim;
  if (claim?.owner === location.owner && claim.start) {
    // The earlier work was tried in the merge queue first.
    if (claim.onto) {
      await slot.moveTo(claim.base, claim.start);
      await deleteBuildProducts(slot);
      slot.update({ onto: null });
    }
    return claim.start;
  }

  await takeSlot(
    job,
    { owner: location.owner, base: input.base, ref: workRef(input.key) },
    { fresh: input.recheck === 'setup' },
  );
  const continues = input.earlier.some((key) => locationOf(job.run, key).owner === claim?.owner);
  if (claim?.captured && !claim.commit && !continues) await deleteBuildProducts(slot);
  // Set up on the base: the last attempt's lockfile may be the very thing that it got wrong.
  await requireSetup(job, location, input.base);
  return startFromEarlierWork(job, input);
}

export async function startFromEarlierWork(context: SlotContext, input: AgentInput): Promise<string> {
  const { slot } = context;
  const start = (await applyEarlierWork(context, input)) ?? input.base;
  slot.worktree.saveIndex();
  slot.update({ start });
  slot.pristine = start;
  return start;
}

/** Brings in the files of the latest attempt that left any, and returns the tree that they make. Conflicts are left for the agent. */
async function applyEarlierWork(
  { slot, run: { git, journal } }: SlotContext,
  input: AgentInput,
): Promise<string | undefined> {
  for (const key of input.earlier.toReversed()) {
    const work = await resolveCommit(git, workRef(key));
    if (!work) continue;
    // It landed with other tasks of that attempt.
    if (await isAncestor(git, work, input.base)) break;
    slot.pristine = null;
    const { git: own } = slot.worktree;
    const { ok } = await own.attempt(['-c', 'rerere.enabled=false', 'cherry-pick', '--no-commit', work]);
    const conflicts = ok ? [] : await own.list(['diff', '--name-only', '-z', '--diff-filter=U']);
    if (ok || conflicts.length > 0) {
      if (!ok) await own.run(['add', '--all']);
      slot.update({ conflicts });
      return own.run(['write-tree']);
    }
    await slot.restore(input.base);
    const message = `The earlier work on ${key.taskId} cannot be put on what has landed since, so this attempt starts afresh. That work stays under ${workRef(key)}.`;
    journal.append(`${slot.claim.owner}/conflict`, { event: 'notice', message });
    break;
  }
  return undefined;
}
