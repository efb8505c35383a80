import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { messageOf, Obstacle, UserError } from '../domain/errors.ts';
import { isSignedObject, UNSIGNED_INPUT, type WithCallId } from '../domain/run/signed-payload.ts';
import { withCancellation } from '../workspace/git/launcher/cancellation.ts';
import { mask } from '../workspace/secrets/mask.ts';
import { fullDisk } from '../workspace/store/disk.ts';
import type { Activities, TeamActivities } from './contract.ts';
import { startHeartbeats } from './heartbeat.ts';

/**
 * From this attempt on, an unexpected error is final. The earlier retries last long enough for another git
 * process to release a lock.
 */
const LAST_ATTEMPT_AFTER_ERROR = 5;
const LONGEST_OBSTACLE_DELAY_MS = 60_000;

/** These stop processes or inform the user, which a full disk must not prevent. */
const RUN_ON_FULL_DISK: readonly string[] = [
  'awaitChild',
  'keepWork',
  'endDiagnosis',
  'endRegressionReview',
  'endCalls',
  'endConversation',
  'releaseLease',
  'notify',
  'publishState',
  'timeAsleep',
] satisfies (keyof Activities | keyof TeamActivities)[];

export type ActivityWrapper = <Request, Result>(
  body: (request: Request, signal: AbortSignal) => Promise<Result>,
) => (request: Request) => Promise<Result>;

/** Gives an activity what all of them need: a check of the input's signature, heartbeats, and typed failures. */
export function activityWrapper(disks: string[]): ActivityWrapper {
  return (body) => async (request) => {
    if (!isSignedObject(request))
      throw ApplicationFailure.nonRetryable(
        "Refused the activity's input: it is not signed with ralph's key.",
        UNSIGNED_INPUT,
      );
    const context = Context.current();
    const { info, cancellationSignal: signal } = context;
    const stopHeartbeats = info.isLocal ? undefined : startHeartbeats(context);
    try {
      const full = !RUN_ON_FULL_DISK.includes(info.activityType) && fullDisk(disks);
      if (full) throw full;
      const result = await withCancellation(signal, () => body(request, signal));
      return { ...maskResult(result), callId: (request as WithCallId).callId };
    } catch (error) {
      throw toFailure(error, context, disks);
    } finally {
      stopHeartbeats?.();
    }
  };
}

/** Workflows pass these fields on to other activities, which need them unchanged. */
const IDENTIFIER =
  /^(?:id|\w+Ids?|kind|code|dependsOn|branch|target|remote|folder|commit|tree|head|base|onto|fingerprint)$/;

/** Masks an activity's result, and so everything that a workflow stores, publishes or sends on. */
function maskResult<Result>(result: Result): Result {
  if (typeof result === 'string') return mask(result) as Result;
  if (Array.isArray(result)) return result.map(maskResult) as Result;
  if (typeof result !== 'object' || result === null) return result;
  const fields = Object.entries(result).map(([name, value]) => [
    name,
    IDENTIFIER.test(name) ? value : maskResult(value),
  ]);
  return Object.fromEntries(fields);
}

/** Whether an unexpected error in the current activity would no longer be retried. */
export function isLastAttempt(): boolean {
  return Context.current().info.attempt >= LAST_ATTEMPT_AFTER_ERROR;
}

function toFailure(error: unknown, { info, cancellationSignal }: Context, disks: string[]): Error {
  if (cancellationSignal.aborted) return new CancelledFailure('Cancelled');
  if (error instanceof ApplicationFailure) return error;
  // Any error while the disk is full is assumed to be caused by that.
  const obstacle = error instanceof Obstacle ? error : fullDisk(disks);
  if (obstacle) {
    const { message, next } = obstacle;
    const nextRetryDelay = Math.min(info.attempt * 500, LONGEST_OBSTACLE_DELAY_MS);
    return ApplicationFailure.create({
      message: mask(message),
      type: 'Obstacle',
      details: [mask(next)],
      nextRetryDelay,
    });
  }
  if (error instanceof UserError)
    return ApplicationFailure.nonRetryable(mask(error.message), error.name, mask(error.next));
  return ApplicationFailure.create({ message: mask(messageOf(error)), nonRetryable: isLastAttempt() });
}
