import type { PullRequest } from '../forge/forge.ts';
import type { RepairResult } from '../pipeline/repair.ts';
import type { Usage } from '../run/spending/usage.ts';
import type { Ci } from './ci.ts';

/** What a pull request's or a backlog's workflow needs to know about a run that it started. */
export interface RunProgress {
  /**
   * `interrupted`: the run was lost, and can simply be resumed. `unusable`: a fault that would stop any run,
   * such as a missing key. `stuck`: the run needs a person for any other reason.
   */
  state: 'running' | 'interrupted' | 'done' | 'budget' | 'unusable' | 'stuck';
  /** What the run is doing, or why it stopped. */
  summary: string;
  questions: string[];
  pull: { number: number; url: string } | null;
  /** The ids of the tasks that are set aside. Null until the run has a plan. */
  setAside: string[] | null;
  usage: Usage;
  spentMs: number;
  attempts: number;
  repair: RepairResult | null;
}

/** One poll's view of a pull request. It has no text of comments or logs. */
export interface PullObservation {
  pull: PullRequest;
  base: string;
  /** The base has commits that the pull request's branch lacks. */
  behind: boolean;
  /** If `behind`: the base's results for the checks that pass on the pull request's head. */
  incoming: Ci | null;
  /** The CI of the pull request's head or, once ralph has merged it, of the merge commit. */
  ci: Ci;
  /** The CI of the base, or of the base before the merge. It is read only if `ci` has failed. */
  baseCi: Ci | null;
  /** The keys of the trusted comments that ralph has not answered. */
  comments: string[];
  /** The key of the latest approval by a trusted person. */
  lastApproval: string | null;
  /** The run of the round in progress. Null until it has started. */
  run: RunProgress | null;
  /** What the backlog may still spend today. Null for no limit. */
  dayLeftUsd: number | null;
}
