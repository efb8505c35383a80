import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  startChild,
  type Workflow,
  type WorkflowResultType,
  workflowInfo,
} from '@temporalio/workflow';
import { resultOfRefusal } from '../../domain/run/refusal.ts';
import type { ActiveAgent } from '../../domain/run/state.ts';
import { oneLine, slug } from '../../domain/text.ts';
import { children } from '../shared/activities.ts';
import { signedResult } from '../shared/interceptors.ts';
import type { AgentProgress } from '../shared/messages.ts';
import type { Run } from '../shared/run/run.ts';
import { agentReason, agentSummary, searchAttributes } from '../shared/ui-labels.ts';

export interface ChildName {
  type: string;
  /** The name in the workflow's id. The default is the workflow's type. */
  name?: string;
}

type StartedChild = NonNullable<AgentProgress['child']>;

/** Starts a child workflow for an agent's task. Its id is `RUN/TASK/NAME-N`, where N is the attempt's number. */
export async function startChildOf<Child extends Workflow>(
  { state, project }: Run,
  agent: ActiveAgent,
  { type, name = type }: ChildName,
  input: Parameters<Child>[0],
): Promise<StartedChild & { result: () => Promise<WorkflowResultType<Child>> }> {
  const { runId, taskId, sequence, number } = agent.key;
  // Different task ids can have the same slug, so a changed id gets the sequence number too.
  const task = slug(taskId) === taskId ? taskId : `${slug(taskId)}~${sequence}`;
  const candidate = agent.candidate?.number ?? 1;
  const suffix = candidate > 1 ? `-candidate-${candidate}` : '';
  const workflowId = `${workflowInfo().workflowId}/${task}/${name}-${number}${suffix}`;
  const start = () =>
    startChild(type, {
      workflowId,
      args: [input],
      // The child must outlive continue-as-new. A run that closes in any ordinary way ends its children first.
      parentClosePolicy: ParentClosePolicy.ABANDON,
      workflowTaskTimeout: workflowInfo().taskTimeoutMs,
      staticSummary: agentSummary(state, agent),
      staticDetails: agentReason(state, agent),
      typedSearchAttributes:
        project === null ? [] : searchAttributes({ RalphProject: project, RalphTask: oneLine(taskId) }),
    });
  const handle = await start().catch(async (error) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    // An earlier run was terminated, and has left a child with this id.
    await children.terminateChild({ runId, workflowId });
    return start();
  });
  return {
    workflowId,
    executionId: handle.firstExecutionRunId,
    result: async () =>
      signedResult((await handle.result().catch(resultOfRefusal)) as WorkflowResultType<Child>, type),
  };
}

/**
 * Waits for a child that was started before continue-as-new. Results, failures and cancellation work as for
 * any other child.
 */
export async function awaitEarlierChild<Child extends Workflow>(
  { state: { runId } }: Run,
  { type }: ChildName,
  { workflowId, executionId }: StartedChild,
): Promise<WorkflowResultType<Child>> {
  const cancelChild = () => getExternalWorkflowHandle(workflowId, executionId).cancel();
  // The request fails if the child has ended already.
  CancellationScope.current().cancelRequested.catch(() =>
    CancellationScope.nonCancellable(cancelChild).catch(() => {}),
  );
  try {
    const { result } = await CancellationScope.nonCancellable(() =>
      // A worker finds the run's earlier children by these activities' ids.
      children.awaitChild.executeWithOptions({ activityId: workflowId, summary: `Wait for the ${type}` }, [
        { runId, workflowId, executionId },
      ]),
    );
    return signedResult(result as WorkflowResultType<Child>, type);
  } catch (error) {
    const cause = error instanceof ActivityFailure ? error.cause : undefined;
    throw (cause instanceof ApplicationFailure && cause.type === 'ChildFailed' && cause.cause) || error;
  }
}
