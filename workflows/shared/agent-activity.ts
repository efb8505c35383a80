import { ChildWorkflowCancellationType, executeChild, workflowInfo } from '@temporalio/workflow';
import type { ConversationRequest } from '../../activities/contract.ts';
import type { agent } from '../agent/index.ts';
import { perform, type Request, type Result } from './activities.ts';

type RoleActivity = 'runAgent' | 'review' | 'diagnose' | 'runPrelude' | 'ask';

/** Runs an activity that has an agent in it. The built-in agent works as a child, between two runs of the activity. */
export async function performRole<Name extends RoleActivity>(
  name: Name,
  summary: string,
  request: Request<Name>,
): Promise<Exclude<Result<Name>, ConversationRequest>> {
  for (let label = summary; ; label = `${summary}: its result`) {
    const result: Result<RoleActivity> = await perform(name, label, request);
    if (!('conversation' in result)) return result as Exclude<Result<Name>, ConversationRequest>;
    await executeChild<typeof agent>('agent', {
      workflowId: `${workflowInfo().workflowId}/${result.name}`,
      args: [result.conversation],
      cancellationType: ChildWorkflowCancellationType.WAIT_CANCELLATION_COMPLETED,
      workflowTaskTimeout: workflowInfo().taskTimeoutMs,
      staticSummary: summary,
    });
  }
}
