import type { z } from 'zod';
import type { TaskRecord } from '../attempt/task-record.ts';
import { waitingFor } from '../scheduling/provider-backoff.ts';
import type { activeAgentSchema, limitsSchema, runSettingsSchema, runStateSchema } from './schema.ts';
import { NO_USAGE } from './spending/usage.ts';
import { awaitsPerson, STOP_CATEGORIES, type StopCategory } from './stop-reason.ts';

export const MOST_AGENTS = 64;

export type Limits = z.infer<typeof limitsSchema>;
export type RunSettings = z.infer<typeof runSettingsSchema>;
/** An agent that is running, or whose candidate is being verified. */
export type ActiveAgent = z.infer<typeof activeAgentSchema>;
/** Everything that a run's workflow knows. It is plain JSON, so that it survives continue-as-new. */
export type RunState = z.infer<typeof runStateSchema>;
export type PlanCounts = NonNullable<RunState['counts']>;

export const NO_REGRESSIONS: RunState['regressions'] = {
  checkedAt: null,
  found: null,
  failing: null,
  replaced: [],
  reopened: [],
};

export function initialState(
  start: RunSettings & Pick<RunState, 'limits' | 'records'> & { hasProjectCheck: boolean },
): RunState {
  const { hasProjectCheck, ...given } = start;
  return {
    ...given,
    clock: { spentMs: 0, since: null },
    sequence: 0,
    iterations: 0,
    landed: 0,
    tasksDone: 0,
    attemptsSinceLanding: 0,
    usage: NO_USAGE,
    counts: null,
    active: [],
    queue: [],
    edits: [],
    project: { check: hasProjectCheck ? 'red' : 'none', checkedAt: null },
    regressions: NO_REGRESSIONS,
    undelivered: null,
    backoffs: [],
    recentDeadLetters: [],
    flaky: [],
    pipeline: null,
    paused: false,
    stopping: false,
    pendingStop: null,
    stopReason: null,
  };
}

export type Phase =
  'running' | 'paused' | 'waiting' | 'stopping' | (typeof STOP_CATEGORIES)[StopCategory]['phase'];

export function phaseOf(state: RunState): Phase {
  if (state.stopReason) return STOP_CATEGORIES[state.stopReason.reason].phase;
  if (state.stopping) return 'stopping';
  if (state.paused) return 'paused';
  return waitingFor(state) && state.active.length === 0 ? 'waiting' : 'running';
}

/** Whether the run's workflow has closed, or is about to. */
export function isClosed({ stopReason }: Pick<RunState, 'stopReason'>): boolean {
  return stopReason !== null && !awaitsPerson(stopReason);
}

export function recordOf(state: Pick<RunState, 'records'>, taskId: string): TaskRecord | undefined {
  return state.records.find((record) => record.taskId === taskId);
}

export function withRecord(state: RunState, record: TaskRecord): RunState {
  const known = recordOf(state, record.taskId);
  const records = known
    ? state.records.map((one) => (one === known ? record : one))
    : [...state.records, record];
  return { ...state, records };
}

/** The number of the last attempt that the limit allows. */
export function lastAllowedAttempt(state: RunState, taskId: string): number {
  const { attemptsBeforeRequeue = 0, conflicts = 0 } = recordOf(state, taskId) ?? {};
  return attemptsBeforeRequeue + conflicts + state.limits.attemptsPerTask;
}

export function activeOn({ active }: Pick<RunState, 'active'>, taskId: string): ActiveAgent | undefined {
  return active.find(({ key, batchedTaskIds }) => key.taskId === taskId || batchedTaskIds.includes(taskId));
}

/** Counts the tasks that these agents work on. The candidates of one attempt count once. */
export function taskCount(agents: readonly ActiveAgent[]): number {
  return new Set(agents.map(({ key }) => key.taskId)).size;
}

/** Returns the lowest free slot, so that as few worktrees as possible have to be set up. */
export function freeSlot({ active }: RunState): number {
  let slot = 1;
  while (active.some((one) => one.slot === slot)) slot++;
  return slot;
}

export function withAgent(
  state: RunState,
  agent: Omit<ActiveAgent, 'onlyAgent' | 'cancelRequested'>,
): { state: RunState; active: ActiveAgent } {
  const sameTask = (other: ActiveAgent): boolean => other.key.taskId === agent.key.taskId;
  const active = { ...agent, onlyAgent: state.active.every(sameTask), cancelRequested: false };
  const others = state.active.map((other) => ({ ...other, onlyAgent: other.onlyAgent && sameTask(other) }));
  return { active, state: { ...state, sequence: agent.key.sequence, active: [...others, active] } };
}

export function withCancelRequested(state: RunState, which: (agent: ActiveAgent) => boolean): RunState {
  const active = state.active.map((agent) => (which(agent) ? { ...agent, cancelRequested: true } : agent));
  return { ...state, active };
}

export function withVerifying(state: RunState, sequence: number): RunState {
  const active = state.active.map((agent) =>
    agent.key.sequence === sequence ? { ...agent, verifying: true } : agent,
  );
  return { ...state, active };
}

export function withNoActiveAgents(state: RunState): RunState {
  return { ...state, active: [], queue: [] };
}
