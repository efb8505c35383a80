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

/** Gives a run's spec this host's own providers and sandbox, or says why it has none to run. */
export type AdaptSpec = (spec: RunSpec) => Promise<{ spec: RunSpec; unfit: UserError | null }>;

export interface HostedBranch {
  copy: BranchClone;
  inbox: Inbox;
}

/** The runs that a host takes part in: the latest of each branch. */
export class HostedRuns {
  private readonly sites = new Map<string, HostedBranch>();
  private readonly runs = new Map<string, HostedRun>();
  private readonly exclusively = createKeyedMutex<string>();

  /** `seed` is the host's clone of the repository. */
  constructor(
    readonly repository: Repository,
    private readonly seed: string,
    private readonly fit: AdaptSpec,
    private readonly wrap: ActivityWrapper,
  ) {}

  /** Lends a branch's copy, in which no run is joined or opened meanwhile. */
  at<Result>(branchId: string, work: (site: HostedBranch) => Promise<Result>): Promise<Result> {
    return this.exclusively(branchId, async () => {
      const copy = this.sites.get(branchId)?.copy ?? new BranchClone(this.repository, branchId, 'work');
      await copy.create(this.seed);
      const site = this.sites.get(branchId) ?? { copy, inbox: new Inbox(copy, false) };
      this.sites.set(branchId, site);
      return work(site);
    });
  }

  async get(branchId: string, runId: string): Promise<HostedRun> {
    const known = (): HostedRun | undefined =>
      this.runs.get(branchId)?.run.spec.runId === runId ? this.runs.get(branchId) : undefined;
    const hosted = known() ?? (await this.at(branchId, async (site) => known() ?? this.join(site, runId)));
    hosted.copy.touch();
    return hosted;
  }

  private async join({ copy, inbox }: HostedBranch, runId: string): Promise<HostedRun> {
    const { checkout } = copy;
    const rejoins = checkout.spec.read()?.runId === runId;
    if (!rejoins || !inbox.run(runId)) {
      await copy.fetch([SYNC_BATCH_REFS, START_REFS]);
      await inbox.unpack();
    }
    const { charter, snapshot } = inbox.run(runId) ?? {};
    if (!charter || !snapshot) throw notThisRun();
    // A late activity of an earlier run must not take the copy from the present one.
    const last = inbox.latest()?.charter.spec.runId;
    if (last !== runId && last === this.runs.get(copy.branchId)?.run.spec.runId) throw notThisRun();
    if (!rejoins) {
      await this.enter(copy, charter);
      checkout.snapshot.write(snapshot);
    }
    const { spec, unfit } = await this.fit((rejoins && checkout.spec.read()) || specForClone(copy, charter));
    checkout.spec.write(spec);
    const hosted = new HostedRun(copy, inbox, charter, spec, this.wrap, unfit);
    this.runs.set(copy.branchId, hosted);
    return hosted;
  }

  private async enter(copy: BranchClone, charter: RunManifest): Promise<void> {
    const { branch, startBranch, options } = charter.spec;
    await copy.follow(branch);
    await recreateUserCheckout(copy, { startBranch: startBranch ?? '', base: options.job?.base }, charter);
  }

  async flush(): Promise<void> {
    await Promise.allSettled([...this.runs.values()].map(({ outbox }) => outbox.send()));
  }

  removeIdle(): void {
    for (const branchId of BranchClone.removeIdle(this.repository, 'work')) {
      this.sites.delete(branchId);
      this.runs.delete(branchId);
    }
  }
}
