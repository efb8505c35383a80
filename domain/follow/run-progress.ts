import { PHASES } from '../pipeline/pipeline.ts';
import { pullIn } from '../pipeline/publication.ts';
import { causeOf } from '../recovery/dead-letter.ts';
import { describeFailure } from '../reporting/text/failure.ts';
import { describeStop } from '../reporting/text/stop.ts';
import type { Snapshot } from '../run/snapshot.ts';
import type { RunSpec } from '../run/spec.ts';
import { elapsedMs } from '../run/spending/budget.ts';
import type { StopCategory } from '../run/stop-reason.ts';
import { oneLine } from '../text.ts';
import type { RunProgress } from './observation.ts';

const STATES: Partial<Record<StopCategory, RunProgress['state']>> = {
  done: 'done',
  interrupted: 'interrupted',
  budget: 'budget',
  provider: 'unusable',
  cannot_start: 'unusable',
};
const TASKS_SHOWN = 5;

export function runProgress(spec: RunSpec, { state, tasks, updatedAt, announcing }: Snapshot): RunProgress {
  const { pipeline, records, counts } = state;
  // A run counts as running until its hooks and notifications have finished.
  const stopReason = announcing ? null : state.stopReason;
  const setAside = records.filter((record) => record.setAside).slice(0, TASKS_SHOWN);
  const titleOf = (taskId: string): string =>
    oneLine(tasks.find(({ id }) => id === taskId)?.title ?? taskId, 100);
  const causes = setAside.flatMap((record) =>
    record.question ? [] : `"${titleOf(record.taskId)}": ${describeFailure(causeOf(record))}.`,
  );
  const doing = `${PHASES[pipeline?.phase ?? 'loop']}${counts ? `, ${counts.done} of ${counts.total} tasks done` : ''}`;
  return {
    state: stopReason ? (STATES[stopReason.reason] ?? 'stuck') : 'running',
    summary: stopReason
      ? oneLine([describeStop(stopReason, spec).message, ...causes].join(' '), 1500)
      : doing,
    questions: setAside.flatMap(({ question }) => question ?? []),
    pull: pullIn(pipeline?.publication),
    setAside: counts ? records.flatMap(({ setAside, taskId }) => (setAside ? taskId : [])) : null,
    usage: state.usage,
    spentMs: elapsedMs(state.clock, updatedAt),
    attempts: state.iterations,
    repair: pipeline?.repair ?? null,
  };
}
