import type { z } from 'zod';
import type { stopReasonSchema } from './schema.ts';

export const EXIT = { done: 0, needsPerson: 1, workLeft: 2, cannotStart: 3 } as const;

/** The documented values of `reason`, each with the run's state and the exit status. */
export const STOP_CATEGORIES = {
  done: { phase: 'done', exitCode: EXIT.done },
  set_aside: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  provider: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  /** The circuit breaker has tripped. */
  alarm: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  approval: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  /** A pipeline's review or its remote blocks publishing. */
  held: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  red: { phase: 'failed', exitCode: EXIT.needsPerson },
  error: { phase: 'failed', exitCode: EXIT.needsPerson },
  cannot_start: { phase: 'failed', exitCode: EXIT.cannotStart },
  iteration_limit: { phase: 'stopped', exitCode: EXIT.workLeft },
  budget: { phase: 'stopped', exitCode: EXIT.workLeft },
  stopped: { phase: 'stopped', exitCode: EXIT.workLeft },
  interrupted: { phase: 'interrupted', exitCode: EXIT.workLeft },
} as const;

export type StopCategory = keyof typeof STOP_CATEGORIES;

/** Why a run cannot go on by itself. reporting/text/stop.ts puts it into words. */
export type StopReason = z.infer<typeof stopReasonSchema>;

export const STOP_REQUESTED: StopReason = { code: 'stop_requested', reason: 'stopped' };
export const WORKFLOW_LOST: StopReason = { code: 'workflow_lost', reason: 'interrupted' };

/** Whether the run's workflow stays open, so that a command can continue it. */
export function awaitsPerson({ reason }: Pick<StopReason, 'reason'>): boolean {
  return STOP_CATEGORIES[reason].phase === 'needs_you';
}
