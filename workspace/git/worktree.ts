import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { readIfPresent, replaceFile } from '../files.ts';
import { createMutex } from '../process/mutex.ts';
import { withScratchFile } from '../store/scratch.ts';
import { type Change, parseChanges, RAW } from './changes.ts';
import { exactPattern, globalExcludes } from './excludes.ts';
import { Git, literal } from './git.ts';
import { diskPath, encodePaths } from './paths.ts';

/** What tools leave behind. It is never an agent's work, even where no .gitignore says so yet. */
const BY_PRODUCTS = [
  'node_modules/',
  '.pnpm-store/',
  '.venv/',
  '__pycache__/',
  '.pytest_cache/',
  '**/target/debug/',
  '**/target/tmp/',
  '**/target/.rustc_info.json',
  '**/target/CACHEDIR.TAG',
];

/** What an interrupted or half-finished git command leaves, and the next one would trip over. */
const UNFINISHED = [
  'index.lock',
  'HEAD.lock',
  'MERGE_HEAD',
  'CHERRY_PICK_HEAD',
  'REVERT_HEAD',
  'rebase-merge',
  'rebase-apply',
  'sequencer',
];

/** Git trips over the record of a worktree that another git is just adding or removing. */
const exclusively = createMutex();

/** A linked worktree that belongs to ralph. Nothing that an agent does to it is taken on trust. */
export class Worktree {
  /** Runs none of the user's hooks. */
  readonly git: Git;
  private readonly config: string[];
  private usersExcludes: string | undefined;
  private hooksPath: string | null | undefined;
  /** What the index was last known to hold, and how to tell that nothing has written it since. */
  private indexed: { treeish: string; stamp: string } | undefined;

  /** `folder` holds the worktree and, beside it, what ralph notes about it. */
  constructor(
    private readonly repository: Git,
    private readonly folder: string,
    readonly dir: string,
  ) {
    const config = [
      `core.excludesFile=${this.note('excludes')}`,
      'core.sparseCheckout=false',
      'submodule.recurse=false',
    ];
    this.config = config;
    this.git = new Git(dir, config).withoutHooks();
  }

  /** For the commit, which the user's hooks must see, even those in an ignored folder that only the checkout has. */
  async hookedGit(): Promise<Git> {
    if (this.hooksPath === undefined)
      this.hooksPath = await this.repository.ask(['config', '--type=path', 'core.hooksPath']);
    const { hooksPath } = this;
    const borrowed =
      hooksPath && !existsSync(resolve(this.dir, hooksPath))
        ? [`core.hooksPath=${resolve(this.repository.cwd, hooksPath)}`]
        : [];
    return new Git(this.dir, [...this.config, ...borrowed]);
  }

  private note(name: string): string {
    return join(this.folder, `.${name}`);
  }

  get gitDir(): string | undefined {
    return readIfPresent(this.note('git-dir'))?.toString();
  }

  get exists(): boolean {
    const { gitDir } = this;
    return gitDir !== undefined && existsSync(join(gitDir, 'gitdir')) && existsSync(this.dir);
  }

  /** False also for a folder that was deleted and then made again by a write into it. */
  get linked(): boolean {
    return this.exists && existsSync(join(this.dir, '.git'));
  }

  /** Deletes it, ignored files included, and has git forget it. */
  async remove(): Promise<void> {
    const known = this.gitDir !== undefined;
    rmSync(this.note('git-dir'), { force: true });
    for (const folder of [this.dir, this.aside]) await rm(folder, { recursive: true, force: true });
    if (known)
      await exclusively(() =>
        this.repository.attempt(['worktree', 'remove', '--force', '--force', this.dir]),
      );
  }

  /** It was created, and its folder or git's record of it has since been deleted. */
  get lost(): boolean {
    return this.gitDir !== undefined && !this.exists;
  }

  async create(commit: string): Promise<void> {
    await this.remove();
    mkdirSync(this.folder, { recursive: true });
    // Forced twice, since git may still list, and even have locked, a worktree that was lost at this path.
    const add = ['worktree', 'add', '--force', '--force', '--detach', '--no-checkout', this.dir, commit];
    await exclusively(() => this.repository.withoutHooks().run(add));
    replaceFile(this.note('git-dir'), await new Git(this.dir).run(['rev-parse', '--absolute-git-dir']));
  }

  /** Ignores these paths too, whatever becomes of the project's .gitignore. */
  async keepOut(paths: readonly string[]): Promise<void> {
    this.usersExcludes ??= await globalExcludes(this.repository);
    const patterns = encodePaths(
      [...BY_PRODUCTS, this.usersExcludes, ...paths.map(exactPattern), ''].join('\n'),
    );
    if (!readIfPresent(this.note('excludes'))?.equals(patterns)) replaceFile(this.note('excludes'), patterns);
  }

  /** Undoes what could make git act on another repository, or carry on somebody else's merge. */
  private repair(): string {
    const { gitDir } = this;
    if (gitDir === undefined) throw new Error(`The worktree ${this.dir} has not been created.`);
    const link = join(this.dir, '.git');
    const expected = `gitdir: ${gitDir}\n`;
    if (!statSync(link, { throwIfNoEntry: false })?.isFile() || readFileSync(link, 'utf8') !== expected) {
      rmSync(link, { recursive: true, force: true });
      writeFileSync(link, expected);
    }
    for (const name of UNFINISHED) rmSync(join(gitDir, name), { recursive: true, force: true });
    return gitDir;
  }

  /** Leaves any branch that an agent switched to. No file changes. */
  private async detachAt(commit: string): Promise<void> {
    if (readIfPresent(join(this.repair(), 'HEAD'))?.toString().trim() === commit) return;
    await this.git.run(['update-ref', '--no-deref', 'HEAD', commit]);
  }

  /** Makes the files exactly `tree`, staged on top of `commit`. Ignored files stay. */
  async reset(commit: string, tree = commit): Promise<void> {
    await this.detachAt(commit);
    if (await this.holds(tree)) return;
    await this.git.run(['read-tree', '--reset', '-u', tree]);
    await this.git.run(['clean', '-ffdq']);
    this.noteIndex(tree);
  }

  /** In a large repository, finding that no file has changed takes a fraction of the time of reading the tree. */
  private async holds(treeish: string): Promise<boolean> {
    if (this.indexed?.treeish !== treeish || this.indexed.stamp !== this.indexStamp()) return false;
    const [tracked, untracked] = await Promise.all([
      this.git.attempt(['diff-files', '--quiet', '--ignore-submodules=none']),
      this.git.ask(['clean', '-ffd', '--dry-run']),
    ]);
    return tracked.ok && untracked === '';
  }

  /** To be called right after a git command of ralph's own has left exactly this in the index. */
  noteIndex(treeish: string): void {
    this.indexed = { treeish, stamp: this.indexStamp() };
  }

  private indexStamp(): string {
    const stat = statSync(join(this.gitDir ?? this.folder, 'index'), { bigint: true, throwIfNoEntry: false });
    return `${stat?.ino} ${stat?.size} ${stat?.ctimeNs}`;
  }

  /** Where files are kept while they must be out of the worktree. */
  get aside(): string {
    return this.note('aside');
  }

  /** The commits made in this worktree since `saveIndex`. */
  commitsMadeHere(): Set<string> {
    const log = readIfPresent(join(this.gitDir ?? this.folder, 'logs', 'HEAD'))?.toString() ?? '';
    const entries = log.matchAll(
      /^\w+ (\w+) [^\t]*\t(?:commit|cherry-pick|revert|am|rebase.*\((?:pick|squash|fixup|continue)|(?:merge|pull).*: Merge made)/gm,
    );
    return new Set([...entries].map(([, commit = '']) => commit));
  }

  /** Remembers the index before an agent can touch it. */
  saveIndex(): void {
    rmSync(join(this.repair(), 'logs', 'HEAD'), { force: true });
    cpSync(join(this.repair(), 'index'), this.note('index'), { preserveTimestamps: true });
  }

  /**
   * Stages every file as it now is and lists what differs from `base`, leaving `frozen` paths as they were.
   * It starts from the saved index, so an agent cannot hide an edit, or force in an ignored file.
   */
  async stageAll(base: string, frozen: readonly string[]): Promise<Change[]> {
    cpSync(this.note('index'), join(this.repair(), 'index'), { preserveTimestamps: true });
    await this.detachAt(base);
    await this.git.run(['add', '--all']);
    const changes = parseChanges(await this.git.list(['diff-index', '--cached', ...RAW, base]));
    const touched = changes.filter(({ path }) => frozen.includes(path));
    if (touched.length > 0) {
      const paths = touched.map(({ path }) => literal(path));
      await this.git.run(['restore', `--source=${base}`, '--staged', '--worktree', '--', ...paths]);
    }
    return changes.filter((change) => !touched.includes(change));
  }

  /** The tree of the files as they are while an agent is at work, of which nothing is disturbed or trusted. */
  peek(base: string, frozen: readonly string[]): Promise<string> {
    return withScratchFile(async (index) => {
      cpSync(this.note('index'), index, { preserveTimestamps: true });
      const env = { GIT_INDEX_FILE: index, GIT_DIR: this.gitDir ?? '', GIT_WORK_TREE: this.dir };
      await this.git.attempt(['add', '--all', '--ignore-errors'], { env });
      if (frozen.length > 0)
        await this.git.run(['reset', '--quiet', base, '--', ...frozen.map(literal)], { env });
      return this.git.run(['write-tree'], { env });
    });
  }

  /** Deletes the files and folders of these names, wherever they are. */
  async deleteNamed(names: readonly string[]): Promise<void> {
    const patterns = names.flatMap((name) => [`:(glob,icase)**/${name}`, `:(glob,icase)**/${name}/**`]);
    for (const path of patterns.length > 0 ? await this.git.list(['ls-files', '-z', '--', ...patterns]) : [])
      rmSync(diskPath(this.dir, path), { recursive: true, force: true });
  }

  /** Writes files and stages them, replacing any link that stands in their place. */
  async stageFiles(files: ReadonlyMap<string, string>): Promise<void> {
    if (files.size === 0) return;
    for (const [path, text] of files) {
      const file = join(this.dir, path);
      mkdirSync(dirname(file), { recursive: true });
      rmSync(file, { force: true });
      writeFileSync(file, text);
    }
    await this.git.run(['update-index', '--add', '--', ...files.keys()]);
  }
}
