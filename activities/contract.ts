// Types only: this is all that workflows know of activities.
import type { AgentOutcome } from '../domain/agent.ts';
import type {
  AttemptKey,
  AttemptOrder,
  AttemptOutcome,
  ProjectCheckState,
  ToolStats,
} from '../domain/attempt.ts';
import type { RunEvent } from '../domain/events.ts';
import type { RunState } from '../domain/run-state.ts';
import type { Held, Survey } from '../domain/survey.ts';
import type { Mark } from '../domain/task.ts';
import type { Usage } from '../domain/usage.ts';

/** Every input names its run, and an activity refuses any run but the one in the owner-only spec file. */
export interface InRun {
  runId: string;
}

export interface SyncRequest extends InRun {
  /** Before the first task, the statuses in the user's copy of the plan are taken as they stand. */
  first: boolean;
  held: Held[];
  marks: Mark[];
  projectCheck: ProjectCheckState;
}

export interface SyncResult {
  head: string;
  survey: Survey;
  undelivered: string | null;
}

export interface AttemptRequest extends InRun {
  order: AttemptOrder;
}

/** A request about the files of an attempt, as they were when `tree` was captured. */
export interface WorkRequest extends AttemptRequest {
  tree: string;
}

export interface AgentResult {
  outcome: AgentOutcome;
  usage: Usage;
  stats: ToolStats;
  /** The reason that the agent gave for being blocked. */
  blocker: string | null;
  work: Work;
}

export type Work =
  { kind: 'changed'; tree: string } | { kind: 'unchanged' } | { kind: 'unfit'; reason: string };

export type Verdict = { passed: true } | { passed: false; reason: string };

export type Landing =
  | { kind: 'landed'; commit: string }
  | { kind: 'refused'; reason: string }
  /** A commit hook rewrote the code, which must be checked again. */
  | { kind: 'rewritten'; tree: string };

export interface MirrorRequest extends InRun {
  /** Counts the loop's updates, so that one that is replayed is not told twice. */
  revision: number;
  state: RunState;
  events: RunEvent[];
}

export interface Activities {
  /** Takes in the user's edits and commits, hands over landed work, and reads what is left to do. */
  syncPlan(request: SyncRequest): Promise<SyncResult | { needsRebase: true }>;
  /** The same, but first putting the run's work on top of the user's new commits, which takes a check. */
  rebaseAndSync(request: SyncRequest): Promise<SyncResult>;
  checkProject(request: InRun & { commit: string }): Promise<Verdict>;
  /** Which of these tasks' own checks fail on a commit. */
  tryTaskChecks(request: InRun & { commit: string; taskIds: string[] }): Promise<{ failing: string[] }>;
  /** Readies a worktree at the base, with the work of the last attempt in it. Returns its tree. */
  prepareWorktree(request: AttemptRequest): Promise<{ tree: string }>;
  /** Prepares the worktree if that is still to do, runs or adopts the agent, and captures its work. */
  runAgent(request: AttemptRequest & { hint: string | null }): Promise<AgentResult>;
  /** A task's own check or, with no task named, the project's. */
  runCheck(request: WorkRequest & { taskId: string | null }): Promise<Verdict>;
  land(request: WorkRequest & { taskIds: string[] }): Promise<Landing>;
  /** Stops whatever still runs, and saves the attempt's files under its ref. */
  keepWork(request: AttemptRequest & { outcome: AttemptOutcome }): Promise<{ key: AttemptKey }>;
  mirror(request: MirrorRequest): Promise<InRun>;
}
