import type { AttemptKey, ProjectCheckState } from './attempt.ts';
import { ENDINGS, type Ending } from './ending.ts';
import type { Mark } from './task.ts';
import { NO_USAGE, type Usage } from './usage.ts';

export interface Limits {
  /** Attempts in the whole run; null for as many as the plan needs. */
  iterations: number | null;
  attemptsPerTask: number;
}

/** What the loop remembers of a task that it has tried and not finished. */
export interface TaskRecord {
  taskId: string;
  fingerprint: string;
  /** Attempts spent in all. */
  attempts: number;
  /** Attempts spent before the last requeue, which no longer count against the limit. */
  forgiven: number;
  earlier: AttemptKey[];
  lastFailure: string | null;
  setAside: 'dead_letter' | 'blocked' | null;
  hint: string | null;
}

export interface PlanCounts {
  total: number;
  done: number;
  skipped: number;
  /** Blocked according to the plan itself. */
  blocked: number;
}

/** All that the loop workflow carries. Plain JSON, so that it survives continue-as-new. */
export interface RunState {
  version: 1;
  runId: string;
  startedAt: number;
  limits: Limits;
  sequence: number;
  /** Attempts spent. */
  iterations: number;
  /** Commits, and the tasks in them. */
  landed: number;
  tasksDone: number;
  /** Attempts spent since the last landing. */
  fruitless: number;
  usage: Usage;
  /** Null until the plan has first been read. */
  counts: PlanCounts | null;
  active: { key: AttemptKey; title: string; companions: string[]; since: number } | null;
  records: TaskRecord[];
  /** Statuses that the user asked for, not yet written to the plan. */
  marks: Mark[];
  project: { check: ProjectCheckState; checkedAt: string | null };
  /** Why landed work is not on the user's branch, when it should be. */
  undelivered: string | null;
  /** Set while the provider turns work away. */
  busy: { since: number; until: number; times: number; reason: string } | null;
  paused: boolean;
  stopping: boolean;
  ending: Ending | null;
}

export function initialState(
  start: Pick<RunState, 'runId' | 'startedAt' | 'limits' | 'records'> & { hasProjectCheck: boolean },
): RunState {
  const { hasProjectCheck, ...given } = start;
  return {
    version: 1,
    ...given,
    sequence: 0,
    iterations: 0,
    landed: 0,
    tasksDone: 0,
    fruitless: 0,
    usage: NO_USAGE,
    counts: null,
    active: null,
    marks: [],
    project: { check: hasProjectCheck ? 'red' : 'none', checkedAt: null },
    undelivered: null,
    busy: null,
    paused: false,
    stopping: false,
    ending: null,
  };
}

export type Phase =
  'running' | 'paused' | 'waiting' | 'stopping' | (typeof ENDINGS)[keyof typeof ENDINGS]['phase'];

export function phaseOf(state: RunState): Phase {
  if (state.ending) return ENDINGS[state.ending.reason].phase;
  if (state.stopping) return 'stopping';
  if (state.paused) return 'paused';
  return state.busy && !state.active ? 'waiting' : 'running';
}

export function recordOf(state: Pick<RunState, 'records'>, taskId: string): TaskRecord | undefined {
  return state.records.find((record) => record.taskId === taskId);
}

/** The number of the last attempt that the limit allows. */
export function lastAllowedAttempt(state: RunState, taskId: string): number {
  return (recordOf(state, taskId)?.forgiven ?? 0) + state.limits.attemptsPerTask;
}
