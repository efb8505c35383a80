import type { Ending } from '../run/stop-reason.ts';
import { shellQuote } from '../text.ts';

/** Begins the task queues and workflow ids that workers on several hosts serve. */
export const SHARED_PREFIX = 'ralph:';

/** Polled only by hosts that have a free slot. */
export const leaseQueue = (shared: string): string => `${shared}:vacancies`;

/** One of a host's slots, lent to one agent and to all that needs its worktree. */
export interface WorkerLease {
  id: string;
  /** The task queue that this host alone polls. */
  queue: string;
  slot: number;
}

/** The type of the failure by which a host disowns a seat. */
export const LEASE_LOST = 'SeatLost';

/** A host that has been out of touch with Temporal for this long ends its agents. */
export const LEASE_MS = 25_000;
/** With a heartbeat's timeout before it, this outlasts the lease, so a task never has an agent on two hosts. */
export const HOST_TIMEOUT_MS = 20_000;

/** The next step for someone whose own checkout has neither the run nor its work. */
export function seenFromAfar(ending: Ending, branch: string): Ending {
  const next = ending.next
    .replace(/`(ralph run(?: --all)?)`/g, '`$1 --remote`')
    .replace('`git log`', () => `\`git fetch && git log ${shellQuote(`origin/${branch}`)}\``)
    .replace(/`git merge [^`]+`/, () => `\`git pull origin ${shellQuote(branch)}\``)
    .replace(/, then run (`ralph resume`) from that shell/, ' on the workers, restart them, then run $1');
  return { ...ending, next };
}
