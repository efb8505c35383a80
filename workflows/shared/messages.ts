import type { QueryDefinition, SignalDefinition } from '@temporalio/common';
import type { QueuePosition, QueueRequest } from '../../domain/merge-queue/queue.ts';
import type { RunState } from '../../domain/run/state.ts';

// The signals are the requests of domain/run/commands.ts. This is written out rather than made by defineQuery,
// so that the CLI does not load the workflow runtime.
export const stateQuery = { type: 'query', name: 'state' } as QueryDefinition<RunState>;

/** Between the loop and its attempts. Each is ignored unless signed. */
export const queueSignal = { type: 'signal', name: 'queue' } as SignalDefinition<[QueueRequest]>;
export const placeSignal = { type: 'signal', name: 'place' } as SignalDefinition<[QueuePosition]>;

/** To the built-in agent. The answer itself is in its transcript. */
export const answeredSignal = { type: 'signal', name: 'answered' } as SignalDefinition;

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
