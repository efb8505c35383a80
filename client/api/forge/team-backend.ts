import { basename } from 'node:path';
import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { Backend, RunName } from '../../../activities/forge/backend.ts';
import { notThisRun } from '../../../activities/index.ts';
import type { HostedRuns } from '../../../activities/remote/runs.ts';
import { Obstacle, UserError } from '../../../domain/errors.ts';
import type { FollowSpec } from '../../../domain/follow/spec.ts';
import type { Command } from '../../../domain/run/commands.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { WORKFLOW_LOST } from '../../../domain/run/stop-reason.ts';
import { describeOpen } from '../../../worker/local/open-run.ts';
import { Git } from '../../../workspace/git/git.ts';
import { branchIdOf } from '../../../workspace/remote/repository.ts';
import { SYNC_BATCH_REFS } from '../../../workspace/remote/sync-batch.ts';
import { submit } from '../remote/submit.ts';
import { waitUntilClosed } from '../run/send-command.ts';
import { followSpecOfRun } from './spec.ts';
import { TeamWorkflows } from './team-workflows.ts';

/** Runs the work of a backlog and of followed pull requests on a team's workers. */
export class TeamBackend extends TeamWorkflows implements Backend {
  readonly project: string;
  readonly git: Git;

  /** `seed` is this host's clone of the repository. */
  constructor(
    private readonly runs: HostedRuns,
    client: Client,
    seed: string,
  ) {
    super(runs.repository, client);
    this.project = basename(runs.repository.name);
    this.git = new Git(seed);
  }

  /** Nothing is stored, because a team's clients query the workflow. */
  save(): void {}

  async specOfPipeline(runId: string): ReturnType<Backend['specOfPipeline']> {
    const branchId = this.repository.branchIdIn(Context.current().info.workflowExecution?.workflowId ?? '');
    const { run, manifest } = await this.runs.get(branchId, runId);
    const {
      startBranch,
      options: { job },
    } = run.spec;
    if (!job || !startBranch) throw notThisRun();
    const team = { startBranch: job.base ?? startBranch, trusted: manifest.trusted ?? [] };
    return { spec: { ...(await followSpecOfRun(run.git, run.spec)), team }, job };
  }

  async readRun({ branch }: RunName): ReturnType<Backend['readRun']> {
    const workflowId = this.repository.workflowId(branchIdOf(branch));
    // A run pushes its first state before its workflow starts, and its last before the workflow closes.
    const isOpen = async (): Promise<boolean> =>
      !!(await describeOpen(this.client, `${workflowId}:submission`)) ||
      !!(await describeOpen(this.client, workflowId));
    const wasOpen = await isOpen();
    const latest = await this.runs.withBranch(branchIdOf(branch), async ({ clone, inbox }) => {
      await clone.fetch([SYNC_BATCH_REFS]);
      await inbox.unpack();
      return inbox.latest();
    });
    if (!latest) return null;
    const { manifest, snapshot } = latest;
    if (wasOpen || (await isOpen())) return { spec: manifest.spec, snapshot };
    const state = { ...snapshot.state, stopReason: snapshot.state.stopReason ?? WORKFLOW_LOST };
    return { spec: manifest.spec, snapshot: { ...snapshot, state, announcing: false } };
  }

  /** Always true, because the hosts' slots limit the work. */
  hasRoomForRound(): boolean {
    return true;
  }

  async startRun({ team }: FollowSpec, options: RunOptions & RunName, commands?: Command[]): Promise<void> {
    if (!team)
      throw new UserError("These settings are not for a team's workers.", 'Start again with --remote.');
    const workflowId = this.repository.workflowId(branchIdOf(options.branch));
    if (await describeOpen(this.client, `${workflowId}:submission`)) return;
    await submit(
      this.repository,
      { version: 1, options, ...team, commit: null, files: {}, requests: commands },
      null,
      () => {},
    );
  }

  async stopRun({ branch }: RunName): Promise<void> {
    const workflowId = this.repository.workflowId(branchIdOf(branch));
    if (!(await describeOpen(this.client, workflowId))) return;
    await this.client.workflow.getHandle(workflowId).cancel();
    if (!(await waitUntilClosed(this.client, workflowId)))
      throw new Obstacle(
        `The run on ${branch} has not stopped yet.`,
        `See \`ralph status --remote-branch ${branch}\`.`,
      );
  }

  /** Does nothing, because each host deletes its own idle clones. */
  async removeRun(): Promise<void> {}
}
