import type { ProjectCheckState } from '../attempt/attempt.ts';
import type { RunState } from '../run/state.ts';

/** How an attempt's work combines with all that is to land before it. */
export interface Placement {
  /** The commit that it is put on: a real one, or the `commit` of an entry ahead. */
  onto: string;
  /** The combined files; null if they conflict. */
  tree: string | null;
  /** What the entries behind it are put on. */
  commit: string;
  conflicts: string[];
}

/** An attempt's place in the merge queue. Work lands in the order of the entries. */
export interface QueueEntry {
  sequence: number;
  taskId: string;
  /** An attempt may leave the queue and join it again; this tells those stays apart. */
  stay: number;
  /** The commit that the attempt began on. */
  origin: string;
  /** Its work. Null for an attempt that works alone, and so has the turn from its start. */
  tree: string | null;
  placement: Placement | null;
  /** It is first, and nothing but its landing may move the branch. */
  turn: boolean;
}

/** What an attempt tells the loop. With no tree, it gives up its place. */
export type QueueRequest = Pick<QueueEntry, 'sequence' | 'stay' | 'tree'> & { runId: string };

/** What the loop tells an attempt. */
export interface QueuePosition extends Pick<QueueEntry, 'sequence' | 'stay'> {
  /** Of two places, the one with the higher number is the later. */
  number: number;
  /** Null asks an attempt that works alone to give up its turn, as others are to work beside it. */
  placement: Placement | null;
  /** Once it has the turn: the tip of the branch, which has the same code as `placement.onto`. */
  head: string | null;
  projectCheck: ProjectCheckState;
}

export const landingLockHeld = ({ queue }: Pick<RunState, 'queue'>): boolean => queue[0]?.turn === true;

export function queued(state: RunState, { runId, sequence, stay, tree }: QueueRequest): RunState {
  const active = state.active.find(({ key }) => key.sequence === sequence && key.runId === runId);
  if (!active) return state;
  const { key, origin } = active;
  const others = state.queue.filter((entry) => entry.sequence !== sequence);
  const entry = { sequence, taskId: key.taskId, stay, origin, tree, placement: null, turn: false };
  return { ...state, queue: tree === null ? others : [...others, entry] };
}

export interface QueueGit {
  /** Whether two commits differ only in what ralph itself writes. */
  sameCode(a: string, b: string): Promise<boolean>;
  merge(entry: QueueEntry, onto: string): Promise<Placement>;
}

/**
 * Puts each entry on the one ahead, in the hope that all will land. An entry keeps its placement for as long
 * as the code ahead of it is the same, so none of its checks has to run again.
 */
export async function arrange(
  entries: readonly QueueEntry[],
  head: string,
  git: QueueGit,
): Promise<QueueEntry[]> {
  const arranged: QueueEntry[] = [];
  let tip = head;
  for (const entry of entries) {
    const { placement: before, origin, turn } = entry;
    const stands = turn || (before && (await git.sameCode(before.onto, tip)));
    const placement = stands
      ? before
      : await git.merge(entry, (await git.sameCode(origin, tip)) ? origin : tip);
    // Nothing is known of the work of an attempt that has had the turn from its start.
    if (!placement) break;
    arranged.push({ ...entry, placement });
    tip = placement.commit;
  }
  return arranged;
}

/** Takes in an arrangement. Entries may have come or gone while it was made; only a first that is still first gets the turn. */
export function rearranged(state: RunState, arranged: readonly QueueEntry[]): RunState {
  const queue = state.queue.map((entry, index) => {
    const found = arranged.find(({ sequence, stay }) => sequence === entry.sequence && stay === entry.stay);
    return found ? { ...found, turn: index === 0 && found === arranged[0] } : entry;
  });
  return { ...state, queue };
}
