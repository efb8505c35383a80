import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import { lastFailure, TRIGGERS } from '../../domain/attempt/task-record.ts';
import { PHASES } from '../../domain/pipeline/pipeline.ts';
import { causeOf } from '../../domain/recovery/dead-letter.ts';
import {
  type ActiveAgent,
  lastAllowedAttempt,
  phaseOf,
  type RunState,
  recordOf,
} from '../../domain/run/state.ts';
import { describeUsage } from '../../domain/run/usage.ts';
import { waitingFor } from '../../domain/scheduling/provider-backoff.ts';
import { escapeMarkdown, oneLine } from '../../domain/text.ts';
import type { SearchAttribute } from './messages.ts';

const SET_ASIDE_SHOWN = 20;

export function attributes(values: Partial<Record<SearchAttribute, string>>): SearchAttributePair[] {
  return Object.entries(values).map(([name, value]) => ({
    key: defineSearchAttributeKey(name, 'KEYWORD'),
    value,
  }));
}

/** One line on an agent at work, in Markdown. */
export function activeSummary(state: RunState, { key, title, role }: ActiveAgent): string {
  if (role === 'diagnose') return escapeMarkdown(`Diagnosing ${oneLine(key.taskId, 60)}`);
  const last = Math.max(key.number, lastAllowedAttempt(state, key.taskId));
  return escapeMarkdown(
    oneLine(`${oneLine(key.taskId, 30)}, attempt ${key.number} of ${last}: ${title}`, 90),
  );
}

/** Why it was started, in Markdown. */
export function activeReason(state: RunState, { key, role }: ActiveAgent): string {
  const record = recordOf(state, key.taskId);
  if (role === 'diagnose') return `Because ${TRIGGERS[record?.recovery.due ?? 'asked']}.`;
  const failure = lastFailure(record);
  return failure
    ? `The last attempt did not land: ${escapeMarkdown(failure)}`
    : 'It is next by dependencies, priority and order.';
}

/** The state of the run in Markdown, for the Current Details of Temporal's UI. */
export function runDetails(state: RunState): string {
  const { counts, active, ending } = state;
  const queue = state.queue.filter(({ tree }) => tree !== null).map(({ taskId }) => oneLine(taskId, 30));
  const busy = waitingFor(state);
  const progress = counts ? `${counts.done} of ${counts.total} tasks done` : 'reading the plan';
  const setAside = state.records.filter((record) => record.setAside).slice(0, SET_ASIDE_SHOWN);
  return [
    `**${phaseOf(state)}**: ${progress}; ${describeUsage(state.usage)}`,
    state.pipeline && `Pipeline: ${PHASES[state.pipeline.phase]}`,
    ...active.map((one) => `Now: ${activeSummary(state, one)}\n\nWhy: ${activeReason(state, one)}`),
    queue.length > 0 && escapeMarkdown(`Merge queue: ${queue.join(', ')}`),
    busy &&
      active.length === 0 &&
      `Waiting until ${new Date(busy.until).toISOString()}: ${escapeMarkdown(busy.reason)}`,
    ending && escapeMarkdown(ending.message),
    ...setAside.map((record) => escapeMarkdown(`Set aside: ${record.taskId}: ${causeOf(record)}`)),
  ]
    .filter(Boolean)
    .join('\n\n');
}
