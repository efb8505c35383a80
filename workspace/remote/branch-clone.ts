import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type * as z from 'zod';
import { slug } from '../../domain/text.ts';
import { IDENTITY } from '../git/checkout/snapshots.ts';
import { readConfig } from '../git/config.ts';
import { Git } from '../git/git.ts';
import { updateOwnRef } from '../git/locks.ts';
import { objectFormatOption, resolveCommit } from '../git/refs.ts';
import { LfsStore } from '../git/special-files/lfs.ts';
import { namesIn } from '../paths.ts';
import { createMutex } from '../process/mutex.ts';
import { Checkout } from '../store/checkout.ts';
import { addRunFileGitRules } from '../store/run-files/git-rules.ts';
import type { Repository } from './repository.ts';

export interface RefUpdate {
  ref: string;
  /** The new commit, or null to delete the ref. */
  to: string | null;
  /**
   * The commit that the remote ref must point at, or null if the ref must not exist. If omitted, the ref is
   * overwritten.
   */
  from?: string | null;
}

type ClonePurpose = 'work' | 'view';

const SEALED_FILE = 'sealed';
const CLONE_ID_FILE = '.git/ralph-copy';
const IDLE_MS = 3 * 86_400_000;

/** A partial clone fetches its missing objects when it needs them, but a clone of it cannot. */
async function hasAllObjects(repository: string): Promise<boolean> {
  const config = await readConfig(new Git(repository));
  return !config.some(({ key }) => /^remote\..*\.promisor$|^extensions\.partialclone$/.test(key));
}

/**
 * A host's own clone for the runs of one branch. The remote's refs are authoritative; this clone only tracks
 * them.
 */
export class BranchClone {
  readonly checkout: Checkout;
  readonly git: Git;
  /** Serialises fetches and pushes, so that an older response cannot overwrite a newer ref. */
  private readonly exclusively = createMutex();
  private lfs: LfsStore | undefined;

  constructor(
    readonly repository: Repository,
    readonly branchId: string,
    use: ClonePurpose,
  ) {
    this.checkout = new Checkout(
      repository.home,
      repository.path(use, branchId, slug(basename(repository.name))),
    );
    this.git = new Git(this.checkout.root);
  }

  /**
   * Creates the clone if it does not exist. `seed` is a local repository to clone from, which saves fetching
   * its objects.
   */
  async create(seed: string | undefined): Promise<void> {
    const { root } = this.checkout;
    const { url, home } = this.repository;
    if (existsSync(root)) return this.touch();
    const staging = `${root}.new`;
    home.create();
    rmSync(staging, { recursive: true, force: true });
    mkdirSync(dirname(root), { recursive: true });
    const outside = new Git(dirname(root));
    if (seed && (await hasAllObjects(seed)))
      await outside.run(['clone', '--no-checkout', '--origin=origin', '--', seed, staging]);
    else {
      const [commit = ''] = (await this.repository.list(outside, 'HEAD', `${this.ref()}/*`)).values();
      await outside.run(['init', objectFormatOption(commit), staging]);
    }
    const git = new Git(staging);
    await git.run(['config', 'remote.origin.url', url]);
    await git.run(['symbolic-ref', 'HEAD', 'refs/heads/ralph-none']);
    await addRunFileGitRules(git);
    writeFileSync(join(staging, CLONE_ID_FILE), randomUUID().slice(0, 8));
    renameSync(staging, root);
  }

  /**
   * A random id that distinguishes this clone from all others, including an earlier clone at the same path.
   */
  get name(): string {
    return readFileSync(join(this.checkout.root, CLONE_ID_FILE), 'utf8');
  }

  /** Marks the clone as recently used, so that `removeIdle` keeps it. */
  touch(): void {
    utimesSync(dirname(this.checkout.root), new Date(), new Date());
  }

  /**
   * Deletes clones that have been unused for three days, with their worktrees. The remote has all of their
   * content.
   */
  static removeIdle(repository: Repository, use: ClonePurpose): string[] {
    const idle = namesIn(repository.path(use)).filter(
      (branchId) => Date.now() - statSync(repository.path(use, branchId)).mtimeMs > IDLE_MS,
    );
    for (const branchId of idle) {
      const { checkout } = new BranchClone(repository, branchId, use);
      for (const folder of [checkout.worktreesPath(), checkout.privatePath(), repository.path(use, branchId)])
        rmSync(folder, { recursive: true, force: true });
      repository.home.worktrees.removeEmpty(checkout.worktreesPath());
    }
    return idle;
  }

  ref(...parts: string[]): string {
    return [this.repository.refs, this.branchId, ...parts].join('/');
  }

  /** Fetches these ref folders (see `ref`), and these branches as `origin/…`. */
  fetch(folders: readonly string[], branches: readonly string[] = []): Promise<void> {
    return this.exclusively(() => this.fetchNow(folders, branches));
  }

  private async fetchNow(folders: readonly string[], branches: readonly string[]): Promise<void> {
    await this.repository.run(this.git, [
      'fetch',
      '--quiet',
      '--prune',
      '--no-tags',
      '--no-write-fetch-head',
      '--no-recurse-submodules',
      'origin',
      ...folders.map((folder) => `+${this.ref(folder)}/*:${this.ref(folder)}/*`),
      // With a trailing `*`, the fetch does not fail if the remote has no such branch.
      ...branches.map((name) => `+refs/heads/${name}*:refs/remotes/origin/${name}*`),
    ]);
  }

  /**
   * Fetches a branch and ref folders, then resets the local branch to the remote's. Returns its tip, or null
   * if the remote has no such branch.
   */
  follow(branch: string, folders: readonly string[] = []): Promise<string | null> {
    return this.exclusively(async () => {
      await this.fetchNow(folders, [branch]);
      const tip = await resolveCommit(this.git, `refs/remotes/origin/${branch}`);
      await this.updateLocalRef({ ref: `refs/heads/${branch}`, to: tip });
      return tip;
    });
  }

  private async updateLocalRef({ ref, to }: RefUpdate): Promise<void> {
    await (to ? updateOwnRef(this.git, ref, to) : this.git.run(['update-ref', '-d', ref]));
  }

  /**
   * Pushes all the updates atomically. Returns false if a remote ref was not at its expected `from` commit.
   */
  push(updates: readonly RefUpdate[]): Promise<boolean> {
    return this.exclusively(async () => {
      if (updates.length === 0) return true;
      const { repository } = this;
      // The content is uploaded first, so that nobody can fetch a pointer whose content is missing.
      this.lfs ??= await LfsStore.of(this.git);
      const commits = updates.flatMap(({ to }) => to ?? []);
      const known = ['--remotes=origin', `--glob=${repository.refs}`];
      if (commits.length > 0) await repository.uploadLfs(this.lfs, 'origin', [...commits, '--not', ...known]);
      const result = await repository.attempt(this.git, [
        // --no-verify skips any pre-push hook that set-up installed, which would run the project's tests on
        // every push.
        'push',
        '--atomic',
        '--porcelain',
        '--no-verify',
        '--no-follow-tags',
        '--recurse-submodules=no',
        ...updates.flatMap(({ ref, from }) =>
          from === undefined ? [] : `--force-with-lease=${ref}:${from ?? ''}`,
        ),
        'origin',
        ...updates.map(({ ref, to, from }) => `${from === undefined && to ? '+' : ''}${to ?? ''}:${ref}`),
      ]);
      if (result.ok) for (const update of updates) await this.updateLocalRef(update);
      else if (!result.stdout.includes('(stale info)')) throw repository.failure(result);
      return result.ok;
    });
  }

  /** Maps each local ref under a ref folder to its commit. */
  async known(...parts: string[]): Promise<Map<string, string>> {
    const rows = await this.git.run([
      'for-each-ref',
      '--format=%(refname) %(objectname)',
      this.ref(...parts),
    ]);
    return new Map([...rows.matchAll(/^(\S+) (\w+)$/gm)].map(([, ref = '', commit = '']) => [ref, commit]));
  }

  /**
   * Creates a commit that holds the value encrypted, so that reading the remote without the team key reveals
   * nothing.
   */
  async seal(value: object, purpose: string, parent: string | null, message = 'Sealed'): Promise<string> {
    const { git } = this;
    const input = await this.repository.key.seal(value, purpose);
    const blob = await git.run(['hash-object', '-w', '--stdin'], { input });
    const tree = await git.run(['mktree'], { input: `100644 blob ${blob}\t${SEALED_FILE}\n` });
    const parents = parent ? ['-p', parent] : [];
    return git.run(['commit-tree', '--no-gpg-sign', ...parents, '-m', message, tree], { env: IDENTITY });
  }

  /**
   * Decrypts the value in a commit made by `seal`. Returns undefined if the commit was not made with the team
   * key.
   */
  async unseal<Value>(commit: string, purpose: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const { ok, stdout } = await this.git.attempt(['cat-file', 'blob', `${commit}:${SEALED_FILE}`]);
    return ok ? this.repository.key.unseal(stdout, purpose, schema) : undefined;
  }
}
