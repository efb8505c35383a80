// How much work may be under way, in a run and on one of a team's hosts.
import { type RunState, taskCount } from '../run/state.ts';

/** Each agent may start its next task while its last one is verified. This bounds the unverified work, and the worktrees. */
export const TASKS_PER_AGENT = 2;

type Load = Pick<RunState, 'limits' | 'active'>;

/** How many more tasks may start before one ends. With one agent, each task starts from the landed one before it. */
export function roomForTasks({ limits: { parallel }, active }: Load): number {
  return Math.max((parallel === 1 ? 1 : parallel * TASKS_PER_AGENT) - taskCount(active), 0);
}

/** How many agents may start now. */
export function freeSlotCount(state: Load): number {
  const running = taskCount(state.active.filter(({ verifying }) => !verifying));
  return Math.min(Math.max(state.limits.parallel - running, 0), roomForTasks(state));
}
