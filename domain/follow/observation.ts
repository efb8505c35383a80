import type { PullRequest } from '../forge/forge.ts';
import type { RepairResult } from '../pipeline/repair.ts';
import type { Usage } from '../run/spending/usage.ts';
import type { Ci } from './ci.ts';

/** What a pull request's or a backlog's workflow needs to know about a run that it started. */
export interface RunProgress {
  /**
   * `interrupted`: it was lost, and can simply be resumed. `unusable`: something that every run would meet has
   * stopped it, such as a missing key. `stuck`: it needs a person for any other reason.
   */
  state: 'running' | 'interrupted' | 'done' | 'budget' | 'unusable' | 'stuck';
  /** What it is doing, or why it stopped. */
  summary: string;
  questions: string[];
  pull: { number: number; url: string } | null;
  /** The run has a plan, and these of its tasks are set aside. Null until it has a plan. */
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
  /** If it is behind: how the base does in the checks that pass on the head. */
  incoming: Ci | null;
  /** Of the head, or once ralph has merged, of the merge commit. */
  ci: Ci;
  /** Of the base, or of the base before the merge. It is read only if `ci` has failed. */
  baseCi: Ci | null;
  /** The keys of the comments that ralph believes and has not answered. */
  comments: string[];
  /** The key of the latest approval by a person whom ralph believes. */
  lastApproval: string | null;
  /** The run of the round in progress. Null until it has started. */
  run: RunProgress | null;
  /** What the backlog may still spend today. Null for no limit. */
  dayLeftUsd: number | null;
}
