// The client imports this file too. It uses no `defineSignal`, so that the client need not load the workflow runtime.
import type { SignalDefinition, Sinks } from '@temporalio/workflow';
import type { AttemptInput, DiagnosisInput, PromptContext } from '../../domain/attempt/attempt.ts';
import type { TaskRecord } from '../../domain/attempt/task-record.ts';
import type { QueuePosition, QueueRequest } from '../../domain/merge-queue/queue.ts';
import type { RemedyContext } from '../../domain/recovery/playbook.ts';
import type { RunState } from '../../domain/run/state.ts';

/** From a verification to its run, with the workflow id to answer to. Ignored unless signed. */
export const queueSignal = { type: 'signal', name: 'queue' } as SignalDefinition<
  [QueueRequest & { replyTo: string }]
>;
/** From a run to a verification. Ignored unless signed. */
export const positionSignal = { type: 'signal', name: 'position' } as SignalDefinition<[QueuePosition]>;

/** Tells the built-in agent that its transcript has a new answer. */
export const answeredSignal = { type: 'signal', name: 'answered' } as SignalDefinition;

/** From a workflow to the worker that runs it. */
export interface WorkerSinks extends Sinks {
  activities: { cancelRequested(): void };
}

/** Keyword search attributes, by which Temporal's UI can list and filter runs. */
export const SEARCH_ATTRIBUTES = ['RalphProject', 'RalphPhase', 'RalphTask'] as const;
export type SearchAttribute = (typeof SEARCH_ATTRIBUTES)[number];

/** What an attempt or a diagnosis was started with. */
export type AgentWork =
  | { role: 'build'; input: AttemptInput; promptContext: PromptContext }
  | { role: 'diagnose'; input: DiagnosisInput; context: RemedyContext; record: TaskRecord };

/** The progress of an attempt or a diagnosis. */
export interface AgentProgress {
  work: AgentWork;
  /** The result of each finished step, by the step's name. */
  steps: Record<string, { result: unknown }>;
  /** The child workflow that it is waiting for. `executionId` is Temporal's run id. */
  child: { workflowId: string; executionId: string } | null;
}

export interface QueueProgress {
  positionsSent: number;
  /** The sequence number of each entry, with the workflow id of its verification. */
  verifications: [number, string][];
}

/** The work that a run carries through continue-as-new. */
export interface WorkUnderWay {
  agents: AgentProgress[];
  queue: QueueProgress;
}

/** The input of the `loop` and `pipeline` workflows. */
export interface RunInput {
  state: RunState;
  /** How many times the state has been published. */
  revision: number;
  /** The value of `RalphProject`, or null if the server does not have ralph's search attributes. */
  project: string | null;
  /** The ids of the commands received, so that none can be replayed. */
  commandIds?: string[];
  underWay?: WorkUnderWay;
  /** After how many events the run continues as new, if not after the usual number. */
  eventsPerHistory?: number;
}
