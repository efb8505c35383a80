// A cancellation reaches an activity in the reply to a heartbeat. Frequent heartbeats cost about 3% of a core for
// each activity, and Temporal Cloud bills them, so they are frequent only just after a workflow has cancelled something.
import type { Context } from '@temporalio/activity';

const USUAL_MS = 2000;
export const FREQUENT_HEARTBEAT_MS = 100;

/** The workflow executions that have just cancelled an activity. */
const cancelling = new Map<string, NodeJS.Timeout>();

/** A workflow calls this before the server knows of the cancellation, so one heartbeat would not be enough. */
export function expectCancellation(executionId: string): void {
  clearTimeout(cancelling.get(executionId));
  cancelling.set(executionId, setTimeout(() => cancelling.delete(executionId), USUAL_MS).unref());
}

/** Sends an activity's heartbeats until the returned function is called. */
export function startHeartbeats(context: Pick<Context, 'info' | 'heartbeat'>): () => void {
  const executionId = context.info.workflowExecution?.runId ?? '';
  let ticks = 0;
  const timer = setInterval(() => {
    const isDue = ++ticks % (USUAL_MS / FREQUENT_HEARTBEAT_MS) === 0;
    if (isDue || cancelling.has(executionId)) context.heartbeat();
  }, FREQUENT_HEARTBEAT_MS);
  return () => clearInterval(timer);
}
