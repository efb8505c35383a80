import {
  ApplicationFailure,
  type Client,
  type WorkflowExecutionDescription,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { usageIn } from '../../activities/agents/transcripts/files.ts';
import { terminateIfOpen } from '../../activities/child-workflows.ts';
import { Ledger } from '../../activities/reporting/ledger.ts';
import { elapsedMs } from '../../domain/run/spending/budget.ts';
import { addUsage } from '../../domain/run/spending/usage.ts';
import { withNoActiveAgents } from '../../domain/run/state.ts';
import { WORKFLOW_LOST } from '../../domain/run/stop-reason.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { RunFiles } from '../../workspace/store/run-files/layout.ts';
import { publishSnapshot } from '../../workspace/store/run-files/publish.ts';
import { endSteps } from '../engine/stop.ts';

async function describe(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(workflowId, runId).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

const isOpen = ({ status }: WorkflowExecutionDescription): boolean =>
  ['RUNNING', 'CONTINUED_AS_NEW'].includes(status.name);

/** The workflow's description, or undefined if the workflow is closed or does not exist. */
export async function describeOpen(
  client: Client,
  workflowId: string,
): Promise<WorkflowExecutionDescription | undefined> {
  const description = await describe(client, workflowId);
  return description && isOpen(description) ? description : undefined;
}

/** Whether an execution is still open, or has continued as new into one that is. */
export async function isStillOpen(
  client: Client,
  { workflowId, runId }: { workflowId: string; runId: string },
): Promise<boolean> {
  const open = await describeOpen(client, workflowId);
  if (!open || open.runId === runId) return !!open;
  const earlier = await describe(client, workflowId, runId);
  return (
    earlier?.status.name === 'CONTINUED_AS_NEW' &&
    earlier.raw.workflowExecutionInfo?.firstRunId === open.raw.workflowExecutionInfo?.firstRunId
  );
}

/** The ids of a workflow's open children, including those that it started before it continued as new. */
export function childrenOf(description: WorkflowExecutionDescription | undefined): string[] {
  const { pendingChildren, pendingActivities } = description?.raw ?? {};
  return [
    ...(pendingChildren ?? []).flatMap(({ workflowId }) => workflowId ?? []),
    ...(pendingActivities ?? []).flatMap(({ activityType, activityId }) =>
      activityType?.name === 'awaitChild' ? (activityId ?? []) : [],
    ),
  ];
}

/**
 * A run's children outlive continue-as-new, so Temporal does not end them when the run is terminated. This
 * function does.
 */
export async function endLeftoverChildren(client: Client, workflowId: string): Promise<void> {
  const run = await describe(client, workflowId);
  if (run && !isOpen(run)) await Promise.all(childrenOf(run).map((id) => terminateIfOpen(client, id)));
}

/**
 * Takes a workflow and its children from a dead worker, so that nothing waits for a timeout. It resets their
 * sticky task queues, and fails the activities that the worker was running, which Temporal then retries.
 */
export async function releaseOrphans(client: Client, workflowId: string, identity: string): Promise<void> {
  const open = await describeOpen(client, workflowId);
  if (!open) return;
  const orphans = open.raw.pendingActivities?.filter(
    (activity) => activity.lastStartedTime && activity.lastWorkerIdentity !== identity,
  );
  const failure = ApplicationFailure.create({
    message: 'Its worker died.',
    type: 'WorkerDied',
    nextRetryDelay: '10ms',
  });
  await Promise.allSettled([
    client.workflowService.resetStickyTaskQueue({
      namespace: client.options.namespace,
      execution: { workflowId },
    }),
    ...(orphans ?? []).map(({ activityId }) =>
      client.activity.fail({ workflowId, activityId: activityId ?? '' }, failure),
    ),
    ...childrenOf(open).map((child) => releaseOrphans(client, child, identity)),
  ]);
}

/** Ends a closed run's processes. Also records a stop reason if the run was terminated or lost with the database. */
export async function closeOut(checkout: Checkout): Promise<void> {
  await endSteps(checkout);
  const spec = checkout.spec.read();
  const snapshot = checkout.snapshot.read();
  if (!spec || !snapshot || snapshot.state.stopReason) return;
  const { active, usage, clock } = snapshot.state;
  const layout = new RunFiles(checkout, spec);
  const state = {
    ...withNoActiveAgents(snapshot.state),
    stopReason: WORKFLOW_LOST,
    usage: active
      .map(({ role, key }) => usageIn(role === 'build' ? layout.attempt(key) : layout.diagnosis(key)))
      .reduce(addUsage, usage),
    clock: { spentMs: elapsedMs(clock, snapshot.updatedAt), since: null },
  };
  const ledger = new Ledger(layout, spec.runId, snapshot).apply(snapshot.tasks, state, snapshot.updatedAt);
  publishSnapshot(checkout, spec, { ...snapshot, ...ledger, announcing: false, state });
}
