import type { ProviderName } from '../agent/provider.ts';
import type { TaskInput, TaskRef } from '../attempt/attempt.ts';
import type { Failure, ReviewReason } from '../attempt/failure.ts';
import type { ProviderRefusal } from '../attempt/outcome.ts';
import type { Budget } from '../run/spending/budget.ts';
import type { Usage } from '../run/spending/usage.ts';
import type { Inspection, Proof } from './proof.ts';

/** Work to verify: a commit on top of its origin, kept under the attempt's ref. */
export interface Candidate {
  commit: string;
  tree: string;
  /** Whether it differs from its origin. */
  changed: boolean;
  /** It was made in the user's checkout, so commits made there since its prompt count as part of the work. */
  fromCheckout: boolean;
}

export interface VerificationInput extends TaskInput {
  candidate: Candidate;
  /** A person has approved the candidate, so it needs no reviewer. */
  approved: boolean;
  /** No builder can follow in this attempt, so a team's host may start another agent meanwhile. */
  freesSlot: boolean;
  reviewer: ProviderName;
  reviewEach: boolean;
  reviewEnabled: boolean;
  /** How many reviews this attempt has had already, of an earlier candidate. */
  earlierReviews: number;
  /** What the reviewer may spend. */
  allowance: Budget;
}

/** A batched task whose own check failed. */
export interface FailedTask {
  task: TaskRef;
  failure: Failure;
}

/** The candidate has passed the gates and the checks, and causes no regression. */
export interface Passed {
  kind: 'passed';
  /** Its tree is the one to land. It includes any tracked files that the checks rewrote. */
  inspection: Inspection;
  /** The tasks that may land, and the batched tasks that may not. */
  taskIds: string[];
  failedTasks: FailedTask[];
  flaky: boolean;
  /** Null if the project has no tests. */
  projectGreen: boolean | null;
  /** Each task's own check proves that task. */
  tested: boolean;
  reasons: ReviewReason[];
}

export interface Landed {
  kind: 'landed';
  commit: string;
  /** Null if the project has no tests. */
  projectGreen: boolean | null;
  taskIds: string[];
  failedTasks: FailedTask[];
  flaky: boolean;
  proof: Proof;
}

export interface Refused {
  kind: 'refused';
  failure: Failure;
  /** The candidate passed its checks, and lacks only a reviewer's approval. */
  approvable?: boolean;
}

/** A check has failed once, in a way that is new. It has not been repeated yet. */
export interface Unconfirmed {
  kind: 'unconfirmed';
  command: string;
  /** Names the stored result of that run. */
  resultId: string;
}

/** The candidate cannot be combined with what has landed since its origin. */
export interface Conflict {
  kind: 'conflict';
  failure: Failure;
  /** The files with merge conflicts. Empty if the merge is clean but fails a check. */
  files: string[];
}

/** The reviewer did not approve, or could not finish. */
export type ReviewObjection = Refused | { kind: 'over_budget' } | ProviderRefusal;

/** The team worker that held the lease stopped answering. */
export interface HostLost {
  kind: 'lost';
  /** Whether the candidate had been pushed, so that another worker can verify it. */
  pushed: boolean;
  /** The result to report if the pending `land` turns out to have succeeded. */
  pendingLanding: Omit<Landed, 'commit'> | null;
}

/** `stale_base`: someone pushed to a team's branch after the checks, so they must be run again. */
export type Verdict = Landed | ReviewObjection | Conflict | HostLost | { kind: 'stale_base' };

export interface VerificationResult {
  verdict: Verdict;
  usage: Usage;
  /** How many reviews the attempt has had in all. */
  reviews: number;
}
