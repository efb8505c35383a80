// Decides how an attempt ends, from the results of its build and its verification.
import type { AgentOutcome, Busy, Unusable } from '../agent/provider.ts';
import type { NotChosen } from '../candidates/standings.ts';
import type { Usage } from '../run/spending/usage.ts';
import { listed, oneLine } from '../text.ts';
import type { Candidate, Conflict, Landed, Refused, Verdict } from '../verification/verification.ts';
import type { AttemptInput, Recheck, ToolStats } from './attempt.ts';
import type { BuilderReport } from './builder-report.ts';
import { type Failure, failure } from './failure.ts';

export type ProviderRefusal = Busy | Unusable;

/**
 * An end that is not the task's fault, and uses no attempt. It applies to agents of any role. `lost`: the
 * agent's host was lost.
 */
export type Interruption = { kind: 'stopped' } | { kind: 'lost' } | { kind: 'over_budget' } | ProviderRefusal;

/** What is known about a refused attempt's progress. */
export interface ProgressSigns {
  /** The candidate's tree, or null if it has no changes. */
  tree: string | null;
  /** Whether the builder changed the files that it was given, which may have been an earlier attempt's. */
  touched: boolean;
}

export type AttemptOutcome =
  | Landed
  | (Refused & ProgressSigns)
  | Conflict
  | NotChosen
  | { kind: 'stale_base' }
  | { kind: 'blocked'; failure: Failure }
  /** `recheck` is set if only the verification was interrupted, so that the next attempt needs no builder. */
  | (Interruption & { recheck?: Recheck | null });

export interface AttemptResult {
  outcome: AttemptOutcome;
  /** Why the builder did not finish, if it did not. */
  unfinished?: string | null;
  usage: Usage;
  stats: ToolStats;
}

export interface BuildResult {
  outcome: AgentOutcome;
  usage: Usage;
  stats: ToolStats;
  /** From the builder's closing report. */
  blocker: string | null;
  question: string | null;
  /** Why the builder makes no change, if the task is a comment on a pull request. */
  declined?: string;
  claimsDone: boolean;
  /** Why the builder did not finish, or null if it did. */
  unfinished: string | null;
  /**
   * The candidate, or why git cannot commit the files. `needsPerson` is set if the builder repeated a failure that
   * it was told how to avoid, so that the task evidently cannot be done in another way.
   */
  work: { candidate: Candidate } | { failure: Failure; needsPerson?: boolean };
  touched: boolean;
  /** Lists the files that changed in the user's checkout while the builder ran with no sandbox. */
  checkoutChanges?: string;
}

/** Existing work applied to the attempt's origin, or why submitted work cannot be. */
export type RestoredWork =
  | {
      candidate: Candidate;
      unfinished: string | null;
      /** Whether any existing work was found. */
      found: boolean;
      /** The work conflicts with the origin, and its files have conflict markers. */
      conflicted: boolean;
      /** The task's own check now passes without any work, so the candidate is empty. */
      passesOnBase?: boolean;
    }
  | { failure: Failure };

export const BUILD_FINISHED: Recheck = { why: 'finished' };

export type FinalVerdict = Exclude<Verdict, { kind: 'lost' }> | NotChosen;

/** Why a builder's work is unfinished, or null if the builder ended by itself and reported nothing left to do. */
export function whyUnfinished(
  completed: boolean,
  outcome: AgentOutcome,
  { requestedStatus }: BuilderReport,
): string | null {
  if (outcome.kind === 'over_budget') return 'the budget was spent';
  if (!completed && outcome.kind !== 'finished') return outcome.reason;
  return requestedStatus === 'in_progress' ? 'the agent says that the work is still in progress' : null;
}

/** Returns the candidate to verify, or the outcome if there is nothing to verify. */
export function afterBuild(build: BuildResult): Candidate | AttemptOutcome {
  const { outcome, blocker, question, work, claimsDone } = build;
  if (outcome.kind === 'busy' || outcome.kind === 'unusable') return outcome;
  if (question !== null) return { kind: 'blocked', failure: failure('question', question) };
  if (blocker !== null) {
    // The failure may name a ref that holds some of the work.
    const detail = 'failure' in work ? `${blocker} (${work.failure.detail})` : blocker;
    return { kind: 'blocked', failure: failure('blocked', detail) };
  }
  if (build.declined) return { kind: 'blocked', failure: failure('declined', build.declined) };
  if ('failure' in work && work.needsPerson) return { kind: 'blocked', failure: work.failure };
  if ('failure' in work) return outcomeOfBuild(build, { kind: 'refused', failure: work.failure });
  // A builder that crashed, timed out or ran out of budget may still have done the work, so verification decides.
  if (work.candidate.changed || claimsDone) return work.candidate;
  return outcomeOfBuild(build, { kind: 'refused', failure: failure('no_changes') });
}

export function outcomeOfBuild(
  { outcome, work, touched, checkoutChanges }: BuildResult,
  verdict: FinalVerdict,
): AttemptOutcome {
  if (verdict.kind !== 'refused') return outcomeOfVerdict(verdict, BUILD_FINISHED);
  if (outcome.kind === 'over_budget') return outcome;
  const tree = 'candidate' in work && work.candidate.changed ? work.candidate.tree : null;
  // A builder that changed nothing may have edited the checkout instead of its worktree.
  const cause = checkoutChanges && !touched ? { ...verdict.failure, checkoutChanges } : verdict.failure;
  if (outcome.kind === 'finished') return { ...verdict, failure: cause, tree, touched };
  const agentError = outcome.reason;
  // With no changes, the builder's error is the cause. Numbers in it, such as durations, differ each time.
  const signature = tree
    ? verdict.failure.signature
    : `${verdict.failure.signature} ${agentError}`.replace(/\d[\d.]*/g, '#');
  return { ...verdict, failure: { ...cause, agentError, signature }, tree, touched };
}

/** The attempt's recheck, if its work is complete. A refusal then ends the attempt instead of starting a builder. */
export function finishedWorkOf({ recheck }: Pick<AttemptInput, 'recheck'>): Recheck | null {
  return recheck && ['finished', 'approved', 'submitted'].includes(recheck.why) ? recheck : null;
}

/** Returns the candidate to verify, the outcome, or undefined if a builder should continue from the restored work. */
export function afterRestore(
  input: Pick<AttemptInput, 'recheck' | 'task'>,
  restored: RestoredWork,
): Candidate | AttemptOutcome | undefined {
  if ('failure' in restored) return { kind: 'refused', failure: restored.failure, tree: null, touched: true };
  const { candidate, found, conflicted } = restored;
  if (conflicted) return undefined;
  // Finished work with no changes is a claim that the task was already satisfied.
  const verifiable =
    candidate.changed ||
    input.task.workAlreadyLanded ||
    restored.passesOnBase ||
    (found && finishedWorkOf(input));
  return verifiable ? candidate : undefined;
}

/**
 * The attempt's outcome after its existing work was verified again. Undefined if a builder should continue
 * from the refused work.
 */
export function outcomeOfRecheck(
  input: Pick<AttemptInput, 'recheck'>,
  { tree }: Candidate,
  verdict: FinalVerdict,
): AttemptOutcome | undefined {
  if (verdict.kind !== 'refused') return outcomeOfVerdict(verdict, finishedWorkOf(input) ?? BUILD_FINISHED);
  return finishedWorkOf(input) ? { ...verdict, tree, touched: true } : undefined;
}

function outcomeOfVerdict(verdict: Exclude<FinalVerdict, Refused>, recheck: Recheck): AttemptOutcome {
  if (verdict.kind === 'not_chosen') return verdict;
  const judged = verdict.kind === 'landed' || verdict.kind === 'conflict' || verdict.kind === 'stale_base';
  return judged ? verdict : { ...verdict, recheck };
}

/**
 * The outcome for an error in one of the attempt's steps that retries did not fix. It counts against the
 * task.
 */
export function outcomeOfError(message: string): AttemptOutcome {
  // Paths and ids differ from task to task, and the circuit breaker compares signatures across tasks.
  const signature = `error: ${message.replace(/\S*[/\d]\S*/g, '#')}`;
  return {
    kind: 'refused',
    failure: { code: 'error', detail: message, signature },
    tree: null,
    touched: false,
  };
}

export function conflictIn(files: string[]): Conflict {
  return { kind: 'conflict', failure: failure('conflict', oneLine(listed(files, 4))), files };
}
