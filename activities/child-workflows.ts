// A run's child workflows outlive continue-as-new, but Temporal reports a child's end only to the execution
// that started it.
import { ApplicationFailure, Context } from '@temporalio/activity';
import { type Client, WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { messageOf } from '../domain/errors.ts';
import { resultOfRefusal } from '../domain/run/refusal.ts';
import { isSignedObject } from '../domain/run/signed-payload.ts';
import type { ChildActivities } from './contract.ts';

/** After this long the activity is retried, which adds nothing to the history, so that a worker can shut down. */
const WAIT_MS = 10_000;

export const awaitChild: ChildActivities['awaitChild'] = async ({ workflowId, executionId }) => {
  const { client, cancelled } = Context.current();
  try {
    const result = await client.withDeadline(Date.now() + WAIT_MS, () =>
      Promise.race([
        client.workflow.getHandle(workflowId, executionId).result().catch(resultOfRefusal),
        cancelled,
      ]),
    );
    return { result: isSignedObject(result) ? result : null };
  } catch (error) {
    if (error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError)
      throw ApplicationFailure.create({
        message: messageOf(error),
        type: 'ChildFailed',
        nonRetryable: true,
        cause: error instanceof WorkflowFailedError ? error.cause : undefined,
      });
    throw ApplicationFailure.create({ message: `${workflowId} has not ended yet.`, type: 'ChildRunning' });
  }
};

export async function terminateIfOpen(client: Client, workflowId: string): Promise<void> {
  try {
    await client.workflow.getHandle(workflowId).terminate('Its run has closed.');
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
}

export const terminateChild: ChildActivities['terminateChild'] = async ({ runId, workflowId }) => {
  await terminateIfOpen(Context.current().client, workflowId);
  return { runId };
};
