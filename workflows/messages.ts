import type { QueryDefinition, SignalDefinition } from '@temporalio/common';
import type { RunState } from '../domain/run-state.ts';

// Written out rather than made by defineSignal, so that the CLI does not load the workflow runtime.
const signal = <Args extends unknown[] = []>(name: string): SignalDefinition<Args> =>
  ({ type: 'signal', name }) as SignalDefinition<Args>;

export const pauseSignal = signal('pause');
export const resumeSignal = signal('resume');
export const stopSignal = signal('stop');
export const skipSignal = signal<[{ taskId: string }]>('skip');
/** The hint reaches a prompt, so it counts only when the signal is signed. */
export const requeueSignal = signal<[{ taskId: string; hint?: string }]>('requeue');
/** Counts only when signed. `iterations` is how many more attempts the run may make, or null for no limit. */
export const limitSignal = signal<[{ iterations: number | null }]>('limit');

export const stateQuery = { type: 'query', name: 'state' } as QueryDefinition<RunState>;

/** Keyword search attributes, by which Temporal's UI can list and filter runs. */
export const SEARCH_ATTRIBUTES = ['RalphProject', 'RalphPhase', 'RalphTask'] as const;
export type SearchAttribute = (typeof SEARCH_ATTRIBUTES)[number];

export interface LoopInput {
  state: RunState;
  /** Updates of the mirror so far. */
  revision: number;
  /** The value of `RalphProject`; null on a server that lacks ralph's search attributes. */
  project: string | null;
}
