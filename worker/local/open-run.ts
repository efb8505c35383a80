import {
  ApplicationFailure,
  type Client,
  type WorkflowExecutionDescription,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { usageIn } from '../../activities/agents/transcripts.ts';
import { Ledger } from '../../activities/reporting/ledger.ts';
import { elapsedMs } from '../../domain/run/budget.ts';
import { withNoActiveAgents } from '../../domain/run/state.ts';
import { WORKFLOW_LOST } from '../../domain/run/stop-reason.ts';
import { addUsage } from '../../domain/run/usage.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { RunFiles } from '../../workspace/store/run-files/layout.ts';
import { publishSnapshot } from '../../workspace/store/run-files/publish.ts';
import { endSteps } from '../engine/stop.ts';

/** The workflow's description, or undefined if the workflow is closed or does not exist. */
export async function describeOpen(
  client: Client,
  workflowId: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    const description = await client.workflow.getHandle(workflowId).describe();
    return ['RUNNING', 'CONTINUED_AS_NEW'].includes(description.status.name) ? description : undefined;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** Fails the activities that a dead worker was running, so that Temporal retries them without waiting for a timeout. */
export async function releaseOrphans(client: Client, workflowId: string, identity: string): Promise<void> {
  const { pendingActivities, pendingChildren } = (await describeOpen(client, workflowId))?.raw ?? {};
  const orphans = pendingActivities?.filter(
    (activity) => activity.lastStartedTime && activity.lastWorkerIdentity !== identity,
  );
  const failure = ApplicationFailure.create({
    message: 'Its worker died.',
    type: 'WorkerDied',
    nextRetryDelay: '10ms',
  });
  await Promise.allSettled([
    ...(orphans ?? []).map(({ activityId }) =>
      client.activity.fail({ workflowId, activityId: activityId ?? '' }, failure),
    ),
    ...(pendingChildren ?? []).map((child) => releaseOrphans(client, child.workflowId ?? '', identity)),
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
