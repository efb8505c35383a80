import { type ActivityOptions, executeChild, workflowInfo } from '@temporalio/workflow';
import type { ConversationRequest } from '../../activities/contract.ts';
import type { agent } from '../agent/index.ts';

interface AgentActivity<Request, Result> {
  executeWithOptions(options: ActivityOptions, args: [Request]): Promise<Result>;
}

function needsConversation(result: object): result is ConversationRequest {
  return 'conversation' in result;
}

/**
 * Runs an activity that starts an agent. If that is the built-in agent, the activity only prepares a
 * conversation. The conversation runs as a child workflow, and the activity then runs again to read its result.
 */
export async function runAgentActivity<Request, Result extends object>(
  activity: AgentActivity<Request, Result | ConversationRequest>,
  summary: string,
  request: NoInfer<Request>,
): Promise<Result> {
  for (let label = summary; ; label = `${summary}: its result`) {
    const result = await activity.executeWithOptions({ summary: label }, [request]);
    if (!needsConversation(result)) return result;
    const { name, conversation } = result;
    await executeChild<typeof agent>('agent', {
      workflowId: `${workflowInfo().workflowId}/${name}`,
      args: [conversation],
      workflowTaskTimeout: workflowInfo().taskTimeoutMs,
      staticSummary: summary,
    });
  }
}
