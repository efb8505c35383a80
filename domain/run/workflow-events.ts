// The events that a run's workflow emits. They carry codes; reporting/text/event.ts turns them into `RunEvent`s.

import type { ProviderName } from '../agent/provider.ts';
import { type ToolStats, workRef } from '../attempt/attempt.ts';
import type { Failure } from '../attempt/failure.ts';
import type { AttemptOutcome, AttemptResult } from '../attempt/outcome.ts';
import type { AttemptClass, TaskRecord, Trigger } from '../attempt/task-record.ts';
import type { NotChosen } from '../candidates/standings.ts';
import type { PipelineCall } from '../pipeline/pipeline.ts';
import {
  causeOf,
  type PersonAction,
  personActionFor,
  refOf,
  type SetAsideCause,
} from '../recovery/dead-letter.ts';
import type { DiagnosisOutcome } from '../recovery/remediation.ts';
import type { DoneChecksResult, FailingChecks, Regression } from '../regressions/regression.ts';
import type { RunEvent } from '../reporting/events.ts';
import { backoffOf, freeProvider, waitingFor } from '../scheduling/provider-backoff.ts';
import type { Proof } from '../verification/proof.ts';
import { type ActiveAgent, lastAllowedAttempt, type RunState, recordOf } from './state.ts';
import type { StopReason } from './stop-reason.ts';

export type WorkflowEvent =
  // These are shown as they are.
  | Extract<
      RunEvent,
      { event: 'iteration' | 'queued' | 'diagnosis' | 'phase' | 'waiting' | 'fallback' | 'notice' }
    >
  | {
      event: 'attempt_ended';
      n: number;
      taskId: string;
      attempt: number;
      /** Which of the attempt's candidates has ended, if it has several. */
      candidate?: number;
      /** Why another candidate stands for the attempt, and the ref of this one's work. */
      notChosen?: { why: NotChosen['why']; ref: string };
      outcome: AttemptOutcome['kind'];
      class: AttemptClass | null;
      failure: Failure | null;
      /** The provider's own message, if it refused the work. */
      providerError: string | null;
      landed: string[];
      proof: Proof | null;
      unfinished: string | null;
      durationMs: number;
      stats: ToolStats;
    }
  | { event: 'batched_task_failed'; taskId: string; failure: Failure }
  | { event: 'runner_up'; taskId: string }
  | { event: 'diagnosis_started'; n: number; taskId: string; trigger: Trigger }
  | {
      event: 'diagnosis_failed' | 'keep_work_failed' | 'regression_review_failed';
      taskId: string;
      detail: string;
    }
  | { event: 'regression'; status: 'found' | 'replaced' | 'reopened'; regression: Regression }
  | { event: 'done_checks_failing'; failing: FailingChecks }
  | {
      event: 'task_set_aside';
      taskId: string;
      status: 'dead_letter' | 'blocked';
      cause: SetAsideCause;
      ref: string | null;
      action: PersonAction;
    }
  | { event: 'fallback_unusable'; provider: ProviderName; detail: string }
  | { event: 'call_failed'; call: PipelineCall; detail: string }
  | { event: 'announcement_failed'; detail: string }
  | { event: 'paused' | 'resumed' }
  | { event: 'stopping'; agents: number }
  | {
      event: 'run_stopped';
      stopReason: StopReason;
      tasksDone: number;
      attemptsSinceLanding: number;
      durationMs: number;
    };

export function agentStartedEvent(state: RunState, agent: ActiveAgent): WorkflowEvent {
  const { role, key, title, batchedTaskIds, provider, slot } = agent;
  const { sequence: n, taskId, number: attempt } = key;
  if (role === 'diagnose')
    return {
      event: 'diagnosis_started',
      n,
      taskId,
      trigger: recordOf(state, taskId)?.recovery.due ?? 'asked',
    };
  return {
    event: 'iteration',
    n,
    phase: 'starting',
    taskId,
    title,
    attempt,
    lastAttempt: Math.max(attempt, lastAllowedAttempt(state, taskId)),
    ...(agent.candidate && { candidate: agent.candidate.number, candidates: agent.candidate.of }),
    with: batchedTaskIds,
    slot,
    fallback: provider === state.providers[0] ? null : provider,
  };
}

export function attemptEndedEvents(
  { key, since, provider, candidate }: ActiveAgent,
  after: RunState,
  { outcome, stats, unfinished = null }: AttemptResult,
  now: number,
): WorkflowEvent[] {
  const { taskId } = key;
  const failed = recordOf(after, taskId)?.history.find(
    (one) => one.key.sequence === key.sequence && one.key.runId === key.runId,
  );
  const landed = outcome.kind === 'landed' ? outcome : undefined;
  const failedTasks = landed?.failedTasks ?? [];
  const failedIds = landed ? failedTasks.map(({ task }) => task.id) : failed ? [taskId] : [];
  const hasRunnerUp = outcome.kind === 'refused' && !failed && !!recordOf(after, taskId)?.runnersUp;
  const wasVerifying = 'recheck' in outcome && !!outcome.recheck;
  return [
    {
      event: 'attempt_ended',
      n: key.sequence,
      taskId,
      attempt: key.number,
      ...(candidate && { candidate: candidate.number }),
      ...(outcome.kind === 'not_chosen' && { notChosen: { why: outcome.why, ref: workRef(key) } }),
      outcome: outcome.kind,
      class: failed?.class ?? (landed ? 'complete' : null),
      failure: 'failure' in outcome ? outcome.failure : null,
      providerError: 'reason' in outcome ? outcome.reason : null,
      landed: landed?.taskIds ?? [],
      proof: landed?.proof ?? null,
      // A provider's refusal is not the builder's fault, and is reported as `providerError`.
      unfinished: 'reason' in outcome ? null : unfinished,
      durationMs: now - since,
      stats,
    },
    ...failedTasks.map(
      ({ task, failure }): WorkflowEvent => ({ event: 'batched_task_failed', taskId: task.id, failure }),
    ),
    ...(hasRunnerUp ? [{ event: 'runner_up', taskId } as const] : []),
    ...failedIds.flatMap((id) => setAsideEvents(recordOf(after, id))),
    ...backoffEvents((wasVerifying && after.reviewer) || provider, after, now),
  ];
}

/** `outcome` is undefined if the diagnosis was interrupted. */
export function diagnosisEndedEvents(
  { key: { taskId }, provider }: ActiveAgent,
  after: RunState,
  outcome: DiagnosisOutcome | undefined,
  now: number,
): WorkflowEvent[] {
  if (!outcome) return backoffEvents(provider, after, now);
  const record = recordOf(after, taskId);
  if (outcome.kind === 'failed')
    return [{ event: 'diagnosis_failed', taskId, detail: outcome.reason }, ...setAsideEvents(record)];
  const { category, confidence, summary } = outcome.diagnosis;
  const applied = !record?.setAside || record.recovery.remedy === null;
  return [
    { event: 'diagnosis', taskId, category, confidence, summary, remedy: outcome.remedy, applied },
    ...setAsideEvents(record),
  ];
}

export function doneTasksCheckedEvents(result: DoneChecksResult): WorkflowEvent[] {
  if ('found' in result)
    return [{ event: 'regression', status: 'found', regression: result.found.regression }];
  return result.failing ? [{ event: 'done_checks_failing', failing: result.failing }] : [];
}

/** Empty while a diagnosis is due, because its remedy may put the task back in the queue. */
export function setAsideEvents(record: TaskRecord | undefined): WorkflowEvent[] {
  if (!record?.setAside || record.recovery.due) return [];
  const { taskId, setAside: status } = record;
  const [cause, ref, action] = [causeOf(record), refOf(record), personActionFor(record)];
  return [{ event: 'task_set_aside', taskId, status, cause, ref, action }];
}

/** Reports that a provider has refused work, and whether the run falls back to another or waits. */
export function backoffEvents(provider: ProviderName, after: RunState, now: number): WorkflowEvent[] {
  const backoff = backoffOf(after, provider);
  if (!backoff || after.stopping || after.stopReason || after.pendingStop) return [];
  const iso = (time: number): string => new Date(time).toISOString();
  const { reason, until, times: tries } = backoff;
  const fallback = freeProvider(after, now);
  if (fallback && until !== null)
    return [{ event: 'fallback', from: provider, to: fallback, until: iso(until), reason }];
  const events: WorkflowEvent[] =
    until === null ? [{ event: 'fallback_unusable', provider, detail: reason }] : [];
  const next = !fallback && waitingFor(after);
  if (next) events.push({ event: 'waiting', until: iso(next.until), reason: next.reason, tries });
  return events;
}

/** Reports a pause, a resume or a requested stop. */
export function commandEvents(before: RunState, after: RunState): WorkflowEvent[] {
  if (after.stopping !== before.stopping)
    return [after.stopping ? { event: 'stopping', agents: after.active.length } : { event: 'resumed' }];
  return after.paused === before.paused ? [] : [{ event: after.paused ? 'paused' : 'resumed' }];
}

export function runStoppedEvent(state: RunState, stopReason: StopReason, now: number): WorkflowEvent {
  const { tasksDone, attemptsSinceLanding, startedAt } = state;
  return { event: 'run_stopped', stopReason, tasksDone, attemptsSinceLanding, durationMs: now - startedAt };
}
