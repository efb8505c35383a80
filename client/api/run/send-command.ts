import { randomUUID } from 'node:crypto';
import {
  ApplicationFailure,
  type Client,
  WorkflowFailedError,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from '@temporalio/client';
import { UserError } from '../../../domain/errors.ts';
import { describeRejection } from '../../../domain/reporting/text/command.ts';
import {
  COMMAND_REJECTED,
  type Command,
  type CommandResult,
  type Rejection,
} from '../../../domain/run/commands.ts';
import { RunClosedError } from './run-closed.ts';

/** Long enough for a worker to start, or for a frozen one to be replaced. */
const ANSWER_TIMEOUT_MS = 60_000;

const CLOSE_TIMEOUT_MS = 30_000;

interface RunAddress {
  workflowId: string;
  runId: string;
}

/** Sends commands in order, and returns the last result. */
export async function sendInOrder(
  client: Client,
  run: RunAddress,
  commands: readonly Command[],
): Promise<CommandResult> {
  let result: CommandResult = { activeAgents: 0 };
  let hasActed = false;
  for (const command of commands) {
    try {
      result = await sendCommand(client, run, command);
    } catch (error) {
      // An earlier command may have let the run finish, in which case there is nothing left to resume.
      if (!(error instanceof RunClosedError && hasActed && command.kind === 'resume')) throw error;
    }
    hasActed ||= command.kind !== 'limit';
  }
  return result;
}

export async function cancelRun(client: Client, workflowId: string): Promise<void> {
  await client.workflow
    .getHandle(workflowId)
    .cancel()
    .catch((error) => {
      throw error instanceof WorkflowNotFoundError ? new RunClosedError() : error;
    });
}

/** Resolves to false if the workflow is still open after half a minute. */
export async function waitUntilClosed(client: Client, workflowId: string): Promise<boolean> {
  return client
    .withDeadline(Date.now() + CLOSE_TIMEOUT_MS, () => client.workflow.getHandle(workflowId).result())
    .then(
      () => true,
      (error) => error instanceof WorkflowFailedError,
    );
}

/** Sends an Update. It resolves once the run has applied and published the command, and throws if the run refuses it. */
async function sendCommand(
  client: Client,
  { workflowId, runId }: RunAddress,
  command: Command,
): Promise<CommandResult> {
  const id = randomUUID();
  const update = { args: [{ command, runId, id }] as [unknown], updateId: id };
  try {
    return await client.withDeadline(Date.now() + ANSWER_TIMEOUT_MS, () =>
      client.workflow.getHandle(workflowId).executeUpdate<CommandResult, [unknown]>(command.kind, update),
    );
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) throw new RunClosedError();
    if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError)
      throw new UserError(
        `The run did not answer the ${command.kind} command within a minute.`,
        'See `ralph status` for whether it took effect, and `ralph doctor` for the state of the worker.',
      );
    const cause = error instanceof WorkflowUpdateFailedError && error.cause;
    if (!(cause instanceof ApplicationFailure) || cause.type !== COMMAND_REJECTED) throw error;
    const rejection = cause.details?.[0] as Rejection;
    if (rejection === 'run_closed') throw new RunClosedError();
    const { message, next } = describeRejection(rejection, command);
    throw new UserError(message, next);
  }
}
