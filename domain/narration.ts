import { type AttemptOutcome, workRef } from './attempt.ts';
import { ENDINGS, type Ending, EXIT } from './ending.ts';
import type { RunEvent } from './events.ts';
import { lastAllowedAttempt, type RunState, recordOf } from './run-state.ts';

export function attemptBegunEvents(state: RunState): RunEvent[] {
  if (!state.active) return [];
  const { key, title } = state.active;
  const lastAttempt = Math.max(key.number, lastAllowedAttempt(state, key.taskId));
  const { sequence: n, taskId, number: attempt } = key;
  return [{ event: 'iteration', n, phase: 'starting', taskId, title, attempt, lastAttempt }];
}

export function attemptEndedEvents(
  before: RunState,
  after: RunState,
  outcome: AttemptOutcome,
  now: number,
): RunEvent[] {
  if (!before.active) return [];
  const { key, since } = before.active;
  const { taskId } = key;
  const reason = 'reason' in outcome ? outcome.reason : null;
  const events: RunEvent[] = [
    {
      event: 'iteration_done',
      n: key.sequence,
      taskId,
      attempt: key.number,
      outcome: outcome.kind,
      reason,
      duration_ms: now - since,
    },
  ];
  const status = recordOf(after, taskId)?.setAside;
  if (status) events.push({ event: 'set_aside', taskId, status, reason: reason ?? '', ref: workRef(key) });
  if (after.busy) {
    events.push({
      event: 'waiting',
      until: new Date(after.busy.until).toISOString(),
      reason: after.busy.reason,
    });
  }
  return events;
}

export function endingEvent(ending: Ending, tasksDone: number, durationMs: number): RunEvent {
  const { exitCode, phase } = ENDINGS[ending.reason];
  const common = { ...ending, exitCode };
  if (phase === 'done')
    return { event: 'complete', ...common, tasks_done: tasksDone, total_duration_ms: durationMs };
  if (phase === 'failed') return { event: 'failed', ...common, error: ending.message };
  return { event: exitCode === EXIT.needsPerson ? 'stuck' : 'stopped', ...common };
}
