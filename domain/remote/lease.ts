/** The prefix of the task queues and workflow ids that a team's workers serve. */
export const SHARED_PREFIX = 'ralph:';

/** The task queue for new leases. A host polls it only while it has a free slot. */
export const leaseQueue = (shared: string): string => `${shared}:vacancies`;

/** The right to use one slot of one host, for an agent and for every activity that needs its worktree. */
export interface WorkerLease {
  id: string;
  /** The task queue that only this host polls. */
  queue: string;
  slot: number;
}

/** The failure type with which a host reports that it has given up a lease. */
export const LEASE_LOST = 'LeaseLost';

/** A host that cannot reach Temporal for this long stops its agents. */
export const LEASE_MS = 25_000;

/**
 * The schedule-to-start timeout after which a host counts as lost. Together with the heartbeat timeout before
 * it, this is longer than `LEASE_MS`, so a task never has agents on two hosts.
 */
export const HOST_TIMEOUT_MS = 20_000;
