import type { UserError } from '../../domain/errors.ts';
import type { RunManifest } from '../../domain/remote/submission.ts';
import type { RunSpec } from '../../domain/run/spec.ts';
import { createKeyedMutex } from '../../workspace/process/mutex.ts';
import { BranchClone } from '../../workspace/remote/branch-clone.ts';
import { Inbox } from '../../workspace/remote/inbox.ts';
import type { Repository } from '../../workspace/remote/repository.ts';
import { recreateUserCheckout, START_REFS, specForClone } from '../../workspace/remote/run-manifest.ts';
import { SYNC_BATCH_REFS } from '../../workspace/remote/sync-batch.ts';
import { notThisRun } from '../index.ts';
import type { ActivityWrapper } from '../wrapper.ts';
import { HostedRun } from './hosted-run.ts';

/**
 * Gives a run's spec this host's own providers and sandbox. Also reports why the host cannot run its agents,
 * if so.
 */
export type AdaptSpec = (
  spec: RunSpec,
  manifest: RunManifest,
) => Promise<{ spec: RunSpec; agentsUnavailable: UserError | null }>;

export interface HostedBranch {
  clone: BranchClone;
  inbox: Inbox;
}

/** The runs that a host takes part in: the latest run of each branch. */
export class HostedRuns {
  private readonly branches = new Map<string, HostedBranch>();
  private readonly runs = new Map<string, HostedRun>();
  private readonly exclusively = createKeyedMutex<string>();

  /** `seed` is the host's clone of the repository. */
  constructor(
    readonly repository: Repository,
    private readonly seed: string,
    private readonly adaptSpec: AdaptSpec,
    private readonly wrap: ActivityWrapper,
  ) {}

  /** Calls `work` with a branch's clone. No run of that branch is joined or opened until `work` ends. */
  withBranch<Result>(
    branchId: string,
    work: (hostedBranch: HostedBranch) => Promise<Result>,
  ): Promise<Result> {
    return this.exclusively(branchId, async () => {
      const clone = this.branches.get(branchId)?.clone ?? new BranchClone(this.repository, branchId, 'work');
      await clone.create(this.seed);
      const hostedBranch = this.branches.get(branchId) ?? { clone, inbox: new Inbox(clone, false) };
      this.branches.set(branchId, hostedBranch);
      return work(hostedBranch);
    });
  }

  async get(branchId: string, runId: string): Promise<HostedRun> {
    const known = (): HostedRun | undefined =>
      this.runs.get(branchId)?.run.spec.runId === runId ? this.runs.get(branchId) : undefined;
    const hosted =
      known() ??
      (await this.withBranch(branchId, async (hostedBranch) => known() ?? this.join(hostedBranch, runId)));
    hosted.clone.touch();
    return hosted;
  }

  private async join({ clone, inbox }: HostedBranch, runId: string): Promise<HostedRun> {
    const { checkout } = clone;
    const rejoins = checkout.spec.read()?.runId === runId;
    if (!rejoins || !inbox.run(runId)) {
      await clone.fetch([SYNC_BATCH_REFS, START_REFS]);
      await inbox.unpack();
    }
    const { manifest, snapshot } = inbox.run(runId) ?? {};
    if (!manifest || !snapshot) throw notThisRun();
    // A late activity of an earlier run must not take the clone away from the current run.
    const last = inbox.latest()?.manifest.spec.runId;
    if (last !== runId && last === this.runs.get(clone.branchId)?.run.spec.runId) throw notThisRun();
    if (!rejoins) {
      await this.enter(clone, manifest);
      checkout.snapshot.write(snapshot);
    }
    const { spec, agentsUnavailable } = await this.adaptSpec(
      (rejoins && checkout.spec.read()) || specForClone(clone, manifest),
      manifest,
    );
    checkout.spec.write(spec);
    const hosted = new HostedRun(clone, inbox, manifest, spec, this.wrap, agentsUnavailable);
    this.runs.set(clone.branchId, hosted);
    return hosted;
  }

  private async enter(clone: BranchClone, manifest: RunManifest): Promise<void> {
    const { branch, startBranch, options } = manifest.spec;
    await clone.follow(branch);
    await recreateUserCheckout(clone, { startBranch: startBranch ?? '', base: options.job?.base }, manifest);
  }

  async flush(): Promise<void> {
    await Promise.allSettled([...this.runs.values()].map(({ outbox }) => outbox.send()));
  }

  removeIdle(): void {
    for (const branchId of BranchClone.removeIdle(this.repository, 'work')) {
      this.branches.delete(branchId);
      this.runs.delete(branchId);
    }
  }
}
