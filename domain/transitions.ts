import type { AttemptOrder, AttemptOutcome, TaskRef } from './attempt.ts';
import { lastAllowedAttempt, type RunState, recordOf, type TaskRecord } from './run-state.ts';
import type { Survey } from './survey.ts';
import type { Mark } from './task.ts';
import { formatDuration } from './text.ts';
import { addUsage, type Usage } from './usage.ts';

const EARLIER_ATTEMPTS_KEPT = 4;
const FIRST_BACKOFF_MS = 5_000;
const LONGEST_BACKOFF_MS = 15 * 60_000;
/** How long a provider may turn work away, with no reset time stated, before a person is asked. */
const PATIENCE_MS = 6 * 3_600_000;

function withRecord(state: RunState, record: TaskRecord): RunState {
  return { ...state, records: [...state.records.filter(({ taskId }) => taskId !== record.taskId), record] };
}

function revived(record: TaskRecord): TaskRecord {
  return { ...record, setAside: null, forgiven: record.attempts };
}

export function surveyed(state: RunState, survey: Survey, written: readonly Mark[]): RunState {
  const released = new Set(survey.released);
  const rewritten = new Set(survey.rewritten);
  return {
    ...state,
    counts: survey.counts,
    marks: state.marks.slice(written.length),
    records: state.records
      .filter((record) => !released.has(record.taskId))
      .map((record) => (rewritten.has(record.taskId) ? revived(record) : record)),
  };
}

export function projectChecked(state: RunState, commit: string, passed: boolean): RunState {
  return { ...state, project: { check: passed ? 'green' : 'red', checkedAt: commit } };
}

function newRecord({ id, fingerprint }: TaskRef): TaskRecord {
  return {
    taskId: id,
    fingerprint,
    attempts: 0,
    forgiven: 0,
    earlier: [],
    lastFailure: null,
    setAside: null,
    hint: null,
  };
}

export function attemptBegun(
  state: RunState,
  { task, companions, base }: Pick<AttemptOrder, 'task' | 'companions' | 'base'>,
  now: number,
): { state: RunState; order: AttemptOrder } {
  // Under a new title, the id has been given to other work, which starts afresh.
  const known = recordOf(state, task.id);
  const same = known?.fingerprint.split('.')[0] === task.fingerprint.split('.')[0];
  const record = known && same ? known : { ...newRecord(task), hint: known?.hint ?? null };
  const key = {
    runId: state.runId,
    sequence: state.sequence + 1,
    taskId: task.id,
    number: record.attempts + 1,
  };
  // Of several starts on one attempt, the first may hold the only work, and the last holds the most.
  const isMiddle = (index: number): boolean => record.earlier[index - 1]?.number === key.number;
  const kept = record.earlier.filter((_, index, all) => index === all.length - 1 || !isMiddle(index));
  const earlier = [...kept, key].slice(-EARLIER_ATTEMPTS_KEPT);
  return {
    order: { key, task, companions, base, earlier: record.earlier, projectCheck: state.project.check },
    state: withRecord(
      {
        ...state,
        sequence: key.sequence,
        active: { key, title: task.title, companions: companions.map(({ id }) => id), since: now },
      },
      { ...record, fingerprint: task.fingerprint, earlier },
    ),
  };
}

export function attemptEnded(before: RunState, outcome: AttemptOutcome, usage: Usage, now: number): RunState {
  const record = before.active && recordOf(before, before.active.key.taskId);
  const state = { ...before, active: null, busy: null, usage: addUsage(before.usage, usage) };
  if (!record) return state;
  const spent = { ...state, iterations: state.iterations + 1, fruitless: state.fruitless + 1 };

  switch (outcome.kind) {
    case 'landed': {
      const { taskIds, unproved, commit, projectGreen } = outcome;
      const records = state.records.filter(({ taskId }) => !taskIds.includes(taskId));
      const counted = {
        ...spent,
        landed: state.landed + 1,
        tasksDone: state.tasksDone + taskIds.length,
        fruitless: 0,
        records,
      };
      // What was done for the unproved tasks has landed with the rest, so no earlier work is to be brought back.
      const earlier = record.earlier.slice(-1);
      const landed = unproved.reduce(
        (sofar: RunState, { task, reason }) =>
          refused(sofar, { ...(recordOf(sofar, task.id) ?? newRecord(task)), earlier }, reason),
        counted,
      );
      return state.project.check === 'none' ? landed : projectChecked(landed, commit, projectGreen);
    }
    case 'refused':
      return refused(spent, record, outcome.reason);
    case 'blocked':
      return withRecord(spent, {
        ...record,
        attempts: record.attempts + 1,
        lastFailure: outcome.reason,
        setAside: 'blocked',
      });
    case 'stopped':
      return { ...state, stopping: true };
    case 'unusable':
      return { ...state, ending: { reason: 'provider', message: outcome.reason, next: outcome.remedy } };
    case 'busy':
      return turnedAway(state, before.busy, outcome, now);
  }
}

function refused(state: RunState, record: TaskRecord, reason: string): RunState {
  const attempts = record.attempts + 1;
  const setAside = attempts >= lastAllowedAttempt(state, record.taskId) ? 'dead_letter' : null;
  return withRecord(state, { ...record, attempts, lastFailure: reason, setAside });
}

function turnedAway(
  state: RunState,
  before: RunState['busy'],
  { reason, retryAt }: Extract<AttemptOutcome, { kind: 'busy' }>,
  now: number,
): RunState {
  const times = (before?.times ?? 0) + 1;
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (times - 1), LONGEST_BACKOFF_MS);
  if (retryAt !== null && retryAt > now) {
    return { ...state, busy: { since: retryAt, until: retryAt, times: 0, reason } };
  }
  const since = Math.min(before?.since ?? now, now);
  if (now - since < PATIENCE_MS) return { ...state, busy: { since, until: now + backoff, times, reason } };
  const message = `The provider has turned work away for ${formatDuration(now - since)}: ${reason}`;
  return { ...state, ending: { reason: 'provider', message, next: 'Once it is back, run `ralph resume`.' } };
}

export function resumed(state: RunState): RunState {
  return { ...state, paused: false, busy: null, ending: null };
}

export function requeued(state: RunState, taskId: string, hint: string | null): RunState {
  const record = recordOf(state, taskId);
  const { iterations } = state.limits;
  const asked: RunState = {
    ...state,
    ending: null,
    // The plan itself may call the task blocked or skipped.
    marks: [...state.marks, { taskId, status: 'todo' }],
    limits: {
      ...state.limits,
      iterations: iterations === null ? null : Math.max(iterations, state.iterations + 1),
    },
  };
  if (!record) return asked;
  return withRecord(asked, { ...(record.setAside ? revived(record) : record), hint: hint ?? record.hint });
}

export function skipped(state: RunState, taskId: string): RunState {
  return { ...state, ending: null, marks: [...state.marks, { taskId, status: 'skipped' }] };
}
