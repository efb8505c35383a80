import { newRecord, type TaskRecord, withRecovery } from '../attempt/task-record.ts';
import { withPipeline } from '../pipeline/pipeline.ts';
import { approvalOf, approved, recovered, withNewAttempts, workApproved } from '../recovery/remediation.ts';
import type { Budget } from './budget.ts';
import { type RunState, recordOf, withRecord } from './state.ts';

/** All that a person can ask of a run. Each is a signal named by its `kind`, with the rest as its input. */
export type Command =
  | { kind: 'pause' | 'resume' | 'stop' | 'wake' | 'proceed' }
  | { kind: 'skip' | 'approve' | 'diagnose' | 'recover' | 'release'; taskId: string }
  | { kind: 'requeue'; taskId: string; hint?: string }
  /** `iterations` is how many more attempts the run may make, or null for no limit. */
  | ({ kind: 'limit'; iterations?: number | null; parallel?: number } & Partial<Budget>);

/** `plain`: anyone who reaches the server may send it, with a task id and nothing more. */
export const COMMANDS: Record<Command['kind'], { plain: boolean; description: string }> = {
  pause: { plain: true, description: 'Finish the attempts under way, then start no other.' },
  resume: { plain: true, description: 'Carry on after a pause, or cut a wait short.' },
  stop: { plain: true, description: 'End the run after the attempts under way.' },
  requeue: {
    plain: true,
    description: 'Give a task that was set aside new attempts. Input: {"taskId": "T2"}',
  },
  skip: {
    plain: true,
    description: 'Mark a task as skipped, so that its dependants go on. Input: {"taskId": "T2"}',
  },
  wake: { plain: true, description: 'Look at the plan again.' },
  approve: { plain: false, description: 'Sent by `ralph approve`. Ignored unless signed.' },
  proceed: {
    plain: false,
    description: "Sent by `ralph approve` to open a pipeline's gate. Ignored unless signed.",
  },
  diagnose: { plain: false, description: 'Sent by `ralph diagnose`. Ignored unless signed.' },
  recover: { plain: false, description: 'Sent by `ralph task recover`. Ignored unless signed.' },
  release: { plain: false, description: 'Sent by `ralph task release`. Ignored unless signed.' },
  limit: { plain: false, description: 'Sent by `ralph run` and `ralph resume`. Ignored unless signed.' },
};

/** A request that does not apply, or has been made already, changes nothing. */
export function applyCommand(state: RunState, request: Command): RunState {
  switch (request.kind) {
    case 'pause':
      return { ...state, paused: true };
    case 'resume':
      return { ...state, paused: false, stopping: false, holds: [], deaths: [], halt: null, ending: null };
    case 'stop':
      return { ...state, stopping: true, ending: null };
    case 'proceed': {
      const waits = state.ending?.reason === 'approval' || state.ending?.reason === 'held';
      return waits
        ? withPipeline({ ...state, ending: null }, { approved: state.pipeline?.phase ?? null })
        : state;
    }
    case 'wake':
      return lookAgain(state);
    case 'limit': {
      const { kind, iterations, ...budget } = request;
      const more =
        iterations === undefined
          ? {}
          : { iterations: iterations === null ? null : state.iterations + iterations };
      return { ...state, limits: { ...state.limits, ...budget, ...more } };
    }
    default:
      return applyTaskCommand(state, request, recordOf(state, request.taskId));
  }
}

/** A halt for the provider stands until `resume`, which alone brings a corrected key. */
function lookAgain(state: RunState): RunState {
  return state.ending?.reason === 'provider' ? state : { ...state, ending: null };
}

function applyTaskCommand(
  before: RunState,
  request: Extract<Command, { taskId: string }>,
  record: TaskRecord | undefined,
): RunState {
  const { taskId } = request;
  const state = lookAgain(before);
  const busy = state.active.find(({ key }) => key.taskId === taskId);
  switch (request.kind) {
    case 'skip':
      return { ...state, edits: [...state.edits, { taskId, status: 'skipped' }] };
    case 'requeue': {
      // The plan itself may call the task blocked or skipped.
      const reopened: RunState = { ...state, edits: [...state.edits, { taskId, status: 'todo' }] };
      if (!record && !request.hint) return reopened;
      const known = record ?? newRecord({ id: taskId, fingerprint: '' });
      // The attempt under way has not seen the hint, so it must not be the last.
      const forgiven =
        busy && request.hint
          ? Math.max(known.forgiven, known.attempts + 2 - state.limits.attemptsPerTask)
          : known.forgiven;
      const hinted = { ...known, forgiven, hint: request.hint ?? known.hint };
      return known.setAside
        ? oneMoreAttempt(withRecord(reopened, withNewAttempts(hinted)))
        : withRecord(reopened, hinted);
    }
    case 'approve': {
      const approval = record && !busy && approvalOf(record);
      if (!approval) return before;
      return 'work' in approval
        ? oneMoreAttempt(workApproved(state, record, approval.work))
        : approved(state, record);
    }
    case 'diagnose':
      return record?.history.length
        ? withRecord(
            state,
            withRecovery(record, { due: record.recovery.due === 'recover' ? 'recover' : 'asked' }),
          )
        : before;
    case 'recover': {
      if (!record?.setAside) return before;
      const known = record.recovery.remedy !== null && record.recovery.due === null;
      return oneMoreAttempt(
        known ? recovered(state, record) : withRecord(state, withRecovery(record, { due: 'recover' })),
      );
    }
    case 'release':
      return busy
        ? { ...state, active: state.active.map((one) => (one === busy ? { ...one, released: true } : one)) }
        : before;
  }
}

/** A run with a limit on its iterations still gives each task that was brought back one attempt. */
function oneMoreAttempt(state: RunState): RunState {
  const { iterations } = state.limits;
  const back = state.records.filter(
    (one) => one.recovery.due === 'recover' || (!one.setAside && one.forgiven === one.attempts),
  );
  return iterations === null
    ? state
    : {
        ...state,
        limits: { ...state.limits, iterations: Math.max(iterations, state.iterations + back.length) },
      };
}
