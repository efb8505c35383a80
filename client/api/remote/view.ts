import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { workRef } from '../../../domain/attempt/attempt.ts';
import { UserError } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { Git } from '../../../workspace/git/git.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { BranchClone } from '../../../workspace/remote/branch-clone.ts';
import { Inbox, type SharedRun } from '../../../workspace/remote/inbox.ts';
import { branchIdOf, Repository } from '../../../workspace/remote/repository.ts';
import { remoteViewFile, submittedRunFile } from '../../../workspace/remote/run-links.ts';
import { specForClone } from '../../../workspace/remote/run-manifest.ts';
import { SYNC_BATCH_REFS } from '../../../workspace/remote/sync-batch.ts';
import { unpackWork, WORK_IN_PROGRESS } from '../../../workspace/remote/work-in-progress.ts';
import { Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import { publishSnapshot } from '../../../workspace/store/run-files/publish.ts';
import { mayBeOpen } from '../run/runtime.ts';
import { repositoryAround } from './cluster.ts';
import { HealthProbe, type RunHealth } from './health-probe.ts';

const POLL_MS = 1500;
const START_MS = 60_000;

/** Which of the team's runs is meant. */
export interface Choice {
  url?: string;
  branch?: string;
}

/** A run on a team's workers, as a checkout in RALPH_HOME that every view can read like any other. */
export class RemoteRunView {
  readonly copy: BranchClone;
  readonly inbox: Inbox;
  private readonly healthProbe: HealthProbe;

  /** `clone` is the user's own, if the command is given in one. */
  constructor(
    readonly repository: Repository,
    branchId: string,
    private readonly clone?: string,
  ) {
    this.copy = new BranchClone(repository, branchId, 'view');
    this.inbox = new Inbox(this.copy, true);
    this.healthProbe = new HealthProbe(repository, this.workflowId);
  }

  static of(checkout: Checkout): RemoteRunView {
    const { url = '', branchId = '' } =
      remoteViewFile(new Checkout(checkout.home, checkout.root)).read() ?? {};
    return new RemoteRunView(new Repository(checkout.home, url), branchId);
  }

  get workflowId(): string {
    return this.repository.workflowId(this.copy.branchId);
  }

  /** Where commands are to act. */
  get cwd(): string {
    const { checkout } = this.copy;
    return join(checkout.root, checkout.spec.read()?.project ?? '');
  }

  locked<Result>(work: () => Promise<Result>): Promise<Result> {
    return withLock(this.copy.checkout.privatePath('refresh'), work, 30 * 60_000);
  }

  /** Shows what it last had, and why, if the remote cannot be reached. */
  refresh(): Promise<void> {
    return this.locked(async () => {
      const { copy, repository } = this;
      await copy.create(this.clone);
      const { open, trouble } = await this.update().catch((error): RunHealth => {
        if (!(error instanceof UserError) || !copy.checkout.snapshot.read()) throw error;
        return { open: true, trouble: `This may be out of date: ${error.message}` };
      });
      remoteViewFile(copy.checkout).write({
        version: 1,
        url: repository.url,
        branchId: copy.branchId,
        open,
        trouble,
      });
    });
  }

  private async update(): Promise<RunHealth> {
    const { copy, inbox } = this;
    // Asked first: a run has pushed its ending by the time that it closes.
    const { open, trouble } = await this.healthProbe.look();
    await copy.fetch([SYNC_BATCH_REFS]);
    await inbox.unpack();
    const run = inbox.latest();
    if (run) await this.show(run);
    // Its first record is a moment ahead of its workflow.
    if (!open && run?.snapshot.revision === 0 && Date.now() - run.snapshot.updatedAt < START_MS)
      return { open: true, trouble: null };
    return { open, trouble: mayBeOpen(copy.checkout) ? trouble : null };
  }

  private async show({ charter, snapshot }: SharedRun): Promise<void> {
    const { copy } = this;
    const { checkout, git } = copy;
    const shown = checkout.snapshot.read();
    const { runId, branch, startBranch } = charter.spec;
    if (shown?.state.runId === runId && shown.revision === snapshot.revision) return;
    // A branch is usually deleted once it has been merged.
    const tip = (await copy.follow(branch)) ?? (await this.tipOf(startBranch ?? branch));
    if (tip)
      await git.run(['-c', 'core.hooksPath=/dev/null', 'checkout', '--quiet', '--force', '--detach', tip]);
    await this.bringWork({ charter, snapshot });
    const spec = specForClone(copy, charter);
    mkdirSync(spec.options.cwd, { recursive: true });
    // Limits that have been changed from here are among its options.
    if (shown?.state.runId !== runId) checkout.spec.write(spec);
    publishSnapshot(checkout, spec, snapshot, snapshot.updatedAt);
  }

  private async tipOf(branch: string): Promise<string | null> {
    await this.copy.fetch([], [branch]);
    return resolveCommit(this.copy.git, `refs/remotes/origin/${branch}`);
  }

  /** Gives the user's clone the refs that are named for tasks which were set aside. */
  private async bringWork({ snapshot }: SharedRun): Promise<void> {
    const { copy, clone } = this;
    if (!clone) return;
    const own = new Git(clone);
    const keys = snapshot.state.records.flatMap(
      ({ setAside, history }) => (setAside && history.at(-1)?.key) || [],
    );
    const have =
      keys.length > 0 ? await own.run(['for-each-ref', '--format=%(refname)', 'refs/ralph/work']) : '';
    const lacking = keys.filter((key) => !have.split('\n').includes(workRef(key)));
    if (lacking.length === 0) return;
    await copy.fetch([WORK_IN_PROGRESS]);
    for (const key of lacking) await unpackWork(copy, key);
    await own
      .withoutHooks()
      .attempt([
        'fetch',
        '--quiet',
        '--no-write-fetch-head',
        copy.checkout.root,
        'refs/ralph/work/*:refs/ralph/work/*',
      ]);
  }

  /** Keeps it up to date for as long as the command lasts. */
  async keepFresh(): Promise<void> {
    for (;;) {
      await sleep(POLL_MS, undefined, { ref: false });
      await this.refresh().catch(() => {});
    }
  }

  /** Makes it the run that later commands in the user's clone mean, unless that has one of its own open. */
  remember(): void {
    const own = this.clone && new Checkout(this.repository.home, this.clone);
    if (own && !mayBeOpen(own))
      submittedRunFile(own).write({ version: 1, url: this.repository.url, branchId: this.copy.branchId });
  }
}

/** The branch whose run was started last. */
async function latestBranchId(repository: Repository): Promise<string | undefined> {
  const refs = await repository.list(new Git('/'), `${repository.refs}/*/${SYNC_BATCH_REFS}/*`);
  const runs = [...refs.keys()].map((ref) => ref.split('/').slice(-4));
  return runs.sort((a, b) => (a[2] ?? '').localeCompare(b[2] ?? '')).at(-1)?.[0];
}

/** `choice` is undefined for the run that was last meant in this clone. */
export async function openView(cwd: string, choice: Choice | undefined): Promise<RemoteRunView> {
  const clone = choice?.url === undefined ? repositoryRoot(cwd) : undefined;
  const last = clone && !choice ? submittedRunFile(new Checkout(new Home(), clone)).read() : null;
  const repository = await repositoryAround(cwd, last?.url ?? choice?.url);
  const branchId =
    last?.branchId ?? (choice?.branch ? branchIdOf(choice.branch) : await latestBranchId(repository));
  const view = branchId ? new RemoteRunView(repository, branchId, clone) : undefined;
  BranchClone.removeIdle(repository, 'view');
  if (view) await view.refresh();
  if (!view?.copy.checkout.snapshot.read())
    throw new UserError(
      `${repository.name} has no run${choice?.branch ? ` on ${oneLine(choice.branch)}` : ''} that was made with this team key.`,
      'See `ralph runs`, or start one with `ralph run --all --remote`.',
    );
  view.remember();
  void view.keepFresh();
  return view;
}
