import type { DiagnosisInput } from '../attempt/attempt.ts';
import { type FailedAttempt, type TaskRecord, withRecovery } from '../attempt/task-record.ts';
import type { PlanEdit } from '../plan/task.ts';
import { type ActiveAgent, type RunState, withAgent, withRecord } from '../run/state.ts';
import type { AgentResources } from '../scheduling/next-step.ts';
import { changesPlan, type Diagnosis, type Remedy, type RemedyContext, takesAttempt } from './playbook.ts';

const RECENT_DEAD_LETTERS_KEPT = 10;

export type DiagnosisOutcome =
  { kind: 'diagnosed'; diagnosis: Diagnosis; remedy: Remedy } | { kind: 'failed'; reason: string };

export function setAside(state: RunState, record: TaskRecord, status: TaskRecord['setAside']): RunState {
  const others = state.recentDeadLetters.filter((id) => id !== record.taskId);
  const recentDeadLetters = [...others, record.taskId].slice(-RECENT_DEAD_LETTERS_KEPT);
  return withRecord({ ...state, recentDeadLetters }, { ...record, setAside: status });
}

/** Requeues a task. A remedy that was waiting for an attempt is kept; a proposed plan change is dropped. */
export function withNewAttempts(record: TaskRecord): TaskRecord {
  const { remedy, tried } = record.recovery;
  return withRecovery(
    { ...record, setAside: null, takenOver: undefined, attemptsBeforeRequeue: record.attempts, conflicts: 0 },
    {
      due: null,
      failure: null,
      tried: tried.filter((one) => one === 'split' || one === 'reframe'),
      remedy: remedy && takesAttempt(remedy) ? remedy : null,
    },
  );
}

export function diagnosisStarted(
  state: RunState,
  { taskId, attempts, earlier, history, recovery, setAside, splittable }: TaskRecord,
  { base, provider, slot, allowance }: AgentResources & { base: string },
  now: number,
): { state: RunState; active: ActiveAgent; input: DiagnosisInput; context: RemedyContext } {
  const key = { runId: state.runId, sequence: state.sequence + 1, taskId, number: attempts };
  const trigger = recovery.due ?? 'asked';
  const agent = { key, slot, origin: base, allowance, provider };
  return {
    ...withAgent(state, { ...agent, role: 'diagnose', title: '', batchedTaskIds: [], since: now }),
    input: { ...agent, base, earlier, trigger, history, guidance: state.guidance },
    context: {
      tried: recovery.tried,
      hasAttemptsLeft: setAside === null || trigger === 'recover',
      // Subtasks have no checks of their own, so they need a passing project check.
      splittable: splittable && state.project.check === 'green',
    },
  };
}

export function diagnosed(state: RunState, before: TaskRecord, outcome: DiagnosisOutcome): RunState {
  const { due } = before.recovery;
  const common = { due: null, diagnosedAt: before.attempts, count: before.recovery.count + 1 };
  if (outcome.kind === 'failed') {
    const record = withRecovery(before, { ...common, failure: outcome.reason });
    return withRecord(state, due === 'recover' ? withNewAttempts(record) : record);
  }
  const { diagnosis, remedy } = outcome;
  // The diagnosis is only advice if the task was requeued meanwhile, or if a person asked about an open task.
  const adviceOnly = due === null || (due === 'asked' && before.setAside === null);
  const record = withRecovery(before, {
    ...common,
    diagnosis,
    failure: null,
    remedy: adviceOnly && !takesAttempt(remedy) ? null : remedy,
  });
  if (due === 'recover') return recovered(state, record);
  if (adviceOnly || takesAttempt(remedy)) return withRecord(state, record);
  if (changesPlan(remedy) && state.autonomous && due !== 'asked') return remedyApproved(state, record);
  if (remedy === 'ask') return setAside(state, { ...record, question: diagnosis.question }, 'blocked');
  return setAside(state, record, record.setAside ?? 'dead_letter');
}

/** The change to the plan that the task's chosen remedy would make. */
function planEditOf({ taskId, recovery: { remedy, diagnosis } }: TaskRecord): PlanEdit | null {
  if (!diagnosis) return null;
  if (remedy === 'split') return { taskId, parts: diagnosis.parts };
  if (remedy === 'reframe') return { taskId, clarification: diagnosis.clarification ?? '' };
  return remedy === 'block' ? { taskId, status: 'blocked' } : null;
}

/** What `ralph approve` would accept: the last attempt's work, else a proposed remedy, else an earlier attempt's work. */
export function approvalOf(record: TaskRecord): { work: FailedAttempt } | { proposal: Remedy } | null {
  const work = record.history.findLast(({ approvable }) => approvable);
  const { remedy } = record.recovery;
  if (remedy && record.setAside && planEditOf(record) && work !== record.history.at(-1))
    return { proposal: remedy };
  return work ? { work } : null;
}

/** The approved work is checked once more, and then lands without a review. */
export function workApproved(state: RunState, record: TaskRecord, { key }: FailedAttempt): RunState {
  const history = record.history.map((attempt) => ({ ...attempt, approvable: false }));
  const approved: TaskRecord = {
    ...withNewAttempts(record),
    history,
    earlier: [key],
    recheck: { why: 'approved' },
  };
  return withRecord(state, withRecovery(approved, { remedy: null }));
}

export function remedyApproved(state: RunState, record: TaskRecord): RunState {
  const { remedy, tried } = record.recovery;
  const edit = planEditOf(record);
  if (!remedy || !edit) return state;
  const applied = withRecovery(record, { remedy: null, tried: [...tried, remedy] });
  const edited = { ...state, edits: [...state.edits, edit] };
  return remedy === 'block'
    ? setAside(edited, { ...applied, question: null }, 'blocked')
    : withRecord(edited, withNewAttempts(applied));
}

/** Requeues the task, and applies its remedy unless that remedy would keep it set aside. */
export function recovered(state: RunState, record: TaskRecord): RunState {
  const { remedy } = record.recovery;
  if (remedy === 'split' || remedy === 'reframe') return remedyApproved(state, record);
  const edits: PlanEdit[] = [...state.edits, { taskId: record.taskId, status: 'todo' }];
  return withRecord({ ...state, edits }, withNewAttempts(record));
}
