// Anyone who can reach the server can start a workflow or complete an activity, so workflows act only on signed data.
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  proxySinks,
  uuid4,
  type WorkflowInterceptors,
} from '@temporalio/workflow';
import { isSignedObject, UNSIGNED_INPUT, type WithCallId } from '../../domain/run/signed-payload.ts';
import type { WorkerSinks } from './messages.ts';
import { routingInterceptor } from './routing.ts';
import { isHostLost } from './worker-lease.ts';

function requireSigned(value: unknown, what: string): unknown {
  if (isSignedObject(value)) return value;
  throw ApplicationFailure.nonRetryable(
    `Refused ${what}: it is not signed with ralph's key.`,
    UNSIGNED_INPUT,
  );
}

/** Accepts only a result that is signed, and that answers this very call. */
async function callActivity<Input extends { activityType: string; args: unknown[] }>(
  input: Input,
  next: (input: Input) => Promise<unknown>,
): Promise<unknown> {
  const what = `the result of ${input.activityType}`;
  const sent = uuid4();
  const answer = await next({ ...input, args: [{ ...(input.args[0] as object), callId: sent }] });
  const { callId, ...result } = requireSigned(answer, what) as WithCallId;
  if (callId === sent) return result;
  throw ApplicationFailure.nonRetryable(`Refused ${what}: it was signed for another call.`, UNSIGNED_INPUT);
}

/** Tells the worker of a cancellation, so that the activity need not wait for its next heartbeat to learn of it. */
function reportCancellation<Input>(input: Input, next: (input: Input) => Promise<unknown>): Promise<unknown> {
  CancellationScope.current().cancelRequested.catch(() =>
    proxySinks<WorkerSinks>().activities.cancelRequested(),
  );
  return next(input);
}

/**
 * Temporal does not retry an activity that is being cancelled, so the activity fails if its worker dies just then.
 * That is no fault of the task's. A team's lost host stays a failure, because its attempt must be revoked.
 */
async function treatFailureAsCancellation<Input>(
  input: Input,
  next: (input: Input) => Promise<unknown>,
): Promise<unknown> {
  try {
    return await next(input);
  } catch (error) {
    if (error instanceof ActivityFailure && error.retryState === 'CANCEL_REQUESTED' && !isHostLost(error))
      throw new CancelledFailure('Cancelled', [], error);
    throw error;
  }
}

export function interceptors(): WorkflowInterceptors {
  return {
    inbound: [
      {
        async execute(input, next) {
          requireSigned(input.args[0], "the workflow's input");
          return next(input);
        },
      },
    ],
    outbound: [
      routingInterceptor(),
      { scheduleActivity: callActivity, scheduleLocalActivity: callActivity },
      { scheduleActivity: reportCancellation },
      { scheduleActivity: treatFailureAsCancellation },
    ],
  };
}

export function signedResult<Result>(result: Result, workflowType: string): Result {
  return requireSigned(result, `the result of ${workflowType}`) as Result;
}
