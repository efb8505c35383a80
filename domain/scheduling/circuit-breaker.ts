import { lastFailure, type TaskRecord } from '../attempt/task-record.ts';
import type { Category, Diagnosis } from '../recovery/playbook.ts';
import { type RunState, recordOf } from '../run/state.ts';
import type { StopReason } from '../run/stop-reason.ts';

const TASKS_WITH_ONE_CAUSE = 3;
const TASKS_WITH_ONE_KNOWN_FAULT = 2;
/** Keeps the run's state far below Temporal's payload limit. */
const MAX_SET_ASIDE = 200;
/** Causes that lie outside a task. Three tasks that are merely hard do not trip the breaker. */
const EXTERNAL_CAUSES: readonly Category[] = ['environment_issue', 'dependency_missing', 'transient'];

function externalDiagnosis({ recovery: { diagnosis } }: TaskRecord): Diagnosis | undefined {
  return diagnosis && diagnosis.confidence !== 'low' && EXTERNAL_CAUSES.includes(diagnosis.category)
    ? diagnosis
    : undefined;
}

/** Pauses the run when several tasks have been set aside for one cause, since the next would fail too. */
export function circuitBreaker(state: RunState): StopReason | undefined {
  // Every comment on a pull request gets its answer, and a round has few tasks.
  if (state.pipeline?.job === 'repair') return undefined;
  const recent = state.recentDeadLetters
    .flatMap((id) => recordOf(state, id) ?? [])
    .filter(({ setAside }) => setAside);
  const idsOf = (matches: (record: TaskRecord) => boolean): string[] =>
    recent.filter(matches).map(({ taskId }) => taskId);
  for (const record of recent) {
    const diagnosis = externalDiagnosis(record);
    const diagnosedAlike = idsOf((other) => externalDiagnosis(other)?.category === diagnosis?.category);
    if (diagnosis && diagnosedAlike.length >= TASKS_WITH_ONE_CAUSE)
      return { code: 'same_diagnosis', reason: 'alarm', taskIds: diagnosedAlike, detail: diagnosis.summary };
    const failure = lastFailure(record);
    const failedAlike = idsOf((other) => lastFailure(other)?.signature === failure?.signature);
    const enough = failure?.code === 'environment' ? TASKS_WITH_ONE_KNOWN_FAULT : TASKS_WITH_ONE_CAUSE;
    if (failure && failedAlike.length >= enough)
      return { code: 'same_failure', reason: 'alarm', taskIds: failedAlike, failure };
  }
  return state.records.filter(({ setAside }) => setAside).length >= MAX_SET_ASIDE
    ? { code: 'too_many_set_aside', reason: 'alarm', limit: MAX_SET_ASIDE }
    : undefined;
}
