import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import { lastAllowedAttempt, phaseOf, type RunState, recordOf } from '../domain/run-state.ts';
import { escapeMarkdown, oneLine } from '../domain/text.ts';
import { describeUsage } from '../domain/usage.ts';
import type { SearchAttribute } from './messages.ts';

const SET_ASIDE_SHOWN = 20;

export function attributes(values: Partial<Record<SearchAttribute, string>>): SearchAttributePair[] {
  return Object.entries(values).map(([name, value]) => ({
    key: defineSearchAttributeKey(name, 'KEYWORD'),
    value,
  }));
}

/** One line on the active attempt, in Markdown. */
export function attemptSummary(state: RunState): string {
  if (!state.active) return '';
  const { key, title } = state.active;
  const last = Math.max(key.number, lastAllowedAttempt(state, key.taskId));
  return escapeMarkdown(
    oneLine(`${oneLine(key.taskId, 30)}, attempt ${key.number} of ${last}: ${title}`, 90),
  );
}

/** Why the active attempt is being made, in Markdown. */
export function attemptReason(state: RunState): string {
  const failure = state.active && recordOf(state, state.active.key.taskId)?.lastFailure;
  return failure
    ? `The last attempt did not land: ${escapeMarkdown(failure)}`
    : 'It is next by dependencies, priority and order.';
}

/** The state of the run in Markdown, for the Current Details of Temporal's UI. */
export function runDetails(state: RunState): string {
  const { counts, active, busy, ending } = state;
  const progress = counts ? `${counts.done} of ${counts.total} tasks done` : 'reading the plan';
  const setAside = state.records.filter((record) => record.setAside).slice(0, SET_ASIDE_SHOWN);
  return [
    `**${phaseOf(state)}**: ${progress}; ${describeUsage(state.usage)}`,
    active && `Now: ${attemptSummary(state)}\n\nWhy: ${attemptReason(state)}`,
    busy && !active && `Waiting until ${new Date(busy.until).toISOString()}: ${escapeMarkdown(busy.reason)}`,
    ending && escapeMarkdown(ending.message),
    ...setAside.map(({ taskId, lastFailure }) => escapeMarkdown(`Set aside: ${taskId}: ${lastFailure}`)),
  ]
    .filter(Boolean)
    .join('\n\n');
}
