import { ApplicationFailure, rootCause, TemporalFailure } from '@temporalio/workflow';
import type { Ending } from '../../domain/run/stop-reason.ts';
import { oneLine } from '../../domain/text.ts';

/** Words a failure that retries did not cure. A bug in workflow code is thrown on, for Temporal to retry. */
export function failureEnding(error: unknown, started: boolean): Ending {
  if (!(error instanceof TemporalFailure)) throw error;
  let cause: unknown = error;
  while (cause instanceof Error && !(cause instanceof ApplicationFailure)) cause = cause.cause;
  const [detail] = (cause instanceof ApplicationFailure && cause.details) || [];
  return {
    reason: started ? 'error' : 'cannot_start',
    message: oneLine(rootCause(error) ?? error.message, 1000),
    next: typeof detail === 'string' ? detail : 'Put that right, then carry on with `ralph resume`.',
  };
}
