import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { workRef } from '../../../domain/attempt/attempt.ts';
import { UserError } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { Git } from '../../../workspace/git/git.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { LfsStore } from '../../../workspace/git/special-files/lfs.ts';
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

/** Selects one of a team's runs. */
export interface RunChoice {
  url?: string;
  branch?: string;
}

/** A local copy of a team's run. It is a checkout in RALPH_HOME, so commands can read it like a local run. */
export class RemoteRunView {
  readonly clone: BranchClone;
  readonly inbox: Inbox;
  private readonly healthProbe: HealthProbe;

  /** `userClone` is the user's clone of the repository, if the command was run in one. */
  constructor(
    readonly repository: Repository,
    branchId: string,
    private readonly userClone?: string,
  ) {
    this.clone = new BranchClone(repository, branchId, 'view');
    this.inbox = new Inbox(this.clone, true);
    this.healthProbe = new HealthProbe(repository, this.workflowId);
  }

  static of(checkout: Checkout): RemoteRunView {
    const { url = '', branchId = '' } =
      remoteViewFile(new Checkout(checkout.home, checkout.root)).read() ?? {};
    return new RemoteRunView(new Repository(checkout.home, url), branchId);
  }

  get workflowId(): string {
    return this.repository.workflowId(this.clone.branchId);
  }

  /** The project's folder in the local copy, which commands use as their working directory. */
  get cwd(): string {
    const { checkout } = this.clone;
    return join(checkout.root, checkout.spec.read()?.project ?? '');
  }

  locked<Result>(work: () => Promise<Result>): Promise<Result> {
    return withLock(this.clone.checkout.privatePath('refresh'), work, 30 * 60_000);
  }

  /** Updates the local copy. If the remote cannot be reached, keeps the old files and records a warning. */
  refresh(): Promise<void> {
    return this.locked(async () => {
      const { clone, repository } = this;
      await clone.create(this.userClone);
      const { open, trouble } = await this.update().catch((error): RunHealth => {
        if (!(error instanceof UserError) || !clone.checkout.snapshot.read()) throw error;
        return { open: true, trouble: `This may be out of date: ${error.message}` };
      });
      remoteViewFile(clone.checkout).write({
        version: 1,
        url: repository.url,
        branchId: clone.branchId,
        open,
        trouble,
      });
    });
  }

  private async update(): Promise<RunHealth> {
    const { clone, inbox } = this;
    // Ask Temporal before fetching. A run pushes its stop reason before it closes, so the fetch will include
    // it.
    const { open, trouble } = await this.healthProbe.look();
    await clone.fetch([SYNC_BATCH_REFS]);
    await inbox.unpack();
    const run = inbox.latest();
    if (run) await this.show(run);
    // A run's first sync batch is pushed just before its workflow starts.
    if (!open && run?.snapshot.revision === 0 && Date.now() - run.snapshot.updatedAt < START_MS)
      return { open: true, trouble: null };
    return { open, trouble: mayBeOpen(clone.checkout) ? trouble : null };
  }

  private async show({ manifest, snapshot }: SharedRun): Promise<void> {
    const { clone } = this;
    const { checkout, git } = clone;
    const shown = checkout.snapshot.read();
    const { runId, branch, startBranch } = manifest.spec;
    if (shown?.state.runId === runId && shown.revision === snapshot.revision) return;
    // A branch is usually deleted once it has been merged.
    const tip = (await clone.follow(branch)) ?? (await this.tipOf(startBranch ?? branch));
    if (tip) await git.run(['checkout', '--quiet', '--force', '--detach', tip]);
    await this.fetchSetAsideWork({ manifest, snapshot });
    const spec = specForClone(clone, manifest);
    mkdirSync(spec.options.cwd, { recursive: true });
    // Write the spec only once for each run, because it stores the limits that the user has changed from here.
    if (shown?.state.runId !== runId) checkout.spec.write(spec);
    publishSnapshot(checkout, spec, snapshot, snapshot.updatedAt);
  }

  private async tipOf(branch: string): Promise<string | null> {
    await this.clone.fetch([], [branch]);
    return resolveCommit(this.clone.git, `refs/remotes/origin/${branch}`);
  }

  /**
   * Fetches the work refs of set-aside tasks into the user's clone, because their dead letters name those
   * refs.
   */
  private async fetchSetAsideWork({ snapshot }: SharedRun): Promise<void> {
    const { clone, userClone } = this;
    if (!userClone) return;
    const own = new Git(userClone);
    const keys = snapshot.state.records.flatMap(
      ({ setAside, history }) => (setAside && history.at(-1)?.key) || [],
    );
    const have =
      keys.length > 0 ? await own.run(['for-each-ref', '--format=%(refname)', 'refs/ralph/work']) : '';
    const missing = keys.filter((key) => !have.split('\n').includes(workRef(key)));
    if (missing.length === 0) return;
    await clone.fetch([WORK_IN_PROGRESS]);
    for (const key of missing) await unpackWork(clone, key);
    await own.attempt([
      'fetch',
      '--quiet',
      '--no-write-fetch-head',
      clone.checkout.root,
      'refs/ralph/work/*:refs/ralph/work/*',
    ]);
    const [received, usersStore] = await Promise.all([LfsStore.of(clone.git), LfsStore.of(own)]);
    await received.copyTo(usersStore, ['--glob=refs/ralph/work', '--not', '--remotes']);
  }

  /** Refreshes the local copy until the process exits. */
  async keepSynced(): Promise<void> {
    for (;;) {
      await sleep(POLL_MS, undefined, { ref: false });
      await this.refresh().catch(() => {});
    }
  }

  /** Makes later commands in the user's clone act on this run, unless that clone has an open local run. */
  remember(): void {
    const own = this.userClone && new Checkout(this.repository.home, this.userClone);
    if (own && !mayBeOpen(own))
      submittedRunFile(own).write({ version: 1, url: this.repository.url, branchId: this.clone.branchId });
  }
}

/** The branch whose run was started last. */
async function latestBranchId(repository: Repository): Promise<string | undefined> {
  const refs = await repository.list(new Git('/'), `${repository.refs}/*/${SYNC_BATCH_REFS}/*`);
  const runs = [...refs.keys()].map((ref) => ref.split('/').slice(-4));
  return runs.sort((a, b) => (a[2] ?? '').localeCompare(b[2] ?? '')).at(-1)?.[0];
}

/** Opens the local copy of a team's run. Without `choice`, opens the run that was last used from this clone. */
export async function openView(cwd: string, choice: RunChoice | undefined): Promise<RemoteRunView> {
  const userClone = choice?.url === undefined ? repositoryRoot(cwd) : undefined;
  const last = userClone && !choice ? submittedRunFile(new Checkout(new Home(), userClone)).read() : null;
  const repository = await repositoryAround(cwd, last?.url ?? choice?.url);
  const branchId =
    last?.branchId ?? (choice?.branch ? branchIdOf(choice.branch) : await latestBranchId(repository));
  const view = branchId ? new RemoteRunView(repository, branchId, userClone) : undefined;
  BranchClone.removeIdle(repository, 'view');
  if (view) await view.refresh();
  if (!view?.clone.checkout.snapshot.read())
    throw new UserError(
      `${repository.name} has no run${choice?.branch ? ` on ${oneLine(choice.branch)}` : ''} that was made with this team key.`,
      'See `ralph runs`, or start one with `ralph run --all --remote`.',
    );
  view.remember();
  void view.keepSynced();
  return view;
}
