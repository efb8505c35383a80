// Changes of a run's state that are not about one attempt. Those are in attempt/start.ts and attempt/end.ts.
import type { Interruption } from '../attempt/outcome.ts';
import { type TaskRecord, withRecovery } from '../attempt/task-record.ts';
import { withNewAttempts } from '../recovery/remediation.ts';
import { providerAccepted, providerRefused } from '../scheduling/provider-backoff.ts';
import type { ScheduleSnapshot } from '../scheduling/schedule-snapshot.ts';
import { isOutOfTime } from './spending/budget.ts';
import { addUsage, type Usage } from './spending/usage.ts';
import { type ActiveAgent, activeOn, type RunState, withCancelRequested } from './state.ts';

/** Updates the counts and the task records from a new reading of the plan. */
export function withSchedule(state: RunState, schedule: ScheduleSnapshot): RunState {
  const awaitsReopening = (id: string): boolean =>
    state.edits.some((edit) => 'reopen' in edit && edit.taskId === id);
  const closed = new Set(schedule.closed.filter((id) => !activeOn(state, id) && !awaitsReopening(id)));
  const rewritten = new Set(schedule.rewritten);
  const updated = (record: TaskRecord): TaskRecord =>
    rewritten.has(record.taskId)
      ? withRecovery(withNewAttempts(record), { remedy: null, diagnosis: null })
      : record;
  const records = state.records.filter(({ taskId }) => !closed.has(taskId)).map(updated);
  return { ...state, counts: schedule.counts, records };
}

/** Asks the agents whose tasks were closed or rewritten in the plan to stop. */
export function withOutdatedAgentsCancelled(
  state: RunState,
  { outdated, closed }: ScheduleSnapshot,
): RunState {
  return withCancelRequested(state, ({ key, role, batchedTaskIds }) =>
    [key.taskId, ...batchedTaskIds].some((id) => (role === 'build' ? outdated : closed).includes(id)),
  );
}

/**
 * Clears `onlyAgent` for the agents that started before a sync moved the branch. The branch is no longer
 * reserved for them.
 */
export function branchSynced(state: RunState, head: string): RunState {
  const active = state.active.map((agent) => ({
    ...agent,
    onlyAgent: agent.onlyAgent && agent.origin === head,
  }));
  return { ...state, active };
}

/** Drops the first `count` edits, which a sync has handled, and sets aside the tasks whose edits it could not write. */
export function editsWritten(state: RunState, count: number, failedTaskIds: readonly string[]): RunState {
  const failure = 'its remedy could not be written into the plan';
  const records = state.records.map((record) =>
    failedTaskIds.includes(record.taskId)
      ? withRecovery({ ...record, setAside: 'dead_letter' }, { failure })
      : record,
  );
  return { ...state, edits: state.edits.slice(count), records };
}

/** A task has added the project's first check. It runs before the next task starts. */
export function checkFound(state: RunState): RunState {
  return state.project.check === 'none' ? { ...state, project: { check: 'red', checkedAt: null } } : state;
}

export function projectChecked(state: RunState, commit: string, passed: boolean): RunState {
  const result = passed ? 'green' : 'red';
  const check = state.project.check === 'none' ? 'none' : result;
  const failedBefore = check === 'red' && (state.sequence === 0 || state.project.failedBefore);
  return { ...state, project: { check, checkedAt: commit, ...(failedBefore && { failedBefore }) } };
}

export function withUsage(state: RunState, usage: Usage): RunState {
  return { ...state, usage: addUsage(state.usage, usage) };
}

/** Frees the agent's slot and merge queue entry, and adds its usage to the run's. */
export function agentEnded(state: RunState, { key: { sequence } }: ActiveAgent, usage: Usage): RunState {
  return {
    ...withUsage(state, usage),
    active: state.active.filter(({ key }) => key.sequence !== sequence),
    queue: state.queue.filter((entry) => entry.sequence !== sequence),
  };
}

export function interrupted(
  state: RunState,
  agent: Pick<ActiveAgent, 'provider' | 'cancelRequested' | 'since'>,
  outcome: Interruption,
  now: number,
): RunState {
  switch (outcome.kind) {
    case 'stopped':
      // If the run did not cancel the agent itself, a person did, which stops the run.
      return agent.cancelRequested || isOutOfTime(state, now) ? state : { ...state, stopping: true };
    case 'lost':
      return state;
    case 'over_budget':
      // `nextStep` will find the budget spent, unless it has been raised meanwhile.
      return providerAccepted(state, agent.provider, agent.since);
    default:
      return providerRefused(state, agent.provider, outcome, now);
  }
}

/** Stops counting the landings that the user has dropped from the branch. */
export function landingsDropped(
  state: RunState,
  { commits, tasks }: { commits: number; tasks: number },
): RunState {
  return {
    ...state,
    landed: Math.max(state.landed - commits, 0),
    tasksDone: Math.max(state.tasksDone - tasks, 0),
  };
}
