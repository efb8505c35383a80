// Typed proxies, one for each group of activities that shares timeouts and retries.
import {
  ActivityCancellationType,
  type ActivityInterfaceFor,
  type ActivityOptions,
  type LocalActivityInterfaceFor,
  proxyActivities,
  proxyLocalActivities,
} from '@temporalio/workflow';
import type {
  AgentActivities,
  BranchActivities,
  ChildActivities,
  CleanupActivities,
  CommandActivities,
  ConversationActivities,
  FileActivities,
  ForgeActivities,
  LeaseActivities,
  NotificationActivities,
  PublishActivities,
  TeamActivities,
} from '../../activities/contract.ts';
import { isTeamRun, SAME_HOST } from './routing.ts';

/**
 * Most of these attempts are for worker restarts, and for obstacles such as a full disk. An unexpected
 * error becomes non-retryable after a few attempts; see activities/wrapper.ts.
 */
const RETRY = { initialInterval: '200ms', maximumInterval: '10s', maximumAttempts: 200 } as const;

const SHORT = {
  startToCloseTimeout: '1 hour',
  // A missed heartbeat is how a dead worker is noticed.
  heartbeatTimeout: '15s',
  retry: RETRY,
  // A cancelled activity ends only when its processes have.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
} satisfies ActivityOptions;

/** The process that the activity supervises has its own timeout, from the user's settings. */
const SUPERVISED = { ...SHORT, startToCloseTimeout: '30 days' } satisfies ActivityOptions;

/** Leaves a remote service a moment to recover from an outage. */
const REMOTE_RETRY = { ...RETRY, initialInterval: '1s' } as const;

export const agents = proxyActivities<AgentActivities>({ ...SUPERVISED, retry: REMOTE_RETRY });
export const commands = proxyActivities<CommandActivities>(SUPERVISED);
export const conversation = proxyActivities<ConversationActivities>(SUPERVISED);
export const cleanup = proxyActivities<CleanupActivities>(SHORT);
export const branch = proxyActivities<BranchActivities>({ ...SHORT, taskQueue: SAME_HOST });
export const publishing = proxyActivities<PublishActivities>({ ...SHORT, retry: REMOTE_RETRY });
export const team = proxyActivities<TeamActivities>(SHORT);

export const notifications = proxyActivities<NotificationActivities>({
  ...SHORT,
  startToCloseTimeout: '1 minute',
  retry: { initialInterval: '1s', maximumAttempts: 3 },
});

/** Waits without limit while every host is busy, or is unable to run the agent. */
export const leases = proxyActivities<LeaseActivities>({
  ...SHORT,
  retry: { ...RETRY, maximumAttempts: Number.POSITIVE_INFINITY },
});

/** `awaitChild` fails while the child is running, and is retried at once. */
export const children = proxyActivities<ChildActivities>({
  ...SHORT,
  retry: { initialInterval: '100ms', backoffCoefficient: 1 },
});

export const forge = proxyActivities<ForgeActivities>(SHORT);
export const forgeFiles = proxyLocalActivities<ForgeActivities>({
  startToCloseTimeout: '1 minute',
  retry: { ...RETRY, maximumAttempts: Number.POSITIVE_INFINITY },
});

/**
 * A poll that finds nothing new fails, and is retried without limit. A poll has no side effects, so a
 * cancellation does not wait for it.
 */
export const forgePolls = proxyActivities<ForgeActivities>({
  ...SHORT,
  retry: { ...RETRY, maximumAttempts: Number.POSITIVE_INFINITY },
  cancellationType: ActivityCancellationType.TRY_CANCEL,
});

const localFiles = proxyLocalActivities<FileActivities>({ startToCloseTimeout: '10 minutes', retry: RETRY });
const teamFiles = proxyActivities<FileActivities>({ ...SHORT, taskQueue: SAME_HOST });

/**
 * These are local activities, which saves a round trip and keeps their input out of the history. On a team's
 * workers they also fetch and push, so there they are ordinary activities.
 */
export function files(): LocalActivityInterfaceFor<FileActivities> | ActivityInterfaceFor<FileActivities> {
  return isTeamRun() ? teamFiles : localFiles;
}
