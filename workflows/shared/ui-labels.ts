// The summaries and details that Temporal's UI shows, in Markdown. No decision depends on them.
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import { lastFailure, type TaskRecord, TRIGGERS } from '../../domain/attempt/task-record.ts';
import { PHASES } from '../../domain/pipeline/pipeline.ts';
import { causeOf } from '../../domain/recovery/dead-letter.ts';
import { describeFailure } from '../../domain/reporting/text/failure.ts';
import { stopMessage } from '../../domain/reporting/text/stop.ts';
import { describeUsage } from '../../domain/run/spending/usage.ts';
import {
  type ActiveAgent,
  lastAllowedAttempt,
  phaseOf,
  type RunState,
  recordOf,
} from '../../domain/run/state.ts';
import { waitingFor } from '../../domain/scheduling/provider-backoff.ts';
import { escapeMarkdown, oneLine } from '../../domain/text.ts';
import type { SearchAttribute } from './messages.ts';

const SET_ASIDE_SHOWN = 20;

export function searchAttributes(values: Partial<Record<SearchAttribute, string>>): SearchAttributePair[] {
  return Object.entries(values).map(([name, value]) => ({
    key: defineSearchAttributeKey(name, 'KEYWORD'),
    value,
  }));
}

export function agentSummary(state: RunState, { key, title, role }: ActiveAgent): string {
  if (role === 'diagnose') return escapeMarkdown(`Diagnosing ${oneLine(key.taskId, 60)}`);
  if (role === 'review') return escapeMarkdown(`Reviewing the broken check of ${oneLine(key.taskId, 60)}`);
  const last = Math.max(key.number, lastAllowedAttempt(state, key.taskId));
  return escapeMarkdown(
    oneLine(`${oneLine(key.taskId, 30)}, attempt ${key.number} of ${last}: ${title}`, 90),
  );
}

/** Why the agent was started. */
export function agentReason(state: RunState, { key, role }: ActiveAgent): string {
  const record = recordOf(state, key.taskId);
  if (role === 'diagnose') return `Because ${TRIGGERS[record?.recovery.due ?? 'asked']}.`;
  if (role === 'review' || record?.regression) return "A later task broke this task's check.";
  const failure = lastFailure(record);
  return failure
    ? `The last attempt did not land: ${escapeMarkdown(describeFailure(failure))}`
    : 'It is next by dependencies, priority and order.';
}

function deadLetterDetails(record: TaskRecord): string {
  const {
    taskId,
    title = '',
    recovery: { diagnosis },
  } = record;
  const lines = [
    `Why: ${describeFailure(causeOf(record))}`,
    ...(diagnosis ? [`Diagnosis: ${diagnosis.summary}`] : []),
  ];
  const list = lines.map((line) => `- ${escapeMarkdown(oneLine(line, 400))}`).join('\n');
  return `Set aside: ${escapeMarkdown(oneLine(`${taskId} ${title}`, 200))}\n${list}`;
}

/** `notice` says why the last signal was ignored. */
export function runDetails(state: RunState, notice?: string): string {
  const { counts, active, stopReason } = state;
  const queue = state.queue.map(({ taskId }) => oneLine(taskId, 30));
  const backoff = active.length === 0 && waitingFor(state);
  const progress = counts ? `${counts.done} of ${counts.total} tasks done` : 'reading the plan';
  const setAside = state.records.filter((record) => record.setAside).slice(0, SET_ASIDE_SHOWN);
  return [
    `**${phaseOf(state)}**: ${progress}; ${describeUsage(state.usage)}`,
    notice && `**Notice**: ${escapeMarkdown(notice)}`,
    state.pipeline && `Pipeline: ${PHASES[state.pipeline.phase]}`,
    ...active.map((agent) => `Now: ${agentSummary(state, agent)}\n\nWhy: ${agentReason(state, agent)}`),
    queue.length > 0 && escapeMarkdown(`Merge queue: ${queue.join(', ')}`),
    backoff && `Waiting until ${new Date(backoff.until).toISOString()}: ${escapeMarkdown(backoff.reason)}`,
    stopReason && escapeMarkdown(stopMessage(stopReason)),
    ...setAside.map(deadLetterDetails),
  ]
    .filter(Boolean)
    .join('\n\n');
}
