import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readIfPresent, replaceFile } from '../../files.ts';
import { createMutex } from '../../process/mutex.ts';
import { exactPattern, globalExcludes } from '../excludes.ts';
import { filterError, isFilterFailure } from '../filters/errors.ts';
import { WorktreeFilters } from '../filters/worktree-filters.ts';
import { Git } from '../git.ts';
import { diskPath, encodePaths } from '../paths.ts';
import { GENERATED_FILES } from './generated-files.ts';
import { PrivateRepository } from './private-repository.ts';
import { Staging } from './staging.ts';

/**
 * Files that an interrupted git command leaves in the git directory, and that would make the next command
 * fail.
 */
const UNFINISHED_GIT_STATE = [
  'index.lock',
  'HEAD.lock',
  'reftable/tables.list.lock',
  'MERGE_HEAD',
  'CHERRY_PICK_HEAD',
  'REVERT_HEAD',
  'rebase-merge',
  'rebase-apply',
  'sequencer',
];

/**
 * Serializes `git worktree add` and `remove`. Git can fail if it reads a worktree's record while another git
 * process writes it.
 */
const exclusively = createMutex();

/** ralph makes its folders owner-only. A file system without permissions shows them with other bits. */
function keepsFileModes(folder: string): boolean {
  const mode = statSync(folder, { throwIfNoEntry: false })?.mode;
  return mode === undefined ? keepsFileModes(dirname(folder)) : (mode & 0o777) !== 0o777;
}

/**
 * A linked worktree that belongs to ralph. Only ralph's own git commands use the link to the user's repository.
 * The worktree's `.git` file leads every other process to a private repository.
 */
export class Worktree {
  readonly privateRepository: PrivateRepository;
  readonly staging: Staging;
  readonly filters: WorktreeFilters;
  /** The settings for every git command that ralph runs here. */
  readonly config: string[];
  private usersExcludes: string | undefined;
  /**
   * The tree that the index last held, and the index file's stamp at that time. A different stamp means that
   * the index was rewritten.
   */
  private indexed: { treeish: string; stamp: string } | undefined;

  /** Set by `deleteUntracked`, so that the `reset` that follows need not search every folder again. */
  private isClean = false;

  /** `folder` holds ralph's metadata files for the worktree `dir`. */
  constructor(
    private readonly repository: Git,
    private readonly folder: string,
    readonly dir: string,
  ) {
    this.privateRepository = new PrivateRepository(repository, dir);
    this.staging = new Staging(this, this.metadataFile('index'));
    this.filters = new WorktreeFilters(this, repository.cwd, this.metadataFile('filters.json'));
    this.config = [
      `core.excludesFile=${this.metadataFile('excludes')}`,
      // The user's checkout may be on a file system without executable bits, such as WSL's /mnt/c.
      ...(keepsFileModes(folder) ? ['core.fileMode=true'] : []),
      'core.sparseCheckout=false',
      'core.fsmonitor=false',
      'core.splitIndex=false',
      'core.ignoreStat=false',
      'submodule.recurse=false',
    ];
  }

  /** A file of further settings for ralph's own git commands here. It need not exist. */
  get extraConfigFile(): string {
    return this.metadataFile('config');
  }

  /** Runs git in the worktree, on the user's repository. */
  get git(): Git {
    return new Git(
      this.dir,
      [...this.config, `include.path=${this.extraConfigFile}`],
      [`--git-dir=${this.gitDir ?? ''}`, `--work-tree=${this.dir}`],
    );
  }

  /** Makes the private repository show this worktree's HEAD and index. Call this before a process starts here. */
  async prepareForProcess(): Promise<void> {
    const gitDir = this.repair();
    this.isClean = false;
    await this.filters.updateCopies();
    await this.privateRepository.mirror(
      gitDir,
      this.detachedHead() ?? (await this.git.run(['rev-parse', 'HEAD'])),
    );
  }

  /** HEAD's commit, if it can be read without starting git. */
  private detachedHead(): string | undefined {
    return readIfPresent(join(this.repair(), 'HEAD'))
      ?.toString()
      .match(/^[0-9a-f]{40,}/)?.[0];
  }

  private metadataFile(name: string): string {
    return join(this.folder, `.${name}`);
  }

  /** Lists the files that never count as work. */
  get excludesFile(): string {
    return this.metadataFile('excludes');
  }

  get gitDir(): string | undefined {
    return readIfPresent(this.metadataFile('git-dir'))?.toString();
  }

  get exists(): boolean {
    // Throw, because on false the caller would delete the worktree, and an agent's work with it.
    if (!existsSync(this.repository.cwd))
      throw new Error(`${this.repository.cwd} has been moved or deleted.`);
    const { gitDir } = this;
    return gitDir !== undefined && existsSync(join(gitDir, 'gitdir')) && existsSync(this.dir);
  }

  /**
   * Whether the worktree still has its `.git` link. A folder that was deleted, and then recreated by a write
   * into it, does not.
   */
  get linked(): boolean {
    return this.exists && existsSync(join(this.dir, '.git'));
  }

  /** Deletes the worktree, including its ignored files, and removes git's record of it. */
  async remove(): Promise<void> {
    const known = this.gitDir !== undefined;
    rmSync(this.metadataFile('git-dir'), { force: true });
    await rm(this.dir, { recursive: true, force: true });
    this.privateRepository.discard();
    this.filters.discardCopies();
    if (known)
      await exclusively(() =>
        this.repository.attempt(['worktree', 'remove', '--force', '--force', this.dir]),
      );
  }

  /** Whether the worktree was created, but its folder or git's record of it has since been deleted. */
  get lost(): boolean {
    return this.gitDir !== undefined && !this.exists;
  }

  async create(commit: string): Promise<void> {
    await this.remove();
    mkdirSync(this.folder, { recursive: true });
    // `--force` is given twice because git may still list a deleted worktree at this path, and may have it
    // locked.
    const add = ['worktree', 'add', '--force', '--force', '--detach', '--no-checkout', this.dir, commit];
    await exclusively(() => this.repository.run(add));
    replaceFile(
      this.metadataFile('git-dir'),
      await new Git(this.dir).run(['rev-parse', '--absolute-git-dir']),
    );
  }

  /** Makes git ignore these paths in the worktree, regardless of the project's .gitignore. */
  async keepOut(paths: readonly string[]): Promise<void> {
    this.usersExcludes ??= await globalExcludes(this.repository);
    const patterns = encodePaths(
      [...GENERATED_FILES, this.usersExcludes, ...paths.map(exactPattern), ''].join('\n'),
    );
    if (!readIfPresent(this.metadataFile('excludes'))?.equals(patterns))
      replaceFile(this.metadataFile('excludes'), patterns);
  }

  /**
   * Restores the `.git` link to the private repository, and clears what an interrupted git command has left.
   * Returns the git directory in the user's repository.
   */
  repair(): string {
    const { gitDir } = this;
    if (gitDir === undefined) throw new Error(`The worktree ${this.dir} has not been created.`);
    const link = join(this.dir, '.git');
    const expected = `gitdir: ${this.privateRepository.gitDir}\n`;
    if (!statSync(link, { throwIfNoEntry: false })?.isFile() || readFileSync(link, 'utf8') !== expected) {
      rmSync(link, { recursive: true, force: true });
      writeFileSync(link, expected);
    }
    for (const name of UNFINISHED_GIT_STATE) rmSync(join(gitDir, name), { recursive: true, force: true });
    return gitDir;
  }

  /** Moves HEAD to `commit`. No file is changed. */
  async detachAt(commit: string): Promise<void> {
    if (this.detachedHead() === commit) return;
    await this.git.run(['update-ref', '--no-deref', 'HEAD', commit]);
  }

  /** Deletes every untracked file, ignored or not. Returns false if some cannot be deleted. */
  async deleteUntracked(): Promise<boolean> {
    this.isClean = (await this.git.attempt(['clean', '-ffdxq'])).ok;
    return this.isClean;
  }

  /** Sets HEAD to `commit`, and makes the index and the files match `tree`. Ignored files are kept. */
  async reset(commit: string, tree = commit): Promise<void> {
    const { isClean } = this;
    this.isClean = false;
    await this.detachAt(commit);
    if (await this.alreadyMatches(tree)) return;
    const isFirst = !existsSync(this.indexFile);
    const { ok, stderr } = await this.git.attempt(['read-tree', '--reset', '-u', tree]);
    // Only a failure on a committed tree is the user's to fix. On any other tree, an agent's file may be the
    // cause.
    const isCommitted = tree === commit;
    if (!ok && isCommitted && isFilterFailure(stderr)) throw filterError(stderr);
    if (!ok) throw new Error(`git read-tree failed in ${this.dir}: ${stderr}`);
    // Without its index, git does not know which files an earlier tree had.
    if (!isClean || isFirst) await this.git.run(['clean', '-ffdq']);
    if (isFirst && isCommitted)
      await this.filters.requireWorking().catch((error) => {
        this.discardIndex();
        throw error;
      });
    this.noteIndex(tree);
  }

  private get indexFile(): string {
    return join(this.gitDir ?? this.folder, 'index');
  }

  /** Makes the next `reset` write every file again. */
  discardIndex(): void {
    rmSync(this.indexFile, { force: true });
  }

  /**
   * Whether the index and the files already match `treeish`. In a large repository this is much faster than
   * `git read-tree`.
   */
  private async alreadyMatches(treeish: string): Promise<boolean> {
    if (this.indexed?.treeish !== treeish || this.indexed.stamp !== this.indexStamp()) return false;
    const [tracked, untracked] = await Promise.all([
      this.git.attempt(['diff-files', '--quiet', '--ignore-submodules=none']),
      this.git.ask(['clean', '-ffd', '--dry-run']),
    ]);
    return tracked.ok && untracked === '';
  }

  /**
   * Records that the index holds exactly `treeish`. Call this right after ralph's own git command has written
   * the index.
   */
  noteIndex(treeish: string): void {
    this.indexed = { treeish, stamp: this.indexStamp() };
  }

  private indexStamp(): string {
    const stat = statSync(this.indexFile, { bigint: true, throwIfNoEntry: false });
    return `${stat?.ino} ${stat?.size} ${stat?.ctimeNs}`;
  }

  /** Deletes the tracked files and folders that have one of these names, at any depth. */
  async deleteNamed(names: readonly string[]): Promise<void> {
    const patterns = names.flatMap((name) => [`:(glob,icase)**/${name}`, `:(glob,icase)**/${name}/**`]);
    for (const path of patterns.length > 0 ? await this.git.list(['ls-files', '-z', '--', ...patterns]) : [])
      rmSync(diskPath(this.dir, path), { recursive: true, force: true });
  }
}
