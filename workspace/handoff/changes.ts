import * as z from 'zod';
import type { Task } from '../../domain/task.ts';
import type { Checkout } from '../checkout.ts';
import { JsonFile } from '../files.ts';
import { type Change, changesBetween, treeWith } from '../git/changes.ts';
import { Git, literal } from '../git/git.ts';
import { looseCommit, mergeTrees } from '../git/merge.ts';
import { treeOfFiles } from '../git/snapshots.ts';

/** A prompt that is given again within this time belongs to the same sitting. */
const SITTING_MS = 12 * 3_600_000;
const RALPHS_OWN = /(?:^|\/)\.ralph\/(?:ralph-done-\w+\.md|progress\.md)$/;

const text = z.string();
const markSchema = z.object({
  ...{ id: text, title: text, head: text, at: z.number() },
  /** The tree of the checkout's files without the task's work. */
  before: text,
  /** The paths that were last taken as its work, and the tree that they made. */
  paths: z.array(text),
  merged: text.nullable(),
});
type Mark = z.infer<typeof markSchema>;
type Named = Pick<Task, 'id' | 'title'>;

const asBefore = (changes: readonly Change[]) => new Map(changes.map(({ path, before }) => [path, before]));

/** An agent in an editor works in the checkout. This tells its changes from those that the user had made before. */
export class CheckoutChanges {
  private readonly git: Git;
  private readonly file: JsonFile<{ version: 1; marks: Mark[] }>;

  /** `planPaths`: the plan's files, which are never a task's work. */
  constructor(
    checkout: Checkout,
    private readonly planPaths: readonly string[],
  ) {
    this.git = new Git(checkout.root);
    this.file = new JsonFile(
      checkout.privatePath('handoff.json'),
      z.object({ version: z.literal(1), marks: z.array(markSchema) }),
    );
  }

  private get marks(): Mark[] {
    return this.file.read()?.marks ?? [];
  }

  private save(mark: Mark): void {
    this.file.write({ version: 1, marks: [...this.marks.filter(({ id }) => id !== mark.id), mark] });
  }

  /** In time, git deletes the tree of an old one. */
  async markOf({ id, title }: Named): Promise<Mark | undefined> {
    const mark = this.marks.find((one) => one.id === id && one.title === title);
    return mark && (await this.git.attempt(['cat-file', '-e', mark.before])).ok ? mark : undefined;
  }

  /** From now on, changes are the task's; and so are those that were before. */
  async begin(task: Named): Promise<void> {
    const mark = await this.markOf(task);
    if (mark && mark.id === this.marks.at(-1)?.id && Date.now() - mark.at < SITTING_MS) return;
    await this.claim(task, mark?.before ?? 'HEAD', (path) => !!mark?.paths.includes(path));
  }

  /** Makes the changes to these paths since a tree the task's, and all that follow. */
  async claim({ id, title }: Named, since: string, owns: (path: string) => boolean): Promise<void> {
    const now = await treeOfFiles(this.git);
    const own = (await changesBetween(this.git, since, now)).filter(({ path }) => owns(path));
    const [before, head] = await Promise.all([
      treeWith(this.git, now, asBefore(own)),
      this.git.run(['rev-parse', 'HEAD']),
    ]);
    this.save({ id, title, head, before, at: Date.now(), paths: own.map(({ path }) => path), merged: null });
  }

  /** What has changed in the checkout since a tree. */
  async since(tree: string): Promise<Change[]> {
    return this.between(tree, await treeOfFiles(this.git));
  }

  async between(from: string, to: string): Promise<Change[]> {
    const changes = await changesBetween(this.git, from, to);
    return changes.filter(({ path }) => !RALPHS_OWN.test(path) && !this.planPaths.includes(path));
  }

  /** The task's changes alone, put on a commit. The checkout stays as it is. */
  async take(task: Named, base: string): Promise<{ tree: string } | { conflicts: string[] }> {
    const mark = await this.markOf(task);
    if (!mark) return { tree: base };
    const changes = await this.since(mark.before);
    const after = await treeWith(
      this.git,
      mark.before,
      new Map(changes.map(({ path, after }) => [path, after])),
    );
    const origin = await looseCommit(this.git, mark.before, base, 'The checkout, before the task');
    const merged = await mergeTrees(this.git, origin, [base, after]);
    this.save({
      ...mark,
      paths: changes.map(({ path }) => path),
      merged: 'tree' in merged ? merged.tree : null,
    });
    return merged;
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
    const landed = this.marks.filter(({ id }) => isDone(id));
    if (landed.length === 0) return fastForward();
    const differing = (...args: string[]): Promise<string[]> =>
      git.list(['diff', '--name-only', '-z', '--no-renames', ...args, '--']);
    const onPaths = (args: string[], paths: readonly string[]): Promise<unknown> | false =>
      paths.length > 0 &&
      git.run([...args, '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul'], {
        input: paths.map(literal).join('\0'),
      });
    const [arriving, staged, unstaged] = (
      await Promise.all([differing('HEAD', head), differing('--cached'), differing()])
    ).map((paths) => new Set(paths));
    // A version that only the index has would be lost.
    const paths = landed
      .flatMap((mark) => mark.paths)
      .filter((path) => arriving?.has(path) && !(staged?.has(path) && unstaged?.has(path)));

    await onPaths(['reset', head], paths);
    const refusal = await fastForward();
    if (refusal !== null) {
      await onPaths(['reset', 'HEAD'], paths);
      return refusal;
    }
    // Where a commit hook has rewritten a file that has nothing of the user's, the hook's version is the one to keep.
    const stale = new Set(await differing('--diff-filter=M'));
    for (const { merged, paths: own } of landed) {
      const edited = new Set(merged ? await differing(merged) : own);
      await onPaths(
        ['checkout'],
        own.filter((path) => paths.includes(path) && stale.has(path) && !edited.has(path)),
      );
    }
    this.file.write({ version: 1, marks: this.marks.filter(({ id }) => !isDone(id)) });
    return null;
  }
}
