import type { Status, TaskView } from '../../client/api/types.ts';

/**
 * The name for `ralph evidence show` of a task's running attempt, or else of its last one. The task's id is the last
 * resort, because another plan may have a task with the same id.
 */
export function attemptName(
  { id, commit, ledger = [] }: TaskView,
  { agents }: Pick<Status, 'agents'>,
): string {
  const running = agents.find(({ taskId, attempt }) => taskId === id && attempt)?.attempt;
  const last = ledger.findLast(({ kind, outcome }) => kind === 'attempt' && outcome !== 'not_chosen')?.name;
  return running ?? commit ?? last ?? id;
}
