import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { type AttemptInput, type AttemptKey, type SlotInput, workRef } from '../../domain/attempt/attempt.ts';
import { UserError } from '../../domain/errors.ts';
import { pushedTipOf } from '../../domain/pipeline/pipeline.ts';
import type { RunManifest } from '../../domain/remote/submission.ts';
import { summarise } from '../../domain/reporting/status.ts';
import type { RunSpec } from '../../domain/run/spec.ts';
import type { RunState } from '../../domain/run/state.ts';
import { replaceFile } from '../../workspace/files.ts';
import { listLandings } from '../../workspace/git/commits/landings.ts';
import { looseCommit } from '../../workspace/git/merge.ts';
import { resolveCommit } from '../../workspace/git/refs.ts';
import type { BranchClone, RefUpdate } from '../../workspace/remote/branch-clone.ts';
import type { Inbox } from '../../workspace/remote/inbox.ts';
import { Outbox } from '../../workspace/remote/outbox.ts';
import { SYNC_BATCH_REFS } from '../../workspace/remote/sync-batch.ts';
import { packWork, unpackWork, WORK_IN_PROGRESS } from '../../workspace/remote/work-in-progress.ts';
import { publishSnapshot } from '../../workspace/store/run-files/publish.ts';
import { withLandings } from '../../workspace/store/run-files/task-proofs.ts';
import { usageIn } from '../agents/transcripts/files.ts';
import { findingsIn, saveFindings } from '../agents/transcripts/sessions.ts';
import { RunContext } from '../context.ts';
import type { Activities } from '../contract.ts';
import { activitiesOf } from '../index.ts';
import type { Slot } from '../worktrees/slot.ts';
import type { ActivityWrapper } from '../wrapper.ts';
import { Candidates } from './candidates.ts';
import { withoutSecrets } from './without-secrets.ts';

/** Changes of the run's state are batched, and pushed at most this often. */
const SEND_DELAY_MS = 1000;

/** One host's view of a team's run: the usual activities in a clone, and the means to sync with the other hosts. */
export class HostedRun {
  readonly run: RunContext;
  readonly activities: Activities;
  readonly outbox: Outbox;
  readonly candidates: Candidates;
  /** The last revision of the state that this host published. */
  revision = 0;
  /**
   * A summary of the run's progress at that revision. It changes whenever an agent or a pipeline's phase has
   * ended.
   */
  progress = '';
  private sendTimer: NodeJS.Timeout | undefined;
  /** Identifies the work in progress that was last pushed from each slot. */
  private readonly sent = new Map<number, string>();

  /** `agentsUnavailable` is the reason, if any, why this host cannot start the run's agents. */
  constructor(
    readonly clone: BranchClone,
    private readonly inbox: Inbox,
    readonly manifest: RunManifest,
    spec: RunSpec,
    wrap: ActivityWrapper,
    readonly agentsUnavailable: UserError | null,
  ) {
    this.run = new RunContext(clone.checkout, spec);
    this.outbox = new Outbox(clone, inbox, spec);
    this.run.ledger.onWrite = (path) => this.outbox.include(path);
    this.candidates = new Candidates(this.run, clone, this.outbox);
    this.run.remote = {
      newPlan: manifest.newPlan,
      move: (from, to) => this.candidates.move(from, to),
      land: (input, commit) => this.candidates.land(input, commit),
      readyForHook: (slot, fresh) => this.readyForHook(slot, fresh),
    };
    this.activities = activitiesOf(clone.checkout, wrap, () => this.run);
  }

  /** Fetches the branch and, with `records`, the run files that the other hosts have pushed. */
  async catchUp({ records }: { records: boolean }): Promise<void> {
    const { branch } = this.run.spec;
    if (!(await this.clone.follow(branch, records ? [SYNC_BATCH_REFS, WORK_IN_PROGRESS] : [])))
      throw new UserError(
        `The branch ${branch} has been deleted from ${this.clone.repository.name}.`,
        'Submit the run again to start over.',
      );
    if (records) await this.inbox.unpack();
  }

  /** Rebuilds each task's proof and attempt count from the branch's commits and their evidence. */
  async readTasks(): Promise<void> {
    const { run } = this;
    const head = await run.git.run(['rev-parse', `refs/heads/${run.spec.branch}`]);
    const documents = await run.plans.at(head);
    if (!documents) return;
    const tasks = summarise((await run.plans.parse(documents)).tasks, run.tasks);
    const landings = await (run.repair?.landings(head) ??
      listLandings(run.git, [head, `^${this.manifest.commit}`]));
    run.ledger.followLandings(landings);
    run.tasks = withLandings(tasks, landings, run.layout.history);
  }

  /** The update that deletes the branch of a finished round of work on a pull request, if it has no unpushed commit. */
  async roundBranchRemoval(state: RunState): Promise<RefUpdate[]> {
    const { spec } = this.run;
    const pushedTip = pushedTipOf(spec, state);
    const isAllPushed = pushedTip !== null && pushedTip === (await this.clone.follow(spec.branch));
    return isAllPushed ? [{ ref: `refs/heads/${spec.branch}`, from: pushedTip, to: null }] : [];
  }

  /** Fetches the run files that the other hosts have pushed. */
  async fetchRecords(): Promise<void> {
    await this.clone.fetch([SYNC_BATCH_REFS]);
    await this.inbox.unpack();
  }

  /** Fetches the branch and the other hosts' evidence, and reads the tasks from them if the branch still exists. */
  async fetchTasks(): Promise<void> {
    if (!(await this.clone.follow(this.run.spec.branch, [SYNC_BATCH_REFS]))) return;
    await this.inbox.unpack();
    await this.readTasks();
  }

  private async readyForHook(slot: Slot, fresh: boolean): Promise<{ cwd: string; log: string }> {
    const { clone, inbox, run } = this;
    const { spec, layout, checkout } = run;
    if (fresh) {
      const base = (await clone.follow(spec.branch, [SYNC_BATCH_REFS])) ?? this.manifest.commit;
      await inbox.unpack();
      await slot.take({ owner: 'hook', base, ref: null });
      slot.pristine = null;
      const snapshot = inbox.run(spec.runId)?.snapshot;
      if (snapshot) publishSnapshot(checkout, spec, snapshot, snapshot.updatedAt);
      for (const file of [layout.summary, layout.status].filter(existsSync))
        replaceFile(join(slot.worktree.dir, relative(checkout.root, file)), readFileSync(file));
    }
    return { cwd: slot.workDir, log: layout.hooksLog(clone.name) };
  }

  /** Fetches the work and the logs that these attempts left on other hosts. */
  async fetchAttempts(keys: readonly AttemptKey[]): Promise<void> {
    if (keys.length > 0) await this.catchUp({ records: true });
    for (const key of keys) await unpackWork(this.clone, key);
  }

  /** If this push fails, its contents go with the next sync batch. */
  sendSoon(): void {
    this.sendTimer ??= setTimeout(() => {
      this.sendTimer = undefined;
      this.outbox.send().catch(() => {});
    }, SEND_DELAY_MS);
  }

  /** The update that pushes a commit, encrypted and without secrets, so that another host can continue from it. */
  async packed({ key, origin: base }: Pick<SlotInput, 'key' | 'origin'>, work: string): Promise<RefUpdate> {
    const commit = await withoutSecrets(this.run, base, work);
    const usage = usageIn(this.run.layout.attempt(key));
    return packWork(this.clone, key, { commit, base, masked: commit !== work, usage });
  }

  /** Pushes the running agent's files, if they, its usage or its findings have changed. */
  async sendProgress(input: AttemptInput): Promise<void> {
    const { key, origin } = input;
    const slot = this.run.workSlot(input.slot);
    const { ref, start, captured } = slot.state.claim ?? {};
    if (ref !== workRef(key) || !start || captured) return;
    const tree = await slot.worktree.staging.treeOfCurrentFiles(origin, this.run.plans.trackedPaths);
    const folder = this.run.layout.attempt(key);
    const stamp = JSON.stringify([key, tree, usageIn(folder), findingsIn(folder)]);
    if (this.sent.get(input.slot) === stamp) return;
    const commit = await looseCommit(this.clone.git, tree, origin, `Unlanded work: ${key.taskId}`);
    const update = await this.packed(input, commit);
    // The agent may have ended meanwhile, and its final work must not be overwritten.
    if (slot.claim.ref !== ref || slot.claim.captured) return;
    this.run.ledger.updateCall(folder);
    this.outbox.include(...saveFindings(folder));
    await this.outbox.send([update]);
    this.sent.set(input.slot, stamp);
  }

  /** Pushes the work and the logs of an attempt that did not land. */
  async sendUnlandedWork({ key }: Pick<AttemptInput, 'key'>): Promise<void> {
    const { clone, outbox, run } = this;
    const [commit, base] = await Promise.all(
      ['', '^'].map((suffix) => resolveCommit(clone.git, workRef(key) + suffix)),
    );
    outbox.include(run.layout.attempt(key));
    await outbox.send([
      this.candidates.withdraw(key),
      ...(commit && base ? [await this.packed({ key, origin: base }, commit)] : []),
    ]);
  }
}
