import { messageOf, UserError } from '../../domain/errors.ts';
import { arrange, type Placement, type QueueEntry } from '../../domain/merge-queue/queue.ts';
import { oneLine } from '../../domain/text.ts';
import { type Change, changesBetween } from '../../workspace/git/changes.ts';
import { looseCommit, mergeTrees } from '../../workspace/git/merge.ts';

import type { Job, RunContext } from '../context.ts';
import type { RequestOf, ResultOf } from '../contract.ts';
import { pinObject } from '../worktrees/pins.ts';
import { isLastAttempt } from '../wrapper.ts';

const CONFLICTS_KEPT = 20;

/** The changes between two commits, if they are all in files that ralph itself writes. Otherwise undefined. */
export async function bookkeepingBetween(
  run: RunContext,
  from: string,
  to: string,
): Promise<Change[] | undefined> {
  const changes = from === to ? [] : await changesBetween(run.git, from, to);
  return changes.every(({ path }) => run.isBookkeeping(path)) ? changes : undefined;
}

export async function arrangeQueue(
  { run }: Job,
  { queue, head }: RequestOf<'arrangeQueue'>,
): Promise<ResultOf<'arrangeQueue'>> {
  const entries = await arrange(queue, head, {
    sameCode: async (a, b) => !!(await bookkeepingBetween(run, a, b)),
    merge: (entry, onto) =>
      merge(run, entry, onto).catch((error) => {
        if (error instanceof UserError || !isLastAttempt()) throw error;
        // One candidate that git cannot merge must not stop the run, so treat it as a conflict.
        const message = `The work on ${entry.taskId} cannot be merged: ${oneLine(messageOf(error), 300)}`;
        run.journal.append(`merge/${entry.commit}`, { event: 'warning', type: 'merge', message });
        return { onto, tree: null, commit: onto, conflicts: [] };
      }),
  });
  return { entries };
}

async function merge(
  run: RunContext,
  { origin, commit: candidate, taskId, sequence }: QueueEntry,
  onto: string,
): Promise<Placement> {
  const merged = await mergeTrees(run.git, origin, [onto, candidate]);
  if ('conflicts' in merged)
    return { onto, tree: null, commit: onto, conflicts: merged.conflicts.slice(0, CONFLICTS_KEPT) };
  const commit = await looseCommit(run.git, merged.tree, onto, `In the merge queue: ${taskId}`);
  await pinObject(run, sequence, commit);
  return { onto, tree: merged.tree, commit, conflicts: [] };
}
