export const EXIT = { done: 0, needsPerson: 1, workLeft: 2, cannotStart: 3 } as const;

export const ENDINGS = {
  done: { phase: 'done', exitCode: EXIT.done },
  set_aside: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  provider: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  alarm: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  approval: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  /** A pipeline's review, or its remote, stands in the way. */
  held: { phase: 'needs_you', exitCode: EXIT.needsPerson },
  red: { phase: 'failed', exitCode: EXIT.needsPerson },
  error: { phase: 'failed', exitCode: EXIT.needsPerson },
  cannot_start: { phase: 'failed', exitCode: EXIT.cannotStart },
  iteration_limit: { phase: 'stopped', exitCode: EXIT.workLeft },
  budget: { phase: 'stopped', exitCode: EXIT.workLeft },
  stopped: { phase: 'stopped', exitCode: EXIT.workLeft },
  interrupted: { phase: 'interrupted', exitCode: EXIT.workLeft },
} as const;

export type EndReason = keyof typeof ENDINGS;

/** Why a run has nothing more to do by itself, and what the user can do next. */
export interface Ending {
  reason: EndReason;
  message: string;
  next: string;
}

export const STOPPED: Ending = {
  reason: 'stopped',
  message: 'Stopped on request. Unfinished work is kept.',
  next: 'Carry on with `ralph resume`.',
};

export const INTERRUPTED: Ending = {
  reason: 'interrupted',
  message: "The run's processes are gone. Its work is kept.",
  next: 'Carry on with `ralph resume`.',
};

/** Such a run stays open, so that a signal can revive it. */
export function awaitsPerson(ending: Ending): boolean {
  return ENDINGS[ending.reason].phase === 'needs_you';
}
