import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readIfPresent, replaceFile } from '../../files.ts';
import { type ConfigEntry, formatConfig, readConfig, withoutLogin } from '../config.ts';
import { filterCommands } from '../filters/drivers.ts';
import { privateFilterSettings } from '../filters/keyless-filter.ts';
import { decryptedFolder } from '../filters/worktree-filters.ts';
import type { Git } from '../git.ts';

/** Settings that describe the layout of the user's repository, or that hold a login or a key. */
const LEFT_OUT =
  /^(?:include(?:if)?\.|credential\.|.*\.pass(?:word|phrase)$|http\.(?:.*\.)?(?:extraheader|cookiefile)$|remote\..*\.pushurl$|extensions\.(?!objectformat|partialclone)|core\.(?:worktree|sparsecheckout))/;
const OVERRIDES = {
  'core.repositoryformatversion': '1',
  'core.bare': 'false',
  'core.fsmonitor': 'false',
  'core.sparsecheckout': 'false',
  'core.safecrlf': 'false',
  // ralph reads this repository's index from another git directory, where the index's shared part would be missing.
  'core.splitindex': 'false',
  'commit.gpgsign': 'false',
  'tag.gpgsign': 'false',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'lfs.storage': 'lfs',
};
/** Git quotes this in its error when an agent tries to push. */
const NO_PUSH = '/only ralph pushes, after it has verified the work';
/** transcrypt's pre-commit hook runs the copy of its script that is in the git directory. The script holds no key. */
const SHARED_FILES = ['shallow', 'info/exclude', 'info/attributes', 'crypt/transcrypt'];

function privateConfig(config: readonly ConfigEntry[], settings: readonly [string, string][]): string {
  const needKey = filterCommands(config).flatMap(({ key, encrypts }) => (encrypts ? key : []));
  const local = config.filter(({ local, key }) => local && !LEFT_OUT.test(key) && !needKey.includes(key));
  // The identity may come from a file that is included only for the checkout's own path.
  const identity = config.filter(({ key }) => key === 'user.name' || key === 'user.email');
  const remotes = local.filter(({ key }) => /^remote\..*\.url$/.test(key));
  const replaced = new Map([
    ...identity.map(({ key, value }) => [key, value] as const),
    ...remotes.map(({ key }) => [key.replace(/url$/, 'pushurl'), NO_PUSH] as const),
    ...Object.entries(OVERRIDES),
    ...settings.map(([key, value]) => [key, withoutLogin(value)] as const),
  ]);
  return formatConfig([
    ...local.flatMap(({ key, value }) =>
      replaced.has(key) ? [] : { key: withoutLogin(key), value: withoutLogin(value) },
    ),
    ...[...replaced].map(([key, value]) => ({ key, value })),
  ]);
}

/** The user's branches and tags, in the format of git's `packed-refs` file. */
function listRefs(repository: Git): Promise<Buffer> {
  const folders = ['refs/heads', 'refs/remotes', 'refs/tags'];
  return repository.bytes(['for-each-ref', '--format=%(objectname) %(refname)', ...folders]);
}

/** The git directory of the private repository that belongs to a worktree. */
export const privateGitDir = (worktree: string): string => join(dirname(worktree), '.repository');

/**
 * The repository that agents, set-up, checks and commit hooks see in a worktree. It has copies of the user's
 * branches, tags and settings, and reads the user's objects and LFS files through git's alternates. Everything
 * that is written to it stays in it, so that no git command in the worktree can harm the user's repository.
 */
export class PrivateRepository {
  readonly gitDir: string;
  /** The user's settings, if they were read for the worktree's new owner. They serve the next `create` only. */
  usersConfig: readonly ConfigEntry[] | undefined;

  constructor(
    private readonly repository: Git,
    private readonly worktree: string,
  ) {
    this.gitDir = privateGitDir(worktree);
  }

  private path(name: string): string {
    return join(this.gitDir, name);
  }

  discard(): void {
    rmSync(this.gitDir, { recursive: true, force: true });
  }

  /** Creates the repository if it is missing, and gives it the HEAD and the index of the linked worktree. */
  async mirror(linkedGitDir: string, head: string): Promise<void> {
    if (!['config', 'refs', 'objects/info/alternates'].every((name) => existsSync(this.path(name))))
      await this.create(linkedGitDir);
    for (const name of ['HEAD', 'index', 'index.lock'])
      rmSync(this.path(name), { recursive: true, force: true });
    writeFileSync(this.path('HEAD'), `${head}\n`);
    // Git compares the index's own time with the times in it, to notice a file that changed in the same instant.
    cpSync(join(linkedGitDir, 'index'), this.path('index'), { preserveTimestamps: true });
  }

  /** Puts HEAD, which is at `commit`, on a branch of this name. */
  attachHead(branch: string, commit: string): void {
    replaceFile(this.path(`refs/heads/${branch}`), `${commit}\n`);
    writeFileSync(this.path('HEAD'), `ref: refs/heads/${branch}\n`);
  }

  /** Makes a branch the copy of the user's again. */
  resetBranch(branch: string): void {
    rmSync(this.path(`refs/heads/${branch}`), { force: true });
  }

  private async create(linkedGitDir: string): Promise<void> {
    const shared = join(linkedGitDir, '../..');
    const [config, refs] = await Promise.all([
      this.usersConfig ?? readConfig(this.repository),
      listRefs(this.repository),
    ]);
    this.usersConfig = undefined;
    this.discard();
    for (const folder of ['objects/info', 'refs', 'info', 'hooks'])
      mkdirSync(this.path(folder), { recursive: true });
    writeFileSync(this.path('objects/info/alternates'), `${join(shared, 'objects')}\n`);
    writeFileSync(this.path('packed-refs'), refs);
    for (const name of SHARED_FILES) {
      const contents = readIfPresent(join(shared, name));
      if (contents) replaceFile(this.path(name), contents, statSync(join(shared, name)).mode);
    }
    // The worktree's own clones of submodules outlive this repository, so that they are fetched only once.
    mkdirSync(join(linkedGitDir, 'modules'), { recursive: true });
    symlinkSync(join(linkedGitDir, 'modules'), this.path('modules'));
    const settings = privateFilterSettings(config, this.repository.cwd, decryptedFolder(this.worktree));
    // LFS installs its hooks wherever this points, which could be in the worktree or in the user's own folder.
    settings.push(['core.hookspath', this.path('hooks')]);
    writeFileSync(this.path('config'), privateConfig(config, settings));
  }

  /** Copies the user's branches and tags again. A branch that was moved here stays where it is. */
  async updateRefs(): Promise<void> {
    const refs = await listRefs(this.repository);
    if (existsSync(this.path('packed-refs'))) replaceFile(this.path('packed-refs'), refs);
  }

  /** The commits of the stashes that were made here, and of the branches that were made or moved and then left. */
  commitsSetAside(): string[] {
    const read = (name: string): string => readIfPresent(this.path(name))?.toString() ?? '';
    const branches = existsSync(this.path('refs/heads'))
      ? readdirSync(this.path('refs/heads'), { recursive: true, encoding: 'utf8' }).map(
          (name) => `refs/heads/${name}`,
        )
      : [];
    const left = branches.filter(
      (ref) =>
        read('HEAD').trim() !== `ref: ${ref}` && !branches.some((other) => other.startsWith(`${ref}/`)),
    );
    const stashes = read('logs/refs/stash').match(/(?<=^\w+ )\w+/gm) ?? [];
    return [...stashes, ...left.map((ref) => read(ref).trim())].filter((id) => /^[0-9a-f]{40,}$/.test(id));
  }

  /** The folders that `git worktree add` has made from this repository. */
  addedWorktrees(): string[] {
    const names = existsSync(this.path('worktrees')) ? readdirSync(this.path('worktrees')) : [];
    return names.flatMap((name) => {
      const link = readIfPresent(this.path(`worktrees/${name}/gitdir`))
        ?.toString()
        .trim();
      return link ? dirname(resolve(this.path(`worktrees/${name}`), link)) : [];
    });
  }

  /** Copies a commit to the user's repository. Returns false if it was there already, or cannot be read. */
  async export(commit: string, base: string): Promise<boolean> {
    const { repository } = this;
    if ((await repository.attempt(['cat-file', '-e', commit])).ok) return false;
    const { ok, stdout } = await repository.attempt(['pack-objects', '--revs', '--stdout', '--quiet'], {
      input: `${commit}\n^${base}\n`,
      env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(this.path('objects')) },
    });
    return ok && (await repository.attempt(['unpack-objects', '-q'], { input: stdout })).ok;
  }
}
