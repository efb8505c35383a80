import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { messageOf, Obstacle, UserError } from '../domain/errors.ts';
import { isSignedObject, UNSIGNED_INPUT } from '../domain/run/signed-payload.ts';
import { withCancellation } from '../workspace/git/cancellation.ts';
import { mask } from '../workspace/sandbox/secrets.ts';
import { fullDisk } from '../workspace/store/disk.ts';

/** Cancellation arrives in the replies to heartbeats, so this is how quickly a stop is noticed. */
const HEARTBEAT_MS = 100;
/** Enough for a lock that another git command holds. Retries after a crash do not count. */
const ERRORS_TOLERATED = 5;

const LONGEST_RETRY_MS = 60_000;
/** These end processes or tell the user, which a full disk must not prevent. */
const NEED_NO_ROOM = [
  'keepWork',
  'endDiagnosis',
  'endCalls',
  'endConversation',
  'leaveSeat',
  'notify',
  'mirror',
];

export type ActivityWrapper = <Request, Result>(
  body: (request: Request, signal: AbortSignal) => Promise<Result>,
) => (request: Request) => Promise<Result>;

/** What every activity has around it: only signed input, a heartbeat, and errors that say whether to retry. */
export function activityWrapper(disks: string[]): ActivityWrapper {
  const errors = new Map<string, number>();

  const asFailure = (error: unknown, { info, cancellationSignal }: Context): Error => {
    if (cancellationSignal.aborted) return new CancelledFailure('Cancelled');
    if (error instanceof ApplicationFailure) return error;
    // Whatever fails while the disk is full is put down to that.
    const obstacle = error instanceof Obstacle ? error : fullDisk(disks);
    if (obstacle) {
      const { message, next } = obstacle;
      const nextRetryDelay = Math.min(info.attempt * 500, LONGEST_RETRY_MS);
      return ApplicationFailure.create({ message, type: 'Obstacle', details: [next], nextRetryDelay });
    }
    if (error instanceof UserError)
      return ApplicationFailure.nonRetryable(mask(error.message), error.name, error.next);
    const activity = `${info.workflowExecution?.runId}/${info.activityId}`;
    const count = (errors.get(activity) ?? 0) + 1;
    errors.set(activity, count);
    return ApplicationFailure.create({
      message: mask(messageOf(error)),
      nonRetryable: count >= ERRORS_TOLERATED,
    });
  };

  return (body) => async (request) => {
    if (!isSignedObject(request))
      throw ApplicationFailure.nonRetryable(
        "Refused the activity's input: it is not signed with ralph's key.",
        UNSIGNED_INPUT,
      );
    const context = Context.current();
    const heart = context.info.isLocal ? undefined : setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    try {
      const full = !NEED_NO_ROOM.includes(context.info.activityType) && fullDisk(disks);
      if (full) throw full;
      return await withCancellation(context.cancellationSignal, () =>
        body(request, context.cancellationSignal),
      );
    } catch (error) {
      throw asFailure(error, context);
    } finally {
      clearInterval(heart);
    }
  };
}
