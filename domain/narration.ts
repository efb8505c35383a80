import { type AttemptOutcome, type ToolStats, workRef } from './attempt.ts';
import { ENDINGS, type Ending, EXIT } from './ending.ts';
import type { RunEvent } from './events.ts';
import { lastAllowedAttempt, type RunState, recordOf } from './run-state.ts';

export function attemptBegunEvents(state: RunState): RunEvent[] {
  if (!state.active) return [];
  const { key, title, companions } = state.active;
  const lastAttempt = Math.max(key.number, lastAllowedAttempt(state, key.taskId));
  const { sequence: n, taskId, number: attempt } = key;
  return [
    { event: 'iteration', n, phase: 'starting', taskId, title, attempt, lastAttempt, with: companions },
  ];
}

export function attemptEndedEvents(
  before: RunState,
  after: RunState,
  { outcome, stats }: { outcome: AttemptOutcome; stats: ToolStats },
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
      landed: outcome.kind === 'landed' ? outcome.taskIds : [],
      duration_ms: now - since,
      stats,
    },
  ];
  const failures =
    outcome.kind === 'landed'
      ? outcome.unproved.map((one) => ({ id: one.task.id, why: one.reason }))
      : [{ id: taskId, why: reason }];
  for (const { id, why } of failures) {
    const status = recordOf(after, id)?.setAside;
    if (outcome.kind === 'landed')
      events.push({ event: 'warning', type: 'unproved', message: `${id} is not done: ${why}.` });
    if (status) events.push({ event: 'set_aside', taskId: id, status, reason: why ?? '', ref: workRef(key) });
  }
  if (after.busy) {
    events.push({
      event: 'waiting',
      until: new Date(after.busy.until).toISOString(),
      reason: after.busy.reason,
    });
  }
  return events;
}

export function endingEvent(
  ending: Ending,
  { tasksDone, fruitless }: RunState,
  durationMs: number,
): RunEvent {
  const { exitCode, phase } = ENDINGS[ending.reason];
  const common = { ...ending, exitCode };
  if (phase === 'done')
    return { event: 'complete', ...common, tasks_done: tasksDone, total_duration_ms: durationMs };
  if (phase === 'failed') return { event: 'failed', ...common, error: ending.message };
  if (exitCode === EXIT.needsPerson)
    return { event: 'stuck', ...common, iterations_without_progress: fruitless };
  return { event: 'stopped', ...common };
}
