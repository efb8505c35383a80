// The commands that a run accepts, and when it refuses them. apply-command.ts has their effects.
import { isAtPlanGate } from '../pipeline/pipeline.ts';
import type { PlanEdit } from '../plan/task.ts';
import { approvalOf } from '../recovery/remediation.ts';
import type { Budget } from './spending/budget.ts';
import { activeOn, isClosed, type RunSettings, type RunState, recordOf } from './state.ts';

/** Everything that a person can ask of a run. Each command is a Temporal Update named by its `kind`. */
export type Command =
  | { kind: 'pause' | 'resume' | 'stop' | 'wake' | 'disable_review' }
  /** `draft` is the digest of the drafted plan that the person saw. */
  | { kind: 'proceed'; draft?: string }
  | { kind: 'reject'; hint: string }
  | { kind: 'steer'; guidance: string[] }
  | { kind: 'edit_plan'; edits: PlanEdit[] }
  | { kind: 'configure'; settings: ChangeableSettings; hasProjectCheck: boolean }
  /** `attempts` is how many the task took to land. */
  | { kind: 'redo'; taskId: string; hint?: string; attempts: number }
  | { kind: 'skip' | 'approve' | 'diagnose' | 'recover' | 'release' | 'take_over'; taskId: string }
  | { kind: 'requeue'; taskId: string; hint?: string }
  /**
   * `commit` is the candidate. `alreadyCommitted`: the work is on the branch, so the candidate is empty.
   * `takenOver`: if the work is refused, no builder continues from it.
   */
  | {
      kind: 'submit';
      taskId: string;
      commit: string;
      alreadyCommitted: boolean;
      takenOver?: boolean;
      hint?: string;
    }
  /** `iterations` is how many more attempts the run may make, or null for no limit. */
  | ({
      kind: 'limit';
      iterations?: number | null;
      parallel?: number;
      attemptsPerTask?: number;
    } & Partial<Budget>);

export type ChangeableSettings = Omit<RunSettings, 'runId' | 'startedAt'>;

/**
 * The argument of a command's Update. The signature covers all of it, so it is valid once, for one command in
 * one run.
 */
export interface SignedCommand {
  command: Command;
  runId: string;
  /** A random id. */
  id: string;
}

export interface CommandResult {
  /** How many agents were active once the command had been applied. */
  activeAgents: number;
}

/** The descriptions shown in Temporal's UI. */
export const COMMANDS: Record<Command['kind'], string> = {
  pause: 'Finish the current attempts, then start no more.',
  resume: 'Continue after a pause, or end a wait early.',
  stop: 'End the run after the current attempts.',
  requeue: 'Give new attempts to a task that was set aside. Input: {"taskId": "T2"}',
  skip: 'Mark a task as skipped, so that the tasks that depend on it can run. Input: {"taskId": "T2"}',
  wake: 'Read the plan again.',
  approve: "Accept a task's work or its proposed remedy.",
  proceed: "Approve a pipeline's gate.",
  reject: "Have the planner revise a pipeline's draft.",
  steer: "Replace the guidance in the prompts of a team's run.",
  edit_plan: "Change the plan on the run's branch.",
  configure: 'Use settings that have changed since the run started.',
  redo: 'Build a task that is done again.',
  take_over: 'Keep builders off a task that a person is working on.',
  diagnose: "Diagnose a task's last failure.",
  recover: 'Apply the remedy for a task that was set aside.',
  release: "Stop a task's agent and keep the run going.",
  submit: 'Verify and land a candidate that was made outside the run.',
  limit: "Change the run's limits.",
  disable_review: 'Turn off the reviewer of tasks, from the next verification on.',
};

/** These commands are also signals. Anyone who can reach the server may send one, with at most a task id. */
export const PLAIN_SIGNALS = ['pause', 'resume', 'stop', 'requeue', 'skip'] as const;

/** Why a run refuses a command. reporting/text/command.ts puts it into words. */
export type Rejection =
  | 'unsigned'
  | 'other_run'
  | 'repeated'
  | 'run_closed'
  | 'no_gate'
  | 'nothing_to_approve'
  | 'agent_running'
  | 'no_agent'
  | 'no_failed_attempt'
  | 'not_set_aside';

/** The failure type of a refused Update. Its first detail is the `Rejection`. */
export const COMMAND_REJECTED = 'CommandRejected';

export function rejectionOf(state: RunState, command: Command): Rejection | undefined {
  if (isClosed(state)) return 'run_closed';
  if (command.kind === 'proceed')
    return state.stopReason?.reason === 'approval' || state.stopReason?.reason === 'held'
      ? undefined
      : 'no_gate';
  if (command.kind === 'reject') return isAtPlanGate(state) ? undefined : 'no_gate';
  if (!('taskId' in command)) return undefined;
  const record = recordOf(state, command.taskId);
  const running = activeOn(state, command.taskId) !== undefined;
  switch (command.kind) {
    case 'approve':
      if (!record || !approvalOf(record)) return 'nothing_to_approve';
      return running ? 'agent_running' : undefined;
    case 'submit':
    case 'redo':
      return running ? 'agent_running' : undefined;
    case 'diagnose':
      return record?.history.length ? undefined : 'no_failed_attempt';
    case 'recover':
      return record?.setAside ? undefined : 'not_set_aside';
    case 'release':
      return running ? undefined : 'no_agent';
    default:
      return undefined;
  }
}
