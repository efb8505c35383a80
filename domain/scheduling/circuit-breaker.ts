import { lastFailure, type TaskRecord } from '../attempt/task-record.ts';
import type { Category } from '../recovery/playbook.ts';
import { type RunState, recordOf } from '../run/state.ts';
import type { Ending } from '../run/stop-reason.ts';
import { listed } from '../text.ts';

const FAILURES_WITH_ONE_CAUSE = 3;
/** Keeps the loop's state far below the size of a payload. */
const MAX_SET_ASIDE = 200;
/** Causes outside the task. Three tasks that are merely hard do not share a cause. */
const SHARED: readonly Category[] = ['environment_issue', 'dependency_missing', 'transient'];

/** Each names a cause that other tasks may have died of, and describes it. */
function causesOf(record: TaskRecord): [cause: string, description: string][] {
  const { diagnosis } = record.recovery;
  const shared = diagnosis && diagnosis.confidence !== 'low' && SHARED.includes(diagnosis.category);
  const last = record.history.at(-1);
  return [
    ...(shared ? [[diagnosis.category, diagnosis.summary] as [string, string]] : []),
    ...(last
      ? [[last.signature, `${lastFailure(record)}, in the same way each time`] as [string, string]]
      : []),
  ];
}

/** Why going on would only set more tasks aside. */
export function circuitBreaker(state: RunState): Ending | undefined {
  const dead = state.deaths.flatMap((id) => recordOf(state, id) ?? []).filter(({ setAside }) => setAside);
  for (const [cause, description] of dead.flatMap(causesOf)) {
    const ids = dead
      .filter((one) => causesOf(one).some(([other]) => other === cause))
      .map((one) => one.taskId);
    if (ids.length < FAILURES_WITH_ONE_CAUSE) continue;
    return {
      reason: 'alarm',
      message: `Paused, as ${listed(ids)} failed for one cause: ${description.replace(/\.$/, '')}.`,
      next: 'See `ralph dead-letter list`. Put it right and `ralph requeue --all`, or go on regardless with `ralph resume`.',
    };
  }
  if (state.records.filter(({ setAside }) => setAside).length < MAX_SET_ASIDE) return undefined;
  return {
    reason: 'alarm',
    message: `Paused, as ${MAX_SET_ASIDE} tasks are set aside.`,
    next: 'See `ralph dead-letter list`, then requeue or skip them.',
  };
}
