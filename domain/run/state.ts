import type { ProviderName, Role } from '../agent/provider.ts';
import type { AttemptKey, PreparationStep, ProjectCheckState } from '../attempt/attempt.ts';
import type { TaskRecord } from '../attempt/task-record.ts';
import type { QueueEntry } from '../merge-queue/queue.ts';
import type { PipelineState } from '../pipeline/pipeline.ts';
import type { PlanEdit } from '../plan/task.ts';
import { type ProviderBackoff, waitingFor } from '../scheduling/provider-backoff.ts';
import type { Budget, Clock } from './budget.ts';
import type { HookName } from './hooks.ts';
import { ENDINGS, type Ending } from './stop-reason.ts';
import { NO_USAGE, type Usage } from './usage.ts';

export interface Limits extends Budget {
  /** Attempts in the whole run; null for as many as the plan needs. */
  iterations: number | null;
  attemptsPerTask: number;
  /** Agents at work at once. */
  parallel: number;
}

export const MOST_AGENTS = 64;

export interface PlanCounts {
  total: number;
  done: number;
  skipped: number;
  /** Blocked according to the plan itself. */
  blocked: number;
}

/** An agent that is at work, or whose work is being judged. */
export interface ActiveAgent {
  /** The other roles are part of an attempt, or of a pipeline's phase. */
  role: Extract<Role, 'build' | 'diagnose'>;
  key: AttemptKey;
  slot: number;
  origin: string;
  /** Its share of the budget, which no other agent is given until it ends. */
  allowance: Budget;
  provider: ProviderName;
  title: string;
  companions: string[];
  since: number;
  /** A person has asked for it to be ended, and for the run to go on. */
  released: boolean;
}

/** What is fixed for the length of a run. */
export interface RunSettings {
  runId: string;
  startedAt: number;
  /** In order of preference. */
  providers: ProviderName[];
  /** Null if reviews are made by whichever provider builds. */
  reviewer: ProviderName | null;
  reviewEach: boolean;
  /** What read-only agents do before each builder. */
  preludes: PreparationStep[];
  /** Whether remedies that change the plan are applied without approval. */
  autonomous: boolean;
  diagnoses: boolean;
  /** The hooks that have a command. */
  hooks: HookName[];
  /** Whether there is a desktop or a webhook to send notices to. */
  notifies: boolean;
}

/** All that the loop workflow carries. Plain JSON, so that it survives continue-as-new. */
export interface RunState extends RunSettings {
  version: 1;
  limits: Limits;
  clock: Clock;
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
  active: ActiveAgent[];
  queue: QueueEntry[];
  records: TaskRecord[];
  /** Not yet written to the plan. */
  edits: PlanEdit[];
  project: { check: ProjectCheckState; checkedAt: string | null };
  /** Why landed work is not on the user's branch, when it should be. */
  undelivered: string | null;
  holds: ProviderBackoff[];
  /** The tasks that have been set aside since a person last stepped in, latest last. */
  deaths: string[];
  /** The latest tasks to have landed on a check that first failed on the same files. */
  flaky: string[];
  /** Null for a plain run. */
  pipeline: PipelineState | null;
  paused: boolean;
  stopping: boolean;
  /** Becomes the ending once the agents that are at work have ended. */
  halt: Ending | null;
  ending: Ending | null;
}

export function initialState(
  start: RunSettings & Pick<RunState, 'limits' | 'records'> & { hasProjectCheck: boolean },
): RunState {
  const { hasProjectCheck, ...given } = start;
  return {
    version: 1,
    ...given,
    clock: { spentMs: 0, since: null },
    sequence: 0,
    iterations: 0,
    landed: 0,
    tasksDone: 0,
    fruitless: 0,
    usage: NO_USAGE,
    counts: null,
    active: [],
    queue: [],
    edits: [],
    project: { check: hasProjectCheck ? 'red' : 'none', checkedAt: null },
    undelivered: null,
    holds: [],
    deaths: [],
    flaky: [],
    pipeline: null,
    paused: false,
    stopping: false,
    halt: null,
    ending: null,
  };
}

export type Phase =
  'running' | 'paused' | 'waiting' | 'stopping' | (typeof ENDINGS)[keyof typeof ENDINGS]['phase'];

export function phaseOf(state: RunState): Phase {
  if (state.ending) return ENDINGS[state.ending.reason].phase;
  if (state.stopping) return 'stopping';
  if (state.paused) return 'paused';
  return waitingFor(state) && state.active.length === 0 ? 'waiting' : 'running';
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
  const { forgiven = 0, clashes = 0 } = recordOf(state, taskId) ?? {};
  return forgiven + clashes + state.limits.attemptsPerTask;
}

export function activeOn({ active }: Pick<RunState, 'active'>, taskId: string): ActiveAgent | undefined {
  return active.find(({ key, companions }) => key.taskId === taskId || companions.includes(taskId));
}

/** The lowest, so that as few worktrees as possible have to be set up. */
export function freeSlot({ active }: RunState): number {
  let slot = 1;
  while (active.some((one) => one.slot === slot)) slot++;
  return slot;
}

export function withNoActiveAgents(state: RunState): RunState {
  return { ...state, active: [], queue: [] };
}
