import { isWithinAny } from '../../../domain/paths.ts';
import { listed, shellQuote } from '../../../domain/text.ts';
import { TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { type Change, changesBetween, type TreeEntry, treeWith } from '../../git/changes.ts';
import { Git, literal } from '../../git/git.ts';
import { looseCommit, mergeTrees } from '../../git/merge.ts';
import { isAncestor } from '../../git/refs.ts';
import type { Checkout } from '../checkout.ts';
import { treeOfCheckout, withRepositoriesAsFiles } from './nested-repositories.ts';
import { isRecent, type TaskName, type WorkStart, WorkStarts } from './work-starts.ts';

const RALPH_FILES = /(?:^|\/)\.ralph\/(?:ralph-done-\w+\.md|progress\.md)$/;

const entries = (changes: readonly Change[], side: 'before' | 'after'): Map<string, TreeEntry> =>
  new Map(changes.map((change) => [change.path, change[side]]));
const pathsOf = (changes: readonly Change[]): string[] => changes.map(({ path }) => path);

/**
 * A task's changes in the checkout. `overlappingTasks` are the other tasks that have uncommitted work in the
 * conflicting files.
 */
export type CheckoutWork = { paths: string[] } & (
  | { tree: string }
  /** `withBranch`: the files are staged whole, so the conflict is with commits that the checkout does not have. */
  | { conflicts: string[]; overlappingTasks: string[]; withBranch?: boolean }
);

/**
 * An agent in an editor works directly in the user's checkout. This class separates a task's changes from the
 * user's and from other tasks'.
 */
export class CheckoutChanges {
  private readonly git: Git;
  readonly workStarts: WorkStarts;

  /** `planPaths` are the plan's files, which never count as a task's work. */
  constructor(
    checkout: Checkout,
    private readonly planPaths: readonly string[],
  ) {
    this.git = new Git(checkout.root);
    this.workStarts = new WorkStarts(checkout);
  }

  /**
   * Attributes all further changes in the checkout to this task. Changes that were already attributed to it
   * are kept.
   */
  async begin(task: TaskName): Promise<void> {
    const start = await this.workStarts.of(task);
    if (start?.open && isRecent(start)) return this.workStarts.save({ ...start, at: Date.now() });
    const now = await treeOfCheckout(this.git);
    for (const other of this.workStarts.all.filter(({ open }) => open)) await this.close(other, now);
    const own = start ? await this.workOf({ ...start, open: false }, now) : [];
    const fresh = await this.newWorkStart(task, await treeWith(this.git, now, entries(own, 'before')));
    const origin = start && isRecent(start) ? start.origin : fresh.origin;
    this.workStarts.save({ ...fresh, origin, open: true, paths: pathsOf(own) });
  }

  private async newWorkStart({ id, title }: TaskName, before: string): Promise<WorkStart> {
    const origin = { head: await this.git.run(['rev-parse', 'HEAD']), files: before };
    return { id, title, origin, before, at: Date.now(), open: false, paths: [], merged: null };
  }

  /**
   * Stops attributing new changes to a task, and records which files are its work so far. If the record is
   * not recent, no files are added, because anyone may have changed them.
   */
  private async close(start: WorkStart, now: string): Promise<void> {
    if (!isRecent(start) || !(await this.workStarts.of(start)))
      return this.workStarts.save({ ...start, open: false });
    const uncommitted = new Set(pathsOf(await this.between('HEAD', now)));
    const paths = pathsOf(await this.workOf(start, now)).filter((path) => uncommitted.has(path));
    this.workStarts.save({ ...start, open: false, paths });
  }

  private async workOf({ before, open, paths }: WorkStart, now: string): Promise<Change[]> {
    const own = new Set(paths);
    return (await this.between(before, now)).filter(({ path }) => open || own.has(path));
  }

  /** Attributes all uncommitted changes in these files to the task. */
  async claim(task: TaskName, paths: readonly string[]): Promise<void> {
    const [start, now] = await Promise.all([this.workStarts.of(task), treeOfCheckout(this.git)]);
    const wanted = new Set(paths);
    const own = (await this.between('HEAD', now)).filter(({ path }) => wanted.has(path));
    const before = await treeWith(this.git, start?.before ?? now, entries(own, 'before'));
    this.workStarts.save({
      ...(start ?? (await this.newWorkStart(task, before))),
      before,
      paths: [...new Set([...(start?.paths ?? []), ...pathsOf(own)])],
    });
  }

  async uncommitted(): Promise<string[]> {
    return pathsOf(await this.between('HEAD', await treeOfCheckout(this.git)));
  }

  staged(): Promise<string[]> {
    return this.differing('--cached');
  }

  private differing(...args: string[]): Promise<string[]> {
    return this.git.list(['diff', '--name-only', '-z', '--no-renames', ...args, '--']);
  }

  private async between(from: string, to: string): Promise<Change[]> {
    const changes = await changesBetween(this.git, from, to);
    return changes.filter(({ path }) => !RALPH_FILES.test(path) && !isWithinAny(this.planPaths, path));
  }

  /**
   * The changes that were committed since the task began, without ralph's own commits and without edits that
   * existed before it began.
   */
  async committed(task: TaskName, tip: string): Promise<Change[]> {
    const { head, files } = (await this.workStarts.of(task))?.origin ?? {};
    if (!head || !files || head === tip) return [];
    // An amended task commit keeps its trailer. So commits with the trailer are excluded only if history was
    // not rewritten.
    const withoutTaskCommits = (await isAncestor(this.git, head, tip))
      ? ['--invert-grep', `--grep=^${TASK_TRAILER}: `]
      : [];
    const options = ['--format=', '--name-only', '-z', '--no-renames', '--no-show-signature', '--cc'];
    const touched = new Set(
      await this.git.list(['log', ...options, ...withoutTaskCommits, `${head}..${tip}`, '--']),
    );
    return (await this.between(files, tip)).filter(({ path }) => touched.has(path));
  }

  /** Applies only the task's changes to the commit `base`, without changing the checkout. */
  async take(task: TaskName, base: string): Promise<CheckoutWork> {
    const taken = await this.merge(task, base);
    if ('tree' in taken) return taken;
    // By staging a conflicting file completely, the user says that all of its changes belong to the task.
    const [staged, unstaged] = await Promise.all([this.staged(), this.differing()]);
    const fullyStaged = taken.conflicts.filter((path) => staged.includes(path) && !unstaged.includes(path));
    if (fullyStaged.length === 0) return taken;
    await this.claim(task, fullyStaged);
    const again = await this.merge(task, base);
    return 'tree' in again
      ? again
      : { ...again, withBranch: again.conflicts.some((path) => fullyStaged.includes(path)) };
  }

  private async merge(task: TaskName, base: string): Promise<CheckoutWork> {
    const start = await this.workStarts.of(task);
    if (!start) return { tree: base, paths: [] };
    const own = await this.workOf(start, await treeOfCheckout(this.git));
    const { changes, repositories } = await withRepositoriesAsFiles(this.git, own);
    const after = await treeWith(this.git, start.before, entries(changes, 'after'));
    const origin = await looseCommit(this.git, start.before, base, 'The checkout, before the task');
    const merged = await mergeTrees(this.git, origin, [base, after]);
    // Work that landed in the meantime also changed the checkout. Paths that already match `base` are not
    // this task's work.
    const missing = new Set(pathsOf(await this.between(base, 'tree' in merged ? merged.tree : after)));
    const paths = pathsOf(changes).filter((path) => missing.has(path));
    this.workStarts.save({
      ...start,
      at: Date.now(),
      paths: [...repositories, ...paths],
      merged: 'tree' in merged ? merged.tree : null,
    });
    if ('tree' in merged) return { ...merged, paths };
    const overlappingTasks = this.workStarts.all.filter(
      (other) => other.id !== start.id && other.paths.some((path) => merged.conflicts.includes(path)),
    );
    return { ...merged, paths, overlappingTasks: overlappingTasks.map(({ id }) => id) };
  }

  /**
   * Runs `fastForward` when the work of landed tasks is still uncommitted in the checkout, which git would
   * refuse to overwrite. Those files are first staged as `head` has them. Git then leaves them untouched, so
   * the user's own edits in them are kept.
   */
  async fastForwardOverLandedWork(
    fastForward: () => Promise<string | null>,
    head: string,
    isDone: (id: string) => boolean,
  ): Promise<string | null> {
    const { git } = this;
    const landed = this.workStarts.all.filter(({ id }) => isDone(id));
    if (landed.length === 0) return fastForward();
    const onPaths = (args: string[], paths: readonly string[]): Promise<unknown> | false =>
      paths.length > 0 &&
      git.run([...args, '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul'], {
        input: paths.map(literal).join('\0'),
      });
    const [incoming, staged, unstaged] = (
      await Promise.all([this.differing('HEAD', head), this.staged(), this.differing()])
    ).map((paths) => new Set(paths));
    // A file with both staged and unstaged changes is skipped, because its staged version would be lost.
    const paths = landed
      .flatMap((start) => start.paths)
      .filter((path) => incoming?.has(path) && !(staged?.has(path) && unstaged?.has(path)));

    await onPaths(['reset', head], paths);
    let refusal: string | null | undefined;
    try {
      refusal = await fastForward();
    } finally {
      if (refusal !== null) await onPaths(['reset', 'HEAD'], paths);
    }
    if (refusal !== null) return refusal;
    // If a commit hook rewrote a file that has no edits of the user's, check out the hook's version.
    const stale = new Set(await this.differing('--diff-filter=M'));
    for (const { merged, paths: own } of landed) {
      const edited = new Set(merged ? await this.differing(merged) : own);
      await onPaths(
        ['checkout'],
        own.filter((path) => paths.includes(path) && stale.has(path) && !edited.has(path)),
      );
    }
    this.workStarts.forget(isDone);
    return null;
  }
}

/** A clause that says why a task's changes cannot be separated from other uncommitted ones, and what to do. */
export function describeOverlap(
  taskId: string,
  work: Extract<CheckoutWork, { conflicts: string[] }>,
): string {
  const { overlappingTasks, conflicts, withBranch } = work;
  if (withBranch)
    return `its changes to ${listed(conflicts, 3)} conflict with work that has landed on the run's branch; run \`ralph task open ${shellQuote(taskId)}\`, and make them in that folder`;
  const whose =
    overlappingTasks.length > 0 ? `the uncommitted work of ${listed(overlappingTasks, 3)}` : 'your own';
  return `its changes overlap ${whose} in ${listed(conflicts, 3)}; to take both, stage those files and run \`ralph task done ${shellQuote(taskId)}\``;
}
