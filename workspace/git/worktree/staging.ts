import { cpSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithinAny } from '../../../domain/paths.ts';
import { withScratchFile } from '../../store/scratch.ts';
import { type Change, parseChanges, RAW_DIFF_OPTIONS } from '../changes.ts';
import { filterError, isFilterMissing } from '../filters/errors.ts';
import { type Git, literal } from '../git.ts';
import { splitFields } from '../paths.ts';
import { statsOf } from '../special-files/links.ts';
import { addAllFiles } from '../special-files/nested.ts';
import type { Worktree } from './worktree.ts';

/** Puts the files of a worktree into its index. */
export class Staging {
  /** `savedIndex` is the file that holds the copy of the index which `saveIndex` makes. */
  constructor(
    private readonly worktree: Worktree,
    readonly savedIndex: string,
  ) {}

  private get git(): Git {
    return this.worktree.git;
  }

  /**
   * Stages and returns the changes that a command made to the tracked files of `tree`. New files count only in a
   * subfolder that has such a change, as when a build adds a file to a committed `dist/`.
   */
  async stageRewrites(tree: string): Promise<Change[]> {
    this.worktree.repair();
    const options = ['--name-only', '-z', '--no-renames', '--ignore-submodules'];
    const paths = await this.git.list(['diff', ...options, tree, '--']);
    if (paths.length === 0) return [];
    const folders = new Set(paths.map(dirname).filter((folder) => folder !== '.'));
    await this.git.run(['add', '--update']);
    const untracked = await this.git.list(['ls-files', '-z', '--others', '--exclude-standard']);
    const input = untracked.flatMap((path) => (folders.has(dirname(path)) ? `${path}\0` : [])).join('');
    await this.git.run(['update-index', '--add', '-z', '--stdin'], { input });
    return parseChanges(await this.git.list(['diff-index', '--cached', ...RAW_DIFF_OPTIONS, tree]));
  }

  /** Saves a copy of the index before an agent starts. */
  saveIndex(): void {
    cpSync(join(this.worktree.repair(), 'index'), this.savedIndex, { preserveTimestamps: true });
  }

  /**
   * Stages all files and returns the changes from `base`. Changes to the `frozen` paths are reverted. Staging
   * starts from the saved index, so an agent cannot hide an edit.
   */
  async stageAll(base: string, frozen: readonly string[]): Promise<Change[]> {
    cpSync(this.savedIndex, join(this.worktree.repair(), 'index'), { preserveTimestamps: true });
    await this.worktree.detachAt(base);
    const { ok, stderr } = await addAllFiles(this.git);
    if (!ok && isFilterMissing(stderr)) throw filterError(stderr);
    if (!ok) throw new Error(`git add failed in ${this.worktree.dir}: ${stderr}`);
    await this.stageForceAdded();
    const changes = parseChanges(await this.git.list(['diff-index', '--cached', ...RAW_DIFF_OPTIONS, base]));
    const touched = changes.filter(({ path }) => isWithinAny(frozen, path));
    await this.revert(
      base,
      touched.map(({ path }) => path),
    );
    return changes.filter((change) => !touched.includes(change));
  }

  /** Gives these staged paths their state in `base`, in the index and on disk. */
  async revert(base: string, paths: readonly string[]): Promise<void> {
    if (paths.length > 0)
      await this.git.run([
        'restore',
        `--source=${base}`,
        '--staged',
        '--worktree',
        '--',
        ...paths.map(literal),
      ]);
  }

  /** Stages the ignored files that an agent added with `git add --force`, unless `keepOut` names them. */
  private async stageForceAdded(): Promise<void> {
    const index = join(this.worktree.privateRepository.gitDir, 'index');
    const modified = (path: string): number | undefined =>
      statSync(path, { throwIfNoEntry: false })?.mtime.getTime();
    if ([undefined, modified(this.savedIndex)].includes(modified(index))) return;
    const ignored = async (rules: string, env = {}): Promise<string[]> =>
      splitFields(
        (await this.git.attempt(['ls-files', '-z', '--cached', '--ignored', rules], { env })).stdout,
      );
    const added = await ignored('--exclude-standard', { GIT_INDEX_FILE: index });
    if (added.length === 0) return;
    const others = await Promise.all([
      ignored(`--exclude-from=${this.worktree.excludesFile}`, { GIT_INDEX_FILE: index }),
      ignored('--exclude-standard'),
    ]);
    const skipped = new Set(others.flat());
    const isFile = (path: string): boolean => !!statsOf(this.worktree.dir, path)?.isFile();
    const input = added.flatMap((path) => (!skipped.has(path) && isFile(path) ? `${path}\0` : [])).join('');
    await this.git.attempt(['update-index', '--add', '-z', '--stdin'], { input });
  }

  /** When `saveIndex` was last called. */
  get indexSavedAt(): number {
    return statSync(this.savedIndex).ctimeMs;
  }

  /**
   * Returns a tree of the current files while an agent is running. It uses a temporary copy of the saved
   * index, so it neither disturbs nor trusts the agent's git state.
   */
  treeOfCurrentFiles(base: string, frozen: readonly string[]): Promise<string> {
    return withScratchFile(async (index) => {
      cpSync(this.savedIndex, index, { preserveTimestamps: true });
      const env = { GIT_INDEX_FILE: index };
      await addAllFiles(this.git, { env });
      if (frozen.length > 0)
        await this.git.run(['reset', '--quiet', base, '--', ...frozen.map(literal)], { env });
      return this.git.run(['write-tree'], { env });
    });
  }

  /** Writes files and stages them. A symbolic link at one of the paths is replaced, not followed. */
  async stageFiles(files: ReadonlyMap<string, string | null>): Promise<void> {
    if (files.size === 0) return;
    for (const [path, text] of files) {
      const file = join(this.worktree.dir, path);
      mkdirSync(dirname(file), { recursive: true });
      rmSync(file, { force: true });
      if (text !== null) writeFileSync(file, text);
    }
    await this.git.run(['update-index', '--add', '--remove', '--', ...files.keys()]);
  }
}
