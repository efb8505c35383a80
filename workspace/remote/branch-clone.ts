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
import { Git } from '../git/git.ts';
import { updateOwnRef } from '../git/locks.ts';
import { resolveCommit } from '../git/refs.ts';
import { IDENTITY } from '../git/snapshots.ts';
import { namesIn } from '../plan/locate.ts';
import { createMutex } from '../process/mutex.ts';
import { Checkout } from '../store/checkout.ts';
import { tellGitOfOurFiles } from '../store/run-files/git-rules.ts';
import type { Repository } from './repository.ts';

export interface RefUpdate {
  ref: string;
  /** Null deletes it. */
  to: string | null;
  /** What the remote must have there, null for nothing. Left out, it is overwritten. */
  from?: string | null;
}

type Use = 'work' | 'view';

const SEALED = 'sealed';
const NAME = '.git/ralph-copy';
const IDLE_MS = 3 * 86_400_000;

/** A host's own clone for the runs of one branch. Its refs follow the remote's, which are the ones that count. */
export class BranchClone {
  readonly checkout: Checkout;
  readonly git: Git;
  /** For fetches and pushes, or an answer that is older could be the last to be written. */
  private readonly exclusively = createMutex();

  constructor(
    readonly repository: Repository,
    readonly branchId: string,
    use: Use,
  ) {
    this.checkout = new Checkout(
      repository.home,
      repository.path(use, branchId, slug(basename(repository.name))),
    );
    this.git = new Git(this.checkout.root);
  }

  /** `seed` is a clone on this disk, whose objects then need not be fetched. */
  async create(seed: string | undefined): Promise<void> {
    const { root } = this.checkout;
    const { url, home } = this.repository;
    if (existsSync(root)) return this.touch();
    const draft = `${root}.new`;
    home.create();
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(dirname(root), { recursive: true });
    const make = seed ? ['clone', '--no-checkout', '--origin=origin', '--', seed] : ['init'];
    await new Git(dirname(root)).run([...make, draft]);
    const git = new Git(draft);
    await git.run(['config', 'remote.origin.url', url]);
    await git.run(['symbolic-ref', 'HEAD', 'refs/heads/ralph-none']);
    await tellGitOfOurFiles(git);
    writeFileSync(join(draft, NAME), randomUUID().slice(0, 8));
    renameSync(draft, root);
  }

  /** Tells it from every other copy, also from one that was here before. */
  get name(): string {
    return readFileSync(join(this.checkout.root, NAME), 'utf8');
  }

  /** Marks it as in use. */
  touch(): void {
    utimesSync(dirname(this.checkout.root), new Date(), new Date());
  }

  /** Deletes, with their worktrees, the copies that have long been of no use. The remote has all that was in them. */
  static removeIdle(repository: Repository, use: Use): string[] {
    const idle = namesIn(repository.path(use)).filter(
      (branchId) => Date.now() - statSync(repository.path(use, branchId)).mtimeMs > IDLE_MS,
    );
    for (const branchId of idle)
      for (const folder of [
        new BranchClone(repository, branchId, use).checkout.privatePath(),
        repository.path(use, branchId),
      ])
        rmSync(folder, { recursive: true, force: true });
    return idle;
  }

  ref(...parts: string[]): string {
    return [this.repository.refs, this.branchId, ...parts].join('/');
  }

  /** Brings these folders of `ref` up to date, and the tips of these branches as `origin/…`. */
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
      // As a pattern, it is no error if the remote has no such branch.
      ...branches.map((name) => `+refs/heads/${name}*:refs/remotes/origin/${name}*`),
    ]);
  }

  /** The same, and puts the branch here where the remote has it. Returns its tip, or null if there is none. */
  follow(branch: string, folders: readonly string[] = []): Promise<string | null> {
    return this.exclusively(async () => {
      await this.fetchNow(folders, [branch]);
      const tip = await resolveCommit(this.git, `refs/remotes/origin/${branch}`);
      await this.note({ ref: `refs/heads/${branch}`, to: tip });
      return tip;
    });
  }

  private async note({ ref, to }: RefUpdate): Promise<void> {
    await (to ? updateOwnRef(this.git, ref, to) : this.git.run(['update-ref', '-d', ref]));
  }

  /** Makes all the updates or none. Returns false if one did not find what it expected. */
  push(updates: readonly RefUpdate[]): Promise<boolean> {
    return this.exclusively(async () => {
      if (updates.length === 0) return true;
      const { repository } = this;
      const result = await repository.attempt(this.git, [
        // A hook that set-up has installed would run the project's tests at every push.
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
      if (result.ok) for (const update of updates) await this.note(update);
      else if (!result.stdout.includes('(stale info)')) throw repository.failure(result);
      return result.ok;
    });
  }

  /** The refs that this clone has under a folder of `ref`, each with its commit. */
  async known(...parts: string[]): Promise<Map<string, string>> {
    const rows = await this.git.run([
      'for-each-ref',
      '--format=%(refname) %(objectname)',
      this.ref(...parts),
    ]);
    return new Map([...rows.matchAll(/^(\S+) (\w+)$/gm)].map(([, ref = '', commit = '']) => [ref, commit]));
  }

  /** A commit that shows nothing of the value to whoever can read the remote but lacks the key. */
  async seal(value: object, purpose: string, parent: string | null, message = 'Sealed'): Promise<string> {
    const { git } = this;
    const input = await this.repository.key.seal(value, purpose);
    const blob = await git.run(['hash-object', '-w', '--stdin'], { input });
    const tree = await git.run(['mktree'], { input: `100644 blob ${blob}\t${SEALED}\n` });
    const parents = parent ? ['-p', parent] : [];
    return git.run(['commit-tree', '--no-gpg-sign', ...parents, '-m', message, tree], { env: IDENTITY });
  }

  /** Undefined for what someone without the key has pushed. */
  async unseal<Value>(commit: string, purpose: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const { ok, stdout } = await this.git.attempt(['cat-file', 'blob', `${commit}:${SEALED}`]);
    return ok ? this.repository.key.unseal(stdout, purpose, schema) : undefined;
  }
}
