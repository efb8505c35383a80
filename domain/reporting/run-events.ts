import type { AttemptOutcome, ToolStats } from '../attempt/attempt.ts';
import { type TaskRecord, TRIGGERS } from '../attempt/task-record.ts';
import { causeOf, nextForPerson, refOf } from '../recovery/dead-letter.ts';
import type { DiagnosisOutcome } from '../recovery/remediation.ts';
import { type ActiveAgent, lastAllowedAttempt, type RunState, recordOf } from '../run/state.ts';
import { ENDINGS, type Ending, EXIT } from '../run/stop-reason.ts';
import { backoffOf, freeProvider, waitingFor } from '../scheduling/provider-backoff.ts';
import type { RunEvent } from './events.ts';

export function begunEvents(
  state: RunState,
  { role, key, title, companions, provider, slot }: ActiveAgent,
): RunEvent[] {
  const { sequence: n, taskId, number: attempt } = key;
  if (role === 'diagnose') {
    const why = TRIGGERS[recordOf(state, taskId)?.recovery.due ?? 'asked'];
    return [{ event: 'diagnosing', n, taskId, why }];
  }
  const lastAttempt = Math.max(attempt, lastAllowedAttempt(state, taskId));
  const fallback = provider === state.providers[0] ? null : provider;
  return [
    {
      event: 'iteration',
      n,
      phase: 'starting',
      taskId,
      title,
      attempt,
      lastAttempt,
      with: companions,
      slot,
      fallback,
    },
  ];
}

export function attemptEndedEvents(
  active: ActiveAgent,
  after: RunState,
  { outcome, stats }: { outcome: AttemptOutcome; stats: ToolStats },
  now: number,
): RunEvent[] {
  const { key, since } = active;
  const { taskId } = key;
  const tried = recordOf(after, taskId)?.history.find(
    (one) => one.key.sequence === key.sequence && one.key.runId === key.runId,
  );
  const landed = outcome.kind === 'landed' ? outcome : undefined;
  const unproved = landed?.unproved ?? [];
  const failed = landed ? unproved.map(({ task }) => task.id) : tried ? [taskId] : [];
  return [
    {
      event: 'iteration_done',
      n: key.sequence,
      taskId,
      attempt: key.number,
      outcome: outcome.kind,
      class: tried?.class ?? (landed ? 'complete' : null),
      reason: 'reason' in outcome ? outcome.reason : null,
      landed: landed?.taskIds ?? [],
      proof: landed?.proof ?? null,
      duration_ms: now - since,
      stats,
    },
    ...unproved.map(
      ({ task, reason }): RunEvent => ({
        event: 'warning',
        type: 'unproved',
        message: `${task.id} is not done: ${reason}.`,
      }),
    ),
    ...failed.flatMap((id) => setAsideEvents(recordOf(after, id))),
    ...backoffEvents(
      'reviewing' in outcome ? { ...active, provider: after.reviewer ?? active.provider } : active,
      after,
      now,
    ),
  ];
}

export function diagnosisEndedEvents(
  active: ActiveAgent,
  after: RunState,
  finding: DiagnosisOutcome | undefined,
  now: number,
): RunEvent[] {
  const { taskId } = active.key;
  if (!finding) return backoffEvents(active, after, now);
  const record = recordOf(after, taskId);
  if (finding.kind === 'failed') {
    const message = `${taskId} could not be diagnosed: ${finding.reason}.`;
    return [{ event: 'warning', type: 'diagnosis', message }, ...setAsideEvents(record)];
  }
  const { category, confidence, summary } = finding.diagnosis;
  const applied = !record?.setAside || record.recovery.remedy === null;
  return [
    { event: 'diagnosis', taskId, category, confidence, summary, remedy: finding.remedy, applied },
    ...setAsideEvents(record),
  ];
}

/** Told once the task's fate is settled, which a diagnosis may yet change. */
export function setAsideEvents(record: TaskRecord | undefined): RunEvent[] {
  if (!record?.setAside || record.recovery.due) return [];
  const { taskId, setAside: status } = record;
  return [
    {
      event: 'set_aside',
      taskId,
      status,
      reason: causeOf(record),
      ref: refOf(record),
      next: nextForPerson(record),
    },
  ];
}

export function backoffEvents(
  { provider }: Pick<ActiveAgent, 'provider'>,
  after: RunState,
  now: number,
): RunEvent[] {
  const hold = backoffOf(after, provider);
  if (!hold || after.stopping || after.ending || after.halt) return [];
  const iso = (time: number): string => new Date(time).toISOString();
  const { reason, until } = hold;
  const dropped: RunEvent[] =
    until === null
      ? [
          {
            event: 'warning',
            type: 'provider',
            message: `The fallback ${provider} cannot be used: ${reason}`,
          },
        ]
      : [];
  const other = freeProvider(after, now);
  const first = waitingFor(after);
  if (other && until !== null)
    return [{ event: 'fallback', from: provider, to: other, until: iso(until), reason }];
  if (other || !first) return dropped;
  return [...dropped, { event: 'waiting', until: iso(first.until), reason: first.reason, tries: hold.times }];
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
