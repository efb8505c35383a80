import type { z } from 'zod';

import { activeOn, type RunState, recordOf } from '../run/state.ts';
import type { Candidate } from '../verification/verification.ts';
import type { placementSchema, queueEntrySchema } from './schema.ts';

/** The result of merging a candidate onto everything that will land before it. */
export type Placement = z.infer<typeof placementSchema>;
/** A candidate in the merge queue. Candidates land in the order of their entries. */
export type QueueEntry = z.infer<typeof queueEntrySchema>;

/** From a verification to its run: join the queue with this candidate or, with null, leave it. */
export interface QueueRequest {
  runId: string;
  sequence: number;
  candidate: Pick<Candidate, 'commit' | 'tree'> | null;
  rejoined?: boolean;
}

/** From a run to a verification: what to check the candidate on, and whether it may land. */
export interface QueuePosition {
  runId: string;
  sequence: number;
  /** Signals can arrive out of order. The position with the higher number is the newer. */
  number: number;
  placement: Placement;
  /** Set once the entry holds the landing lock: the branch's head, which has the same code as `placement.onto`. */
  head: string | null;
  /**
   * Set for an entry that has left the queue and joined again, so that a late position from before it left is
   * ignored.
   */
  rejoined?: boolean;
}

export function landingLockHeld({ queue }: Pick<RunState, 'queue'>): boolean {
  return queue[0]?.hasLock === true;
}

/** False if the first entry holds the lock and every other one is placed on the entry ahead of it. */
export function needsArranging(queue: readonly QueueEntry[]): boolean {
  return queue.some(({ hasLock, placement }, index) =>
    index === 0 ? !hasLock : !placement || placement.onto !== queue[index - 1]?.placement?.commit,
  );
}

export function withQueueRequest(
  state: RunState,
  { runId, sequence, candidate, rejoined }: QueueRequest,
): RunState {
  const active = state.active.find(({ key }) => key.sequence === sequence && key.runId === runId);
  if (!active) return state;
  const others = state.queue.filter((entry) => entry.sequence !== sequence);
  if (!candidate) return { ...state, queue: others };
  const { key, origin } = active;
  const { commit, tree } = candidate;
  const entry = {
    sequence,
    taskId: key.taskId,
    origin,
    commit,
    tree,
    placement: null,
    hasLock: false,
    rejoined,
  };
  return { ...state, queue: [...others, entry] };
}

/**
 * Gives a candidate the landing lock as it joins an empty queue. The branch must be reserved for its task, so that
 * the head is still the task's origin.
 */
export function withLockOnJoining(state: RunState, request: QueueRequest): RunState {
  const queue = withQueueRequest(state, request).queue.map((entry) => ({
    ...entry,
    placement: unmerged(entry),
    hasLock: true,
  }));
  return { ...state, queue };
}

function unmerged({ origin, tree, commit }: QueueEntry): Placement {
  return { onto: origin, tree, commit, conflicts: [] };
}

/** The commits that `arrange` reads. The holder of the landing lock keeps its placement, so only that is read. */
export function commitsToArrange(entries: readonly QueueEntry[]): string[] {
  return entries.flatMap(({ commit, placement, hasLock }) =>
    placement ? [placement.commit, ...(hasLock ? [] : [commit, placement.onto])] : commit,
  );
}

/**
 * The entries that can be arranged without the `missing` commits. On a team, a candidate is deleted from the remote
 * when it lands or is withdrawn, which is before the run takes it out of the queue. An entry that was placed on
 * it is placed again. If it is still an entry itself, nothing is arranged until it has left.
 */
export function withoutMissingCommits(
  entries: readonly QueueEntry[],
  missing: ReadonlySet<string>,
): QueueEntry[] {
  const isAffected = (entry: QueueEntry): boolean =>
    commitsToArrange([entry]).some((commit) => missing.has(commit));
  const usable = entries.map((entry) =>
    isAffected(entry) && !entry.hasLock ? { ...entry, placement: null } : entry,
  );
  return usable.some(isAffected) ? [] : usable;
}

export interface QueueGit {
  /** Whether two commits differ only in files that ralph itself writes. */
  sameCode(a: string, b: string): Promise<boolean>;
  merge(entry: QueueEntry, onto: string): Promise<Placement>;
}

/**
 * Merges each entry onto the one ahead of it, assuming that all will land. An entry keeps its placement as
 * long as the code ahead of it is unchanged, so that its checks need not run again.
 */
export async function arrange(
  entries: readonly QueueEntry[],
  head: string,
  git: QueueGit,
): Promise<QueueEntry[]> {
  const arranged: QueueEntry[] = [];
  let tip = head;
  const place = async (entry: QueueEntry): Promise<Placement> => {
    const { placement, origin, hasLock } = entry;
    if (placement && (hasLock || (await git.sameCode(placement.onto, tip)))) return placement;
    return (await git.sameCode(origin, tip)) ? unmerged(entry) : git.merge(entry, tip);
  };
  for (const entry of entries) {
    const placement = await place(entry);
    arranged.push({ ...entry, placement });
    tip = placement.commit;
  }
  return arranged;
}

/**
 * Applies the result of `arrange`. Entries may have joined or left while it ran, so the first entry gets
 * the landing lock only if it was also first in the arrangement.
 */
export function withArrangement(state: RunState, arranged: readonly QueueEntry[]): RunState {
  const queue = state.queue.map((entry, index) => {
    const found = arranged.find(
      ({ sequence, commit, rejoined }) =>
        sequence === entry.sequence && commit === entry.commit && rejoined === entry.rejoined,
    );
    return found ? { ...found, hasLock: index === 0 && found === arranged[0] } : entry;
  });
  const records = state.records.map((record) => {
    const index = queue.findIndex(({ taskId }) => taskId === record.taskId);
    return index < 0 ? record : { ...record, queuedBehind: queue[index - 1]?.taskId };
  });
  return { ...state, queue, records };
}

/**
 * Whether joining now would overtake the task that was ahead of this one before an interruption. That task is
 * active, but not yet back in the queue.
 */
export function wouldOvertake(state: RunState, taskId: string): boolean {
  const ahead = recordOf(state, taskId)?.queuedBehind;
  return (
    ahead !== undefined && !!activeOn(state, ahead) && !state.queue.some((entry) => entry.taskId === ahead)
  );
}
