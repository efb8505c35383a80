import { TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { type Change, changesBetween, type TreeEntry, treeWith } from '../../git/changes.ts';
import { Git, literal } from '../../git/git.ts';
import { looseCommit, mergeTrees } from '../../git/merge.ts';
import { isAncestor } from '../../git/refs.ts';
import { treeOfFiles } from '../../git/snapshots.ts';
import type { Checkout } from '../checkout.ts';
import { isRecent, type Named, type WorkStart, WorkStarts } from './work-starts.ts';

const RALPHS_OWN = /(?:^|\/)\.ralph\/(?:ralph-done-\w+\.md|progress\.md)$/;

const entries = (changes: readonly Change[], side: 'before' | 'after'): Map<string, TreeEntry> =>
  new Map(changes.map((change) => [change.path, change[side]]));
const pathsOf = (changes: readonly Change[]): string[] => changes.map(({ path }) => path);

/** A task's work. `rivals`: the other tasks that have uncommitted work in the conflicting files. */
export type CheckoutWork = { paths: string[] } & (
  | { tree: string }
  | { conflicts: string[]; rivals: string[] }
);

/** An agent in an editor works in the checkout. This tells its changes from the user's and from other tasks'. */
export class CheckoutChanges {
  private readonly git: Git;
  readonly marks: WorkStarts;

  /** `planPaths`: the plan's files, which are never a task's work. */
  constructor(
    checkout: Checkout,
    private readonly planPaths: readonly string[],
  ) {
    this.git = new Git(checkout.root);
    this.marks = new WorkStarts(checkout);
  }

  /** From now on, changes are the task's; and so are those that were before. */
  async begin(task: Named): Promise<void> {
    const mark = await this.marks.of(task);
    if (mark?.open && isRecent(mark)) return this.marks.save({ ...mark, at: Date.now() });
    const now = await treeOfFiles(this.git);
    for (const other of this.marks.all.filter(({ open }) => open)) await this.close(other, now);
    const own = mark ? await this.workOf({ ...mark, open: false }, now) : [];
    const fresh = await this.newMark(task, await treeWith(this.git, now, entries(own, 'before')));
    const origin = mark && isRecent(mark) ? mark.origin : fresh.origin;
    this.marks.save({ ...fresh, origin, open: true, paths: pathsOf(own) });
  }

  private async newMark({ id, title }: Named, before: string): Promise<WorkStart> {
    const origin = { head: await this.git.run(['rev-parse', 'HEAD']), files: before };
    return { id, title, origin, before, at: Date.now(), open: false, paths: [], merged: null };
  }

  /** Notes which files are the task's so far. What has changed since an old mark may be anyone's. */
  private async close(mark: WorkStart, now: string): Promise<void> {
    if (!isRecent(mark) || !(await this.marks.of(mark))) return this.marks.save({ ...mark, open: false });
    const uncommitted = new Set(pathsOf(await this.between('HEAD', now)));
    const paths = pathsOf(await this.workOf(mark, now)).filter((path) => uncommitted.has(path));
    this.marks.save({ ...mark, open: false, paths });
  }

  private async workOf({ before, open, paths }: WorkStart, now: string): Promise<Change[]> {
    const own = new Set(paths);
    return (await this.between(before, now)).filter(({ path }) => open || own.has(path));
  }

  /** Makes all that is uncommitted in these files the task's. */
  async claim(task: Named, paths: readonly string[]): Promise<void> {
    const [mark, now] = await Promise.all([this.marks.of(task), treeOfFiles(this.git)]);
    const wanted = new Set(paths);
    const own = (await this.between('HEAD', now)).filter(({ path }) => wanted.has(path));
    const before = await treeWith(this.git, mark?.before ?? now, entries(own, 'before'));
    this.marks.save({
      ...(mark ?? (await this.newMark(task, before))),
      before,
      paths: [...new Set([...(mark?.paths ?? []), ...pathsOf(own)])],
    });
  }

  async uncommitted(): Promise<string[]> {
    return pathsOf(await this.between('HEAD', await treeOfFiles(this.git)));
  }

  staged(): Promise<string[]> {
    return this.differing('--cached');
  }

  private differing(...args: string[]): Promise<string[]> {
    return this.git.list(['diff', '--name-only', '-z', '--no-renames', ...args, '--']);
  }

  private async between(from: string, to: string): Promise<Change[]> {
    const changes = await changesBetween(this.git, from, to);
    return changes.filter(({ path }) => !RALPHS_OWN.test(path) && !this.planPaths.includes(path));
  }

  /** What has been committed since the task began, but for ralph's landings and edits that were there by then. */
  async committed(task: Named, tip: string): Promise<Change[]> {
    const { head, files } = (await this.marks.of(task))?.origin ?? {};
    if (!head || !files || head === tip) return [];
    // A landing that has been amended still has its trailer.
    const byHand = (await isAncestor(this.git, head, tip))
      ? ['--invert-grep', `--grep=^${TASK_TRAILER}: `]
      : [];
    const options = ['--format=', '--name-only', '-z', '--no-renames', '--no-show-signature', '--cc'];
    const touched = new Set(await this.git.list(['log', ...options, ...byHand, `${head}..${tip}`, '--']));
    return (await this.between(files, tip)).filter(({ path }) => touched.has(path));
  }

  /** The task's changes alone, put on a commit. The checkout stays as it is. */
  async take(task: Named, base: string): Promise<CheckoutWork> {
    const taken = await this.merge(task, base);
    if ('tree' in taken) return taken;
    // Staging a file as it now is says that all of it is the task's.
    const [staged, unstaged] = await Promise.all([this.staged(), this.differing()]);
    const whole = taken.conflicts.filter((path) => staged.includes(path) && !unstaged.includes(path));
    if (whole.length === 0) return taken;
    await this.claim(task, whole);
    return this.merge(task, base);
  }

  private async merge(task: Named, base: string): Promise<CheckoutWork> {
    const mark = await this.marks.of(task);
    if (!mark) return { tree: base, paths: [] };
    const changes = await this.workOf(mark, await treeOfFiles(this.git));
    const after = await treeWith(this.git, mark.before, entries(changes, 'after'));
    const origin = await looseCommit(this.git, mark.before, base, 'The checkout, before the task');
    const merged = await mergeTrees(this.git, origin, [base, after]);
    // Whatever has landed meanwhile has changed the checkout too.
    const missing = new Set(pathsOf(await this.between(base, 'tree' in merged ? merged.tree : after)));
    const paths = pathsOf(changes).filter((path) => missing.has(path));
    this.marks.save({ ...mark, at: Date.now(), paths, merged: 'tree' in merged ? merged.tree : null });
    if ('tree' in merged) return { ...merged, paths };
    const rivals = this.marks.all.filter(
      (other) => other.id !== mark.id && other.paths.some((path) => merged.conflicts.includes(path)),
    );
    return { ...merged, paths, rivals: rivals.map(({ id }) => id) };
  }

  /**
   * Lets `fastForward` bring in tasks whose work is still in the checkout as uncommitted files. Git leaves a
   * file alone if the index has it as the new commit does, so the user's own edits to it stay.
   */
  async around(
    fastForward: () => Promise<string | null>,
    head: string,
    isDone: (id: string) => boolean,
  ): Promise<string | null> {
    const { git } = this;
    const landed = this.marks.all.filter(({ id }) => isDone(id));
    if (landed.length === 0) return fastForward();
    const onPaths = (args: string[], paths: readonly string[]): Promise<unknown> | false =>
      paths.length > 0 &&
      git.run([...args, '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul'], {
        input: paths.map(literal).join('\0'),
      });
    const [arriving, staged, unstaged] = (
      await Promise.all([this.differing('HEAD', head), this.staged(), this.differing()])
    ).map((paths) => new Set(paths));
    // A version that only the index has would be lost.
    const paths = landed
      .flatMap((mark) => mark.paths)
      .filter((path) => arriving?.has(path) && !(staged?.has(path) && unstaged?.has(path)));

    await onPaths(['reset', head], paths);
    let refusal: string | null | undefined;
    try {
      refusal = await fastForward();
    } finally {
      if (refusal !== null) await onPaths(['reset', 'HEAD'], paths);
    }
    if (refusal !== null) return refusal;
    // Where a commit hook has rewritten a file that has nothing of the user's, the hook's version is the one to keep.
    const stale = new Set(await this.differing('--diff-filter=M'));
    for (const { merged, paths: own } of landed) {
      const edited = new Set(merged ? await this.differing(merged) : own);
      await onPaths(
        ['checkout'],
        own.filter((path) => paths.includes(path) && stale.has(path) && !edited.has(path)),
      );
    }
    this.marks.forget(isDone);
    return null;
  }
}
