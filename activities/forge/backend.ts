import type { BacklogInput } from '../../domain/backlog/state.ts';
import type { PollingInput, Subject } from '../../domain/follow/polling.ts';
import type { FollowSpec } from '../../domain/follow/spec.ts';
import type { FollowInput } from '../../domain/follow/state.ts';
import type { Command } from '../../domain/run/commands.ts';
import type { Snapshot } from '../../domain/run/snapshot.ts';
import type { PipelineJob, RunOptions, RunSpec } from '../../domain/run/spec.ts';
import type { Git } from '../../workspace/git/git.ts';

/** Identifies a run that ralph started by itself. Local runs differ by name, and a team's runs by branch. */
export interface RunName {
  name: string;
  branch: string;
}

/** The workflows that follow a repository's pull requests and work through its backlog. */
export interface PollingWorkflows {
  /** Returns the reference that a workflow holds in place of the spec. */
  storeSpec(spec: FollowSpec): Promise<string>;
  readSpec(reference: string): Promise<FollowSpec>;
  /** Starts the workflow. One that is open takes on the new spec and rules instead. */
  start(input: PollingInput): Promise<void>;
  /** Returns once the workflow has stopped its runs. */
  stop(subject: Subject): Promise<void>;
  /** The latest state of a workflow, open or closed. */
  readFollow(pull: number): Promise<FollowInput | null>;
  readBacklog(): Promise<BacklogInput | null>;
}

/** Where those workflows have their work done: on this machine, or on a team's workers. */
export interface Backend extends PollingWorkflows {
  /** The project's name, for notifications. */
  readonly project: string;
  /** A repository in which the remotes of a spec's `location` can be fetched from and pushed to. */
  readonly git: Git;

  /** Called whenever a workflow's state has changed. */
  save(input: PollingInput): void;
  /** The spec for following the pull request of the pipeline that runs the current activity. */
  specOfPipeline(runId: string): Promise<{ spec: FollowSpec; job: PipelineJob }>;

  /** Null if no run has that name and branch. A run that is open and has no worker gets one. */
  readRun(run: RunName): Promise<{ spec: RunSpec; snapshot: Snapshot } | null>;
  /** Whether another round of work on a pull request can start without overloading the machine. */
  hasRoomForRound(): boolean;
  /**
   * Starts a run, whose paths are relative to the repository's root. With `commands`, it continues the closed
   * run of that name and branch. Throws a UserError if the run cannot start.
   */
  startRun(spec: FollowSpec, options: RunOptions & RunName, commands?: Command[]): Promise<void>;
  /** Stops its agents at once, and keeps their work. Returns when the run has closed. */
  stopRun(run: RunName): Promise<void>;
  /** Frees the disk space of a run that has closed for good. */
  removeRun(name: string): Promise<void>;
}
