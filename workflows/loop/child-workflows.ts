import { executeChild, type Workflow, type WorkflowResultType, workflowInfo } from '@temporalio/workflow';
import type { ActiveAgent } from '../../domain/run/state.ts';
import { oneLine, slug } from '../../domain/text.ts';
import { signedResult } from '../shared/interceptors.ts';
import type { Run } from '../shared/run/run.ts';
import { agentReason, agentSummary, searchAttributes } from '../shared/ui-labels.ts';

/** Runs a child workflow for an agent's task. Its id is `RUN/TASK/NAME-N`, where N is the attempt's number. */
export async function runChild<Child extends Workflow>(
  { state, project }: Run,
  agent: ActiveAgent,
  { type, name = type }: { type: string; name?: string },
  input: Parameters<Child>[0],
): Promise<WorkflowResultType<Child>> {
  const { taskId, sequence, number } = agent.key;
  // Different task ids can have the same slug, so a changed id gets the sequence number too.
  const task = slug(taskId) === taskId ? taskId : `${slug(taskId)}~${sequence}`;
  const result = await executeChild(type, {
    workflowId: `${workflowInfo().workflowId}/${task}/${name}-${number}`,
    args: [input],
    workflowTaskTimeout: workflowInfo().taskTimeoutMs,
    staticSummary: agentSummary(state, agent),
    staticDetails: agentReason(state, agent),
    typedSearchAttributes:
      project === null ? [] : searchAttributes({ RalphProject: project, RalphTask: oneLine(taskId) }),
  });
  return signedResult(result, type);
}
