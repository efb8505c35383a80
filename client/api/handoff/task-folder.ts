// A worktree in which a person works on one task. Like a builder's, only its files count.
import { rmSync } from 'node:fs';
import { RunContext } from '../../../activities/context.ts';
import { copyIncluded } from '../../../activities/worktrees/ignored-files.ts';
import { applyEarlierWork } from '../../../activities/worktrees/prepare.ts';
import { requireSetup } from '../../../activities/worktrees/setup.ts';
import type { Slot } from '../../../activities/worktrees/slot.ts';
import { type AttemptKey, workRef } from '../../../domain/attempt/attempt.ts';
import { UserError } from '../../../domain/errors.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { slug } from '../../../domain/text.ts';
import { updateOwnRef } from '../../../workspace/git/locks.ts';
import { looseCommit } from '../../../workspace/git/merge.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { digest } from '../../../workspace/store/digest.ts';
import type { TaskName } from '../../../workspace/store/handoff/work-starts.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import { type TaskFolderRecord, taskFolderFile } from '../../../workspace/store/task-folders.ts';

const SCOPE = 'open';

function contextOf({ home, root, name }: Checkout, spec: RunSpec): RunContext {
  const scope = new Checkout(home, root, name ? `${SCOPE}-${name}` : SCOPE);
  return new RunContext(scope, spec, new RunFiles(scope, spec, scope.privatePath('logs')));
}

export class TaskFolder {
  private constructor(
    private readonly run: RunContext,
    private readonly slot: Slot,
  ) {}

  static of(checkout: Checkout, spec: RunSpec, taskId: string): TaskFolder {
    const run = contextOf(checkout, spec);
    return new TaskFolder(
      run,
      run.slot(`${slug(taskId, 30)}-${digest(`${spec.files.plan.path} ${taskId}`, 4)}`),
    );
  }

  static all(checkout: Checkout, spec: RunSpec): TaskFolder[] {
    const run = contextOf(checkout, spec);
    const folders = namesIn(run.checkout.privatePath('slots')).map(
      (name) => new TaskFolder(run, run.slot(name)),
    );
    return folders.filter(({ slot }) => slot.worktree.exists);
  }

  /** The project's folder in the worktree. */
  get path(): string {
    return this.slot.workDir;
  }

  /** The files that have conflict markers, because the earlier work conflicts with what has landed since. */
  get conflicts(): string[] {
    return this.slot.claim.conflicts;
  }

  /** The commit that the folder was opened from. */
  get base(): string {
    return this.slot.claim.base;
  }

  get record(): TaskFolderRecord | null {
    return this.slot.worktree.exists ? taskFolderFile(this.slot.worktree.dir).read() : null;
  }

  isOpenFor({ title }: TaskName): boolean {
    return !!this.record?.open && this.record.title === title;
  }

  /** Makes the folder from `base` and the latest of the attempts that left work. Returns why set-up failed, if it did. */
  async open(
    task: TaskName,
    { base, earlier, origin }: { base: string; earlier: AttemptKey[]; origin: string },
  ): Promise<string | null> {
    const { run, slot } = this;
    await this.keepWork();
    await slot.take({ owner: `${run.spec.runId}/${slot.name}`, base, ref: null });
    await copyIncluded({ run, slot });
    const folder = run.checkout.privatePath('logs', slot.name);
    rmSync(folder, { recursive: true, force: true });
    const location = { owner: slot.claim.owner, folder, taskId: task.id, env: {} };
    const job = { run, slot, signal: new AbortController().signal };
    const setUp = (tree: string): Promise<string | null> =>
      requireSetup(job, location, tree).then(
        () => null,
        (error) => (error instanceof UserError ? error.message : Promise.reject(error)),
      );
    const start = (await applyEarlierWork(job, { base, earlier }))?.tree ?? base;
    // The person may be here to repair the very thing that makes set-up fail.
    const setupProblem = await setUp(start);
    slot.worktree.staging.saveIndex();
    await slot.worktree.prepareForProcess();
    slot.update({ start });
    const { plan } = run.spec.files;
    taskFolderFile(slot.worktree.dir).write({
      version: 1,
      plan: plan.path,
      title: task.title,
      origin,
      open: true,
    });
    return setupProblem;
  }

  /** Commits the folder's files on the commit that it was opened from. Changes nothing in the folder. */
  async commit(): Promise<{ commit: string; base: string; tree: string; touched: boolean }> {
    const { run, slot } = this;
    const { base, start } = slot.claim;
    const tree = await slot.worktree.staging.treeOfCurrentFiles(base, run.plans.trackedPaths);
    const touched = tree !== (await run.git.run(['rev-parse', `${start ?? base}^{tree}`]).catch(() => ''));
    return { commit: await looseCommit(run.git, tree, base, `Work in ${this.path}`), base, tree, touched };
  }

  /** Stores the folder's work as an attempt's would be, so that `open` can apply it to another commit. */
  async saveAsAttempt(taskId: string): Promise<AttemptKey> {
    const key = { runId: this.run.spec.runId, sequence: 0, taskId, number: 0 };
    await updateOwnRef(this.run.git, workRef(key), (await this.commit()).commit);
    return key;
  }

  /** The files stay, because the person may still have a shell or an editor there. */
  close(): void {
    const { record } = this;
    if (record) taskFolderFile(this.slot.worktree.dir).write({ ...record, open: false });
  }

  async remove(): Promise<void> {
    await this.keepWork();
    await this.slot.removeWorktree();
  }

  /** Saves the person's changes under a ref, before the folder is reset or deleted. */
  private async keepWork(): Promise<void> {
    const { run, slot } = this;
    if (!this.record || !slot.state.claim?.start) return;
    const { commit, tree, touched } = await this.commit();
    if (touched)
      await updateOwnRef(run.git, `refs/ralph/work/${slot.claim.owner}-${tree.slice(0, 7)}`, commit);
  }
}
