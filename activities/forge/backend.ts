import type { BacklogInput } from '../../domain/backlog/state.ts';
import type { FollowSpec } from '../../domain/follow/spec.ts';
import type { FollowInput } from '../../domain/follow/state.ts';
import type { Command } from '../../domain/run/commands.ts';
import type { Snapshot } from '../../domain/run/snapshot.ts';
import type { RunOptions, RunSpec } from '../../domain/run/spec.ts';
import type { Git } from '../../workspace/git/git.ts';

/** A run beside the user's own. This machine tells runs apart by name, and a team's workers by branch. */
export interface RunName {
  name: string;
  branch: string;
}

/** Where pull requests are followed and a backlog is worked through: on this machine, or on a team's workers. */
export interface Backend {
  /** The project's name, for notifications. */
  readonly project: string;
  /** A repository in which the remotes of a spec's `location` can be fetched from and pushed to. */
  readonly git: Git;

  /** Returns the reference that a workflow holds in place of the spec. */
  storeSpec(spec: FollowSpec): Promise<string>;
  readSpec(reference: string): Promise<FollowSpec>;
  /** The spec for following the pull request of a pipeline. */
  specOfRun(run: RunSpec): Promise<FollowSpec>;

  /** Null if no run has that name and branch. A run that is open and has no worker gets one. */
  readRun(run: RunName): Promise<{ spec: RunSpec; snapshot: Snapshot } | null>;
  /** Whether another round of work on a pull request can start without overloading the machine. */
  hasRoomForRound(): boolean;
  /** Throws a UserError if the run cannot start. */
  startRun(spec: FollowSpec, options: RunOptions & RunName): Promise<void>;
  /** Applies commands to a run, and restarts it with these options if it has closed. */
  resumeRun(spec: FollowSpec, options: RunOptions & RunName, commands: Command[]): Promise<void>;
  /** Stops its agents at once, and keeps their work. Returns when the run has closed. */
  stopRun(run: RunName): Promise<void>;
  /** Frees the disk space of a run that has closed for good. */
  removeRun(name: string): Promise<void>;

  /** Starts a pull request's workflow, in place of any that is open. */
  follow(input: FollowInput): Promise<void>;
  unfollow(pull: number): Promise<void>;
  /** The latest state of a pull request's workflow, open or closed. */
  readFollow(pull: number): Promise<FollowInput | null>;
  readBacklog(): Promise<BacklogInput | null>;
  /** Called whenever a workflow's state has changed. */
  saveFollow(input: FollowInput): void;
  saveBacklog(input: BacklogInput): void;
}
