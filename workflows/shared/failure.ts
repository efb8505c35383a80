import { ApplicationFailure, rootCause, TemporalFailure } from '@temporalio/workflow';
import { UNSIGNED_INPUT } from '../../domain/run/signed-payload.ts';
import type { StopReason } from '../../domain/run/stop-reason.ts';
import { oneLine } from '../../domain/text.ts';

/** Failures that no agent can fix, and that every other task would meet too. */
const STOPS_THE_RUN = ['UserError', 'Obstacle', UNSIGNED_INPUT];

function applicationFailureIn(error: unknown): ApplicationFailure | undefined {
  if (error instanceof ApplicationFailure) return error;
  return error instanceof Error ? applicationFailureIn(error.cause) : undefined;
}

/** Throws anything but a Temporal failure. That is a bug in workflow code, which Temporal retries until it is fixed. */
export function failureMessage(error: unknown, limit: number): string {
  if (!(error instanceof TemporalFailure)) throw error;
  return oneLine(rootCause(error) ?? error.message, limit);
}

export function stopsTheRun(error: unknown): boolean {
  return STOPS_THE_RUN.includes(applicationFailureIn(error)?.type ?? '');
}

/** The stop reason for a failure that retries did not fix. An activity gives its advice as the first detail. */
export function errorStop(error: unknown, started: boolean): StopReason {
  const [advice] = applicationFailureIn(error)?.details ?? [];
  return {
    code: 'error',
    reason: started ? 'error' : 'cannot_start',
    detail: failureMessage(error, 1000),
    advice: typeof advice === 'string' ? advice : null,
  };
}
