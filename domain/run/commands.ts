import { lastFailure, newRecord, type TaskRecord, withRecovery } from '../attempt/task-record.ts';
import { isAtPlanGate, withPipeline } from '../pipeline/pipeline.ts';
import type { PlanEdit } from '../plan/task.ts';
import {
  approvalOf,
  recovered,
  remedyApproved,
  withNewAttempts,
  workApproved,
} from '../recovery/remediation.ts';
import type { Budget } from './spending/budget.ts';
import {
  activeOn,
  isClosed,
  type RunSettings,
  type RunState,
  recordOf,
  withCancelRequested,
  withRecord,
} from './state.ts';

/** Everything that a person can ask of a run. Each command is a Temporal Update named by its `kind`. */
export type Command =
  | { kind: 'pause' | 'resume' | 'stop' | 'wake' | 'disable_review' }
  /** `draft` is the digest of the drafted plan that the person saw. */
  | { kind: 'proceed'; draft?: string }
  | { kind: 'reject'; hint: string }
  | { kind: 'steer'; guidance: string[] }
  | { kind: 'edit_plan'; edits: PlanEdit[] }
  | { kind: 'configure'; settings: ChangeableSettings; hasProjectCheck: boolean }
  /** `attempts` is how many the task took to land. */
  | { kind: 'redo'; taskId: string; hint?: string; attempts: number }
  | { kind: 'skip' | 'approve' | 'diagnose' | 'recover' | 'release' | 'take_over'; taskId: string }
  | { kind: 'requeue'; taskId: string; hint?: string }
  /**
   * `commit` is the candidate. `alreadyCommitted`: the work is on the branch, so the candidate is empty.
   * `takenOver`: if the work is refused, no builder continues from it.
   */
  | {
      kind: 'submit';
      taskId: string;
      commit: string;
      alreadyCommitted: boolean;
      takenOver?: boolean;
      hint?: string;
    }
  /** `iterations` is how many more attempts the run may make, or null for no limit. */
  | ({
      kind: 'limit';
      iterations?: number | null;
      parallel?: number;
      attemptsPerTask?: number;
    } & Partial<Budget>);

export type ChangeableSettings = Omit<RunSettings, 'runId' | 'startedAt'>;

type TaskCommand = Extract<Command, { taskId: string }>;

/** The argument of a command's Update. The signature covers all of it, so it is valid once, for one verb in one run. */
export interface SignedCommand {
  command: Command;
  runId: string;
  /** A random id. */
  id: string;
}

export interface CommandResult {
  /** How many agents were active once the command had been applied. */
  activeAgents: number;
}

/** The descriptions shown in Temporal's UI. */
export const COMMANDS: Record<Command['kind'], string> = {
  pause: 'Finish the current attempts, then start no more.',
  resume: 'Continue after a pause, or end a wait early.',
  stop: 'End the run after the current attempts.',
  requeue: 'Give new attempts to a task that was set aside. Input: {"taskId": "T2"}',
  skip: 'Mark a task as skipped, so that the tasks that depend on it can run. Input: {"taskId": "T2"}',
  wake: 'Read the plan again.',
  approve: "Accept a task's work or its proposed remedy.",
  proceed: "Approve a pipeline's gate.",
  reject: "Have the planner revise a pipeline's draft.",
  steer: "Replace the guidance in the prompts of a team's run.",
  edit_plan: "Change the plan on the run's branch.",
  configure: 'Use settings that have changed since the run started.',
  redo: 'Build a task that is done again.',
  take_over: 'Keep builders off a task that a person is working on.',
  diagnose: "Diagnose a task's last failure.",
  recover: 'Apply the remedy for a task that was set aside.',
  release: "Stop a task's agent and keep the run going.",
  submit: 'Verify and land a candidate that was made outside the run.',
  limit: "Change the run's limits.",
  disable_review: 'Turn off the reviewer of tasks, from the next verification on.',
};

/** These commands are also signals. Anyone who can reach the server may send one, with at most a task id. */
export const PLAIN_SIGNALS = ['pause', 'resume', 'stop', 'requeue', 'skip'] as const;

/** Why a run refuses a command. reporting/text/command.ts puts it into words. */
export type Rejection =
  | 'unsigned'
  | 'other_run'
  | 'repeated'
  | 'run_closed'
  | 'no_gate'
  | 'nothing_to_approve'
  | 'agent_running'
  | 'no_agent'
  | 'no_failed_attempt'
  | 'not_set_aside';

/** The failure type of a refused Update. Its first detail is the `Rejection`. */
export const COMMAND_REJECTED = 'CommandRejected';

export function rejectionOf(state: RunState, command: Command): Rejection | undefined {
  if (isClosed(state)) return 'run_closed';
  if (command.kind === 'proceed')
    return state.stopReason?.reason === 'approval' || state.stopReason?.reason === 'held'
      ? undefined
      : 'no_gate';
  if (command.kind === 'reject') return isAtPlanGate(state) ? undefined : 'no_gate';
  if (!('taskId' in command)) return undefined;
  const record = recordOf(state, command.taskId);
  const running = activeOn(state, command.taskId) !== undefined;
  switch (command.kind) {
    case 'approve':
      if (!record || !approvalOf(record)) return 'nothing_to_approve';
      return running ? 'agent_running' : undefined;
    case 'submit':
    case 'redo':
      return running ? 'agent_running' : undefined;
    case 'diagnose':
      return record?.history.length ? undefined : 'no_failed_attempt';
    case 'recover':
      return record?.setAside ? undefined : 'not_set_aside';
    case 'release':
      return running ? undefined : 'no_agent';
    default:
      return undefined;
  }
}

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

/** A stop caused by the provider lasts until `resume`, because only `resume` brings in a corrected key. */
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

/** The plan itself may mark the task as blocked or skipped. */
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
