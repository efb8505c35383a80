// Applies a person's command to a run's state.
import { lastFailure, newRecord, type TaskRecord, withRecovery } from '../attempt/task-record.ts';
import { withPipeline } from '../pipeline/pipeline.ts';
import {
  approvalOf,
  recovered,
  remedyApproved,
  withNewAttempts,
  workApproved,
} from '../recovery/remediation.ts';
import type { Command } from './commands.ts';
import { rejectionOf } from './commands.ts';
import { activeOn, type RunState, recordOf, withCancelRequested, withRecord } from './state.ts';

type TaskCommand = Extract<Command, { taskId: string }>;

/** A command that `rejectionOf` refuses changes nothing. */
export function applyCommand(state: RunState, command: Command): RunState {
  if (rejectionOf(state, command)) return state;
  switch (command.kind) {
    case 'pause':
      return { ...state, paused: true };
    case 'resume':
      return {
        ...state,
        paused: false,
        stopping: false,
        backoffs: [],
        recentDeadLetters: [],
        pendingStop: null,
        stopReason: null,
      };
    case 'stop':
      return { ...state, stopping: true, stopReason: null };
    case 'proceed':
      return withPipeline(
        { ...state, stopReason: null },
        { approved: state.pipeline?.phase ?? null, approvedDraft: command.draft },
      );
    case 'reject': {
      const round = (state.pipeline?.rejection?.round ?? 0) + 1;
      return withPipeline(
        { ...state, stopReason: null },
        { rejection: { hint: command.hint, round }, phase: 'revise' },
      );
    }
    case 'steer':
      return { ...state, guidance: command.guidance };
    case 'edit_plan':
      return { ...woken(state), edits: [...state.edits, ...command.edits] };
    case 'configure':
      // Set-up, the checks and a commit are tried again before the next agent starts.
      return {
        ...state,
        ...command.settings,
        project: { check: command.hasProjectCheck ? 'red' : 'none', checkedAt: null },
      };
    case 'disable_review':
      return { ...state, reviewEnabled: false, reviewEach: false };
    case 'wake':
      return woken(state);
    case 'limit': {
      const { kind, iterations, ...limits } = command;
      const total =
        iterations === undefined
          ? state.limits.iterations
          : iterations === null
            ? null
            : state.iterations + iterations;
      return { ...state, limits: { ...state.limits, ...limits, iterations: total } };
    }
    default:
      return applyTaskCommand(woken(state), command);
  }
}

/**
 * Clears the stop reason. A stop caused by the provider lasts until `resume`, because only `resume` brings in
 * a corrected key.
 */
function woken(state: RunState): RunState {
  return state.stopReason?.reason === 'provider' ? state : { ...state, stopReason: null };
}

function applyTaskCommand(state: RunState, command: TaskCommand): RunState {
  const { taskId } = command;
  const record = recordOf(state, taskId) ?? newRecord({ id: taskId, fingerprint: '' });
  switch (command.kind) {
    case 'skip':
      return { ...state, edits: [...state.edits, { taskId, status: 'skipped' }] };
    case 'requeue':
      return requeued(state, record, command.hint);
    case 'submit': {
      const { commit, alreadyCommitted, takenOver, hint = record.hint } = command;
      const recheck = { why: 'submitted', commit, alreadyCommitted } as const;
      const ready = record.setAside ? withNewAttempts(record) : record;
      return withOneAttemptEach(
        withRecord(reopened(state, taskId), { ...ready, recheck, takenOver, hint }),
        taskId,
      );
    }
    case 'redo': {
      const { attempts, hint = null } = command;
      const fresh = {
        ...newRecord({ id: taskId, fingerprint: '' }),
        attempts,
        attemptsBeforeRequeue: attempts,
      };
      const edited: RunState = { ...state, edits: [...state.edits, { taskId, reopen: true }] };
      return withOneAttemptEach(withRecord(edited, { ...fresh, hint, redo: true }), taskId);
    }
    case 'take_over':
      return withCancelRequested(
        withRecord(state, { ...record, takenOver: true, setAside: record.setAside ?? 'blocked' }),
        ({ key }) => key.taskId === activeOn(state, taskId)?.key.taskId,
      );
    case 'approve': {
      const approval = approvalOf(record);
      return approval && 'work' in approval
        ? withOneAttemptEach(workApproved(state, record, approval.work), taskId)
        : remedyApproved(state, record);
    }
    case 'diagnose': {
      const due = record.recovery.due === 'recover' ? 'recover' : 'asked';
      return withRecord(state, withRecovery(record, { due }));
    }
    case 'recover': {
      const remedyChosen = record.recovery.remedy !== null && record.recovery.due === null;
      return withOneAttemptEach(
        remedyChosen ? recovered(state, record) : withRecord(state, withRecovery(record, { due: 'recover' })),
        taskId,
      );
    }
    case 'release':
      return withCancelRequested(state, ({ key }) => key.taskId === activeOn(state, taskId)?.key.taskId);
  }
}

/** Queues the edit that marks the task as to do, because the plan may mark it as blocked or skipped. */
function reopened(state: RunState, taskId: string): RunState {
  return { ...state, edits: [...state.edits, { taskId, status: 'todo' }] };
}

function requeued(before: RunState, record: TaskRecord, hint: string | undefined): RunState {
  const state = reopened(before, record.taskId);
  if (!hint && !recordOf(state, record.taskId)) return state;
  // A running attempt has not seen the hint, so make sure that the limit allows one more after it.
  const attemptsBeforeRequeue =
    hint && activeOn(state, record.taskId)
      ? Math.max(record.attemptsBeforeRequeue, record.attempts + 2 - state.limits.attemptsPerTask)
      : record.attemptsBeforeRequeue;
  const hinted = {
    ...record,
    attemptsBeforeRequeue,
    recheck: recheckOnRequeue(record, hint),
    hint: hint ?? record.hint,
  };
  return record.setAside
    ? withOneAttemptEach(withRecord(state, withNewAttempts(hinted)), record.taskId)
    : withRecord(state, hinted);
}

/** The person may have fixed the cause, so the checks run before a builder does. A hint is meant for a builder. */
function recheckOnRequeue(record: TaskRecord, hint: string | undefined): TaskRecord['recheck'] {
  if (hint) return lastFailure(record)?.code === 'environment' ? null : record.recheck;
  return record.recheck ?? (record.setAside && record.history.length > 0 ? { why: 'requeued' } : null);
}

/**
 * Raises the run's iteration limit, if needed, so that each requeued task gets one attempt. A task that ralph
 * has reopened and not tried yet counts only if the command names it.
 */
function withOneAttemptEach(state: RunState, named: string): RunState {
  if (state.limits.iterations === null) return state;
  const waiting = state.records.filter(
    ({ taskId, recovery, recheck, setAside, attempts, attemptsBeforeRequeue, regression, history }) =>
      recovery.due === 'recover' ||
      recheck?.why === 'submitted' ||
      (!setAside &&
        attemptsBeforeRequeue === attempts &&
        (!regression || history.length > 0 || taskId === named)),
  );
  const iterations = Math.max(state.limits.iterations, state.iterations + waiting.length);
  return { ...state, limits: { ...state.limits, iterations } };
}
