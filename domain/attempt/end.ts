import { contenders, withCandidateRecheck, withRunnerUp } from '../candidates/standings.ts';
import { setAside } from '../recovery/remediation.ts';
import { type ActiveAgent, lastAllowedAttempt, type RunState, recordOf, withRecord } from '../run/state.ts';
import { agentEnded, interrupted, projectChecked } from '../run/transitions.ts';
import { providerAccepted } from '../scheduling/provider-backoff.ts';
import type { Conflict, Landed } from '../verification/verification.ts';
import type { AttemptKey, Recheck } from './attempt.ts';
import { failure } from './failure.ts';
import { type AttemptOutcome, type AttemptResult, BUILD_FINISHED, type Interruption } from './outcome.ts';
import {
  classify,
  type FailedAttempt,
  lastFailure,
  newRecord,
  stallOf,
  type TaskRecord,
  withFailedAttempt,
  withRecovery,
} from './task-record.ts';

const FLAKY_TASKS_KEPT = 50;
const CONFLICT_FILES_KEPT = 20;
/** After more lost hosts than this, the task itself may be what crashes them. */
const LOST_HOSTS_TOLERATED = 2;

const isInterruption = (outcome: AttemptOutcome): outcome is Interruption =>
  ['stopped', 'lost', 'over_budget', 'busy', 'unusable'].includes(outcome.kind);

/** Records how an attempt ended. An interruption, a stale base or a lost host uses no attempt. */
export function attemptEnded(
  before: RunState,
  active: ActiveAgent,
  { outcome, usage }: Pick<AttemptResult, 'outcome' | 'usage'>,
  now: number,
): RunState {
  const { key, provider, since } = active;
  const record = recordOf(before, key.taskId);
  const state = agentEnded(before, active, usage);
  if (outcome.kind === 'not_chosen') {
    const built = outcome.why === 'duplicate' || !!active.candidate?.work;
    return withCandidateRecheck(
      providerAccepted(state, provider, since),
      active,
      built ? BUILD_FINISHED : null,
    );
  }
  if (active.candidate && active.candidate.standing.is !== 'chosen' && isInterruption(outcome))
    return candidateInterrupted(state, active, outcome, now);
  if (!record) return state;
  const reviewer = state.reviewer ?? provider;
  const accepted = providerAccepted(providerAccepted(state, reviewer, since), provider, since);
  const counted = {
    ...accepted,
    iterations: state.iterations + 1,
    attemptsSinceLanding: state.attemptsSinceLanding + 1,
  };
  switch (outcome.kind) {
    case 'landed':
      return landed(counted, key, outcome);
    case 'refused': {
      const { failure, tree, approvable } = outcome;
      const toRunnerUp = withRunnerUp(record, failure);
      if (toRunnerUp) return withRecord(accepted, toRunnerUp);
      return refused(counted, record, {
        key,
        class: classify(record.history, outcome),
        failure,
        tree,
        approvable,
      });
    }
    case 'conflict':
      return withRecord(counted, backToPerson(conflicted(record, key, outcome)));
    case 'blocked': {
      const { failure } = outcome;
      const question = failure.code === 'question' ? failure.detail : null;
      const attempt: FailedAttempt = {
        key,
        class: question ? 'needs_person' : 'blocked',
        failure,
        tree: null,
      };
      return setAside(counted, { ...withFailedAttempt(record, attempt), question }, 'blocked');
    }
    case 'stale_base':
      return withRecord(state, { ...record, recheck: BUILD_FINISHED });
    case 'lost':
      return hostLost(state, { ...record, recheck: outcome.recheck ?? null }, key);
    default: {
      if (!outcome.recheck) return interrupted(state, active, outcome, now);
      const toRecheck = withRecord(state, { ...record, recheck: outcome.recheck });
      return interrupted(toRecheck, { ...active, provider: reviewer }, outcome, now);
    }
  }
}

function hostLost(state: RunState, record: TaskRecord, key: AttemptKey): RunState {
  const hostsLost = record.hostsLost + 1;
  if (hostsLost <= LOST_HOSTS_TOLERATED) return withRecord(state, { ...record, hostsLost });
  const counted = {
    ...state,
    iterations: state.iterations + 1,
    attemptsSinceLanding: state.attemptsSinceLanding + 1,
  };
  const cause = failure('hosts_lost', String(hostsLost));
  const spent = { ...record, recheck: null, candidates: undefined };
  return refused(counted, spent, { key, class: 'failed', failure: cause, tree: null });
}

/**
 * Removes an interrupted candidate, and lets the attempt's other candidates continue. If none is left, the
 * attempt restarts with all of them.
 */
function candidateInterrupted(
  before: RunState,
  active: ActiveAgent,
  outcome: Interruption & { recheck?: Recheck | null },
  now: number,
): RunState {
  const { key } = active;
  const state = withCandidateRecheck(before, active, outcome.recheck ?? null);
  const record = recordOf(state, key.taskId);
  const wasLast = record?.candidates && contenders(state, key.taskId).length === 0;
  return wasLast && outcome.kind === 'lost'
    ? hostLost(state, record, key)
    : interrupted(state, active, outcome, now);
}

/** Makes a task's next attempt verify its finished work before it pays a builder. */
export function withFinishedWork(state: RunState, taskId: string, recheck: Recheck): RunState {
  const record = recordOf(state, taskId);
  // While the attempt has several candidates, each has its own `recheck`.
  return record && !record.candidates ? withRecord(state, { ...record, recheck }) : state;
}

/**
 * Sets a task aside again when a person's work on it does not land, so that no builder continues from that
 * work.
 */
function backToPerson(record: TaskRecord): TaskRecord {
  return record.takenOver ? { ...record, setAside: 'blocked' } : record;
}

function conflicted(record: TaskRecord, key: AttemptKey, { failure, files }: Conflict): TaskRecord {
  // Each conflict gets its own signature, so that two in a row do not trigger a diagnosis.
  const unique = { ...failure, signature: `conflict ${key.sequence}` };
  return {
    ...withFailedAttempt(record, { key, class: 'partial_progress', failure: unique, tree: null }),
    conflicts: record.conflicts + 1,
    conflictFiles: [...new Set([...files, ...record.conflictFiles])].slice(0, CONFLICT_FILES_KEPT),
  };
}

function landed(before: RunState, key: AttemptKey, landing: Landed): RunState {
  const { taskIds, failedTasks, commit, projectGreen, flaky } = landing;
  const changedNothing = (taskId: string): boolean => {
    const last = lastFailure(recordOf(before, taskId));
    return last?.code === 'no_changes' && !last.agentError;
  };
  let state: RunState = {
    ...before,
    landed: before.landed + 1,
    tasksDone: before.tasksDone + taskIds.length,
    attemptsSinceLanding: 0,
    flaky: flaky ? [...before.flaky, key.taskId].slice(-FLAKY_TASKS_KEPT) : before.flaky,
    records: before.records.filter(({ taskId }) => !taskIds.includes(taskId)),
    // After a landing, stop counting "no changes" failures toward the circuit breaker.
    recentDeadLetters: before.recentDeadLetters.filter((taskId) => !changedNothing(taskId)),
  };
  for (const { task, failure } of failedTasks) {
    // The partial work on this batched task has landed with the rest, so there is no older work to restore.
    const record = { ...(recordOf(state, task.id) ?? newRecord(task)), earlier: [key] };
    state = refused(state, record, { key, class: 'partial_progress', failure, tree: null });
  }
  return state.project.check === 'none' || projectGreen === null
    ? state
    : projectChecked(state, commit, projectGreen);
}

function refused(state: RunState, before: TaskRecord, attempt: FailedAttempt): RunState {
  const record = { ...withFailedAttempt(before, attempt), hostsLost: 0 };
  if (record.takenOver) return withRecord(state, backToPerson(record));
  // No builder or diagnosis can fix the machine. The work waits, and is verified again when the task is requeued.
  if (attempt.failure.code === 'environment')
    return setAside(
      state,
      { ...record, recheck: attempt.failure.agentError ? null : BUILD_FINISHED },
      'dead_letter',
    );
  const exhausted = record.attempts >= lastAllowedAttempt(state, record.taskId);
  // Neither a builder nor a diagnosis can fix a reviewer that gives no verdict, so only the review is tried again.
  const lacksVerdict = attempt.failure.code === 'no_verdict';
  // Do not pay for another diagnosis after one that gave no result.
  const mayDiagnose = state.diagnoses && !lacksVerdict && record.recovery.failure === null;
  const due = mayDiagnose ? (exhausted ? 'exhausted' : stallOf(record)) : null;
  const updated = withRecovery(record, { due });
  if (exhausted) return setAside(state, updated, 'dead_letter');
  return withRecord(state, lacksVerdict ? { ...updated, recheck: BUILD_FINISHED } : updated);
}
