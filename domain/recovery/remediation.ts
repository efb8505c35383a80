import type { DiagnosisInput } from '../attempt/attempt.ts';
import { type FailedAttempt, type TaskRecord, withRecovery } from '../attempt/task-record.ts';
import type { PlanEdit } from '../plan/task.ts';
import { type ActiveAgent, type RunState, withRecord } from '../run/state.ts';
import type { AgentResources } from '../scheduling/next-step.ts';
import { changesPlan, type Diagnosis, type Remedy, type RemedyContext, takesAttempt } from './playbook.ts';

const RECENT_DEAD_LETTERS_KEPT = 10;

export type DiagnosisOutcome =
  { kind: 'diagnosed'; diagnosis: Diagnosis; remedy: Remedy } | { kind: 'failed'; reason: string };

export function setAside(state: RunState, record: TaskRecord, status: TaskRecord['setAside']): RunState {
  const deaths = [...state.deaths.filter((id) => id !== record.taskId), record.taskId].slice(
    -RECENT_DEAD_LETTERS_KEPT,
  );
  return withRecord({ ...state, deaths }, { ...record, setAside: status });
}

/** With new attempts. A remedy that only lacked one still stands; a proposal has been passed over. */
export function withNewAttempts(record: TaskRecord): TaskRecord {
  const { remedy, tried } = record.recovery;
  return withRecovery(
    { ...record, setAside: null, forgiven: record.attempts, clashes: 0 },
    {
      due: null,
      failure: null,
      tried: tried.filter((one) => one === 'split' || one === 'reframe'),
      remedy: remedy && takesAttempt(remedy) ? remedy : null,
    },
  );
}

export function diagnosisBegun(
  state: RunState,
  { taskId, attempts, earlier, history, recovery, setAside, splittable }: TaskRecord,
  { base, provider, slot, allowance }: AgentResources & { base: string },
  now: number,
): { state: RunState; active: ActiveAgent; input: DiagnosisInput; situation: RemedyContext } {
  const key = { runId: state.runId, sequence: state.sequence + 1, taskId, number: attempts };
  const trigger = recovery.due ?? 'asked';
  const active: ActiveAgent = {
    role: 'diagnose',
    key,
    slot,
    allowance,
    provider,
    origin: base,
    title: '',
    companions: [],
    since: now,
    released: false,
  };
  return {
    active,
    state: { ...state, sequence: key.sequence, active: [...state.active, active] },
    input: { key, slot, origin: base, base, earlier, provider, allowance, trigger, history },
    situation: {
      tried: recovery.tried,
      hasAttemptsLeft: setAside === null || trigger === 'recover',
      // Parts have no checks of their own, so only a project check that can pass will prove them.
      splittable: splittable && state.project.check === 'green',
    },
  };
}

export function diagnosed(state: RunState, before: TaskRecord, finding: DiagnosisOutcome): RunState {
  const { due } = before.recovery;
  const common = { due: null, diagnosedAt: before.attempts, count: before.recovery.count + 1 };
  if (finding.kind === 'failed') {
    const record = withRecovery(before, { ...common, failure: finding.reason });
    return withRecord(state, due === 'recover' ? withNewAttempts(record) : record);
  }

  const { diagnosis, remedy } = finding;
  // A task that was requeued meanwhile, or only asked about, keeps its place whatever was found.
  const binding = due !== null && (due !== 'asked' || before.setAside !== null);
  const record = withRecovery(before, {
    ...common,
    diagnosis,
    failure: null,
    remedy: binding || takesAttempt(remedy) ? remedy : null,
  });
  if (due === 'recover') return recovered(state, record);
  if (!binding || takesAttempt(remedy)) return withRecord(state, record);
  if (changesPlan(remedy) && state.autonomous && due !== 'asked') return approved(state, record);
  if (remedy === 'ask') return setAside(state, { ...record, question: diagnosis.question }, 'blocked');
  return setAside(state, record, record.setAside ?? 'dead_letter');
}

/** The change to the plan that waits for a person's approval. */
function proposalOf({ taskId, setAside, recovery: { remedy, diagnosis } }: TaskRecord): PlanEdit | null {
  return setAside && diagnosis && remedy ? editFor(taskId, remedy, diagnosis) : null;
}

/** What `ralph approve` would let through: the last attempt's work, else a proposal, else an earlier attempt's work. */
export function approvalOf(record: TaskRecord): { work: FailedAttempt } | { proposal: Remedy } | null {
  const work = record.history.findLast(({ approvable }) => approvable);
  const { remedy } = record.recovery;
  if (remedy && proposalOf(record) && work !== record.history.at(-1)) return { proposal: remedy };
  return work ? { work } : null;
}

/** The work is checked once more, and then lands with no review. */
export function workApproved(state: RunState, record: TaskRecord, { key }: FailedAttempt): RunState {
  const history = record.history.map((tried) => ({ ...tried, approvable: false }));
  return withRecord(
    state,
    withRecovery(
      { ...withNewAttempts(record), history, earlier: [key], recheck: 'approved' },
      { remedy: null },
    ),
  );
}

function editFor(taskId: string, remedy: Remedy, { parts, clarification }: Diagnosis): PlanEdit | null {
  if (remedy === 'split') return { taskId, parts };
  if (remedy === 'reframe') return { taskId, clarification: clarification ?? '' };
  return remedy === 'block' ? { taskId, status: 'blocked' } : null;
}

export function approved(state: RunState, record: TaskRecord): RunState {
  const { remedy, diagnosis, tried } = record.recovery;
  const edit = remedy && diagnosis && editFor(record.taskId, remedy, diagnosis);
  if (!edit) return state;
  const applied = withRecovery(record, { remedy: null, tried: [...tried, remedy] });
  const queued = { ...state, edits: [...state.edits, edit] };
  return remedy === 'block'
    ? setAside(queued, { ...applied, question: null }, 'blocked')
    : withRecord(queued, withNewAttempts(applied));
}

/** Puts the task back to work, with the chosen remedy unless that would keep it aside. */
export function recovered(state: RunState, record: TaskRecord): RunState {
  const { remedy } = record.recovery;
  if (remedy === 'split' || remedy === 'reframe') return approved(state, record);
  return withRecord(
    { ...state, edits: [...state.edits, { taskId: record.taskId, status: 'todo' }] },
    withNewAttempts(record),
  );
}
