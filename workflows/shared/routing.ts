// Chooses the task queue of each activity. Only a team's workers have more than one queue.
import {
  ActivityFailure,
  type ActivityOptions,
  TimeoutFailure,
  type WorkflowOutboundCallsInterceptor,
  workflowInfo,
} from '@temporalio/workflow';
import { HOST_TIMEOUT_MS, SHARED_PREFIX, type WorkerLease } from '../../domain/remote/lease.ts';

/**
 * Used in place of a task queue's name, this prefers the host that ran the last such activity. That host has
 * the run's branch and files already, and pushes the run's events in order.
 */
export const SAME_HOST = 'same-host';

/** How long to wait for the preferred host before any host may take the activity. */
const SAME_HOST_TIMEOUT_MS = 5000;

export function isTeamRun(): boolean {
  return workflowInfo().workflowId.startsWith(SHARED_PREFIX);
}

function leaseIn(request: unknown): WorkerLease | undefined {
  const { lease, input } = request as { lease?: WorkerLease; input?: { lease?: WorkerLease } };
  return lease ?? input?.lease;
}

export function routingInterceptor(): WorkflowOutboundCallsInterceptor {
  let lastHostQueue: string | undefined;
  return {
    async scheduleActivity(input, next) {
      const send = (options: Partial<ActivityOptions>): Promise<unknown> =>
        next({ ...input, options: { ...input.options, ...options } });
      const lease = leaseIn(input.args[0]);
      // A schedule-to-start timeout marks the lease's host as lost.
      if (lease) return send({ taskQueue: lease.queue, scheduleToStartTimeout: HOST_TIMEOUT_MS });
      if (input.options.taskQueue !== SAME_HOST) return next(input);

      const toAnyHost = (): Promise<unknown> => send({ taskQueue: workflowInfo().taskQueue });
      const result = await (lastHostQueue === undefined
        ? toAnyHost()
        : send({ taskQueue: lastHostQueue, scheduleToStartTimeout: SAME_HOST_TIMEOUT_MS }).catch((error) => {
            if (error instanceof ActivityFailure && error.cause instanceof TimeoutFailure) return toAnyHost();
            throw error;
          }));
      lastHostQueue = (result as { hostQueue?: string }).hostQueue;
      return result;
    },
  };
}
