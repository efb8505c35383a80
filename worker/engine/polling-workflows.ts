// Starts and signals the `pullRequest` and `backlog` workflows, on any server.
import type { Client } from '@temporalio/client';
import { POLLING_MESSAGES, type PollingInput, type Subject, subjectOf } from '../../domain/follow/polling.ts';
import { escapeMarkdown, oneLine } from '../../domain/text.ts';
import { FORMAT_MEMO } from '../upgrade/format.ts';

/** A repository has one workflow for each subject, so no two workers can take the same issue or pull request. */
export const pollingWorkflowId = (taskQueue: string, subject: Subject): string =>
  `${taskQueue}:${subject === 'backlog' ? subject : `pull:${subject}`}`;

/** Sends the signal, after starting the workflow with `input` if it is not open. */
export async function signalPollingWorkflow(
  client: Client,
  taskQueue: string,
  input: PollingInput,
  signal: 'restart' | 'stop',
): Promise<void> {
  const { state, rules } = input;
  const summary =
    'number' in state
      ? `#${state.number}: ${state.title}`
      : `Issues labelled ${'label' in rules && rules.label}`;
  await client.workflow.signalWithStart('number' in state ? 'pullRequest' : 'backlog', {
    workflowId: pollingWorkflowId(taskQueue, subjectOf(input)),
    taskQueue,
    args: [input],
    signal: POLLING_MESSAGES[signal],
    signalArgs: [input],
    workflowTaskTimeout: '10s',
    memo: FORMAT_MEMO,
    staticSummary: escapeMarkdown(oneLine(summary, 90)),
  });
}
