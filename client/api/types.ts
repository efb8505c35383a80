// The types from lower layers that appear in the API's arguments and results.
export type { Question, RequestOutcome, TranscriptEntry } from '../../domain/agent/conversation/entries.ts';
export type { ChatEvent } from '../../domain/agent/conversation/events.ts';
export type { AgentEvent } from '../../domain/agent/provider.ts';
export type { SensitiveSetting } from '../../domain/config/trust.ts';
export type { PhaseName } from '../../domain/pipeline/pipeline.ts';
export type { Diagnosis } from '../../domain/recovery/playbook.ts';
export type { RunEvent, StampedEvent } from '../../domain/reporting/events.ts';
export type { Status, TaskStatus, TaskView } from '../../domain/reporting/status.ts';
export type { Span } from '../../domain/reporting/timeline.ts';
export type { PipelineJob, RunOptions } from '../../domain/run/spec.ts';
export type { Usage } from '../../domain/run/spending/usage.ts';
export type { ActiveAgent, RunState } from '../../domain/run/state.ts';
export type { RecordedVerdict, TaskProof } from '../../domain/verification/evidence.ts';
export type { ReviewFinding } from '../../domain/verification/review/review.ts';
export type { Checkout } from '../../workspace/store/checkout.ts';
