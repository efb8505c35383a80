import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../../domain/errors.ts';
import { requireRunName } from '../../domain/run/name.ts';
import type { Snapshot } from '../../domain/run/snapshot.ts';
import { type RunSpec, runSpecSchema } from '../../domain/run/spec.ts';
import { JsonFile } from '../files.ts';
import { foldersUp } from '../paths.ts';
import type { Home } from './home.ts';
import { firstFolderName, locateCheckout } from './location.ts';
import { SnapshotFile } from './snapshot-file.ts';
import { worktreeNameFor } from './worktrees-folder.ts';

export const SETTINGS_FILE = '.ralph.toml';

export function repositoryRoot(folder: string): string | undefined {
  // Codex's sandbox can leave an empty `.git` folder in a writable folder such as /tmp, and git ignores that too.
  const isGitEntry = (path: string): boolean =>
    existsSync(join(path, 'HEAD')) || !!statSync(path, { throwIfNoEntry: false })?.isFile();
  return foldersUp(folder).find((candidate) => isGitEntry(join(candidate, '.git')));
}

export function realFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  throw new UserError(`${resolve(path)} is not a folder.`, 'Check the path given to --workspace.');
}

const inodeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;

/** The scope of side jobs. The value is part of a folder's name in RALPH_HOME. */
const SIDE_JOB = 'aside';
const NAMED_RUN = 'run-';
const FORGE = 'forge';

/**
 * One of the user's git working trees, and the files that ralph keeps about it in RALPH_HOME. Several runs
 * can be open in a working tree at once. Each has a scope, with its own spec, snapshot, slots and task queue.
 */
export class Checkout {
  /** A readable id, which stays the same when the working tree is moved. */
  readonly id: string;
  readonly spec: JsonFile<RunSpec>;
  readonly snapshot: JsonFile<Snapshot>;
  private readonly inode: number | undefined;

  constructor(
    readonly home: Home,
    readonly root: string,
    /** Null for the main run, `SIDE_JOB`, `forge`, `run-NAME` for a named run, or `session-ID` for a session of the built-in agent. */
    readonly scope: string | null = null,
    private readonly mainId = locateCheckout(home, root),
  ) {
    this.id = scope ? `${mainId}-${scope}` : mainId;
    this.inode = inodeOf(root);
    this.spec = new JsonFile(this.privatePath('spec.json'), runSpecSchema);
    this.snapshot = new SnapshotFile(this.privatePath('snapshot.json'));
  }

  static around(home: Home, folder: string): Checkout {
    const root = repositoryRoot(folder);
    if (root) return new Checkout(home, root);
    throw new UserError(`${folder} is not in a git repository.`, 'Run `git init` there, or `ralph init`.');
  }

  /** A side job is `ralph review`, `spec`, `scm` or `task seed`. It does not change the main run's state. */
  get isSideJob(): boolean {
    return this.scope === SIDE_JOB;
  }

  get isSession(): boolean {
    return !!this.scope?.startsWith('session-');
  }

  /** The name of a named run. Null in every other scope. */
  get name(): string | null {
    return this.scope?.startsWith(NAMED_RUN) ? this.scope.slice(NAMED_RUN.length) : null;
  }

  /** The same working tree, in the scope of the run with this name. */
  named(name: string): Checkout {
    return new Checkout(this.home, this.root, NAMED_RUN + requireRunName(name), this.mainId);
  }

  /** The working tree's named runs, open or closed, that have not been removed. */
  get namedRuns(): Checkout[] {
    const [folder, prefix] = [this.home.path('checkouts'), `${this.mainId}-${NAMED_RUN}`];
    return (existsSync(folder) ? readdirSync(folder).sort() : [])
      .filter((id) => id.startsWith(prefix) && existsSync(join(folder, id, 'spec.json')))
      .map((id) => new Checkout(this.home, this.root, NAMED_RUN + id.slice(prefix.length), this.mainId));
  }

  /** The same working tree, in the scope of its main run. */
  get main(): Checkout {
    return this.scope ? new Checkout(this.home, this.root, null, this.mainId) : this;
  }

  /** The same working tree, in the scope of its side jobs. */
  get sideJob(): Checkout {
    return new Checkout(this.home, this.root, SIDE_JOB, this.mainId);
  }

  /** The same working tree, in the scope of its backlog and its followed pull requests. */
  get forge(): Checkout {
    return new Checkout(this.home, this.root, FORGE, this.mainId);
  }

  get isForge(): boolean {
    return this.scope === FORGE;
  }

  /** Whether the working tree has been moved or deleted, even if another folder has taken its place since. */
  get hasMoved(): boolean {
    const inode = inodeOf(this.root);
    return inode === undefined || inode !== (this.inode ?? inode);
  }

  /** The folder name of the slots' worktrees. It never changes, because an agent may be running there. */
  get worktreeName(): string {
    return worktreeNameFor(firstFolderName(this));
  }

  /** The id of the scope's workflow, and the name of its task queue. */
  get workflowId(): string {
    return `ralph-${this.id}`;
  }

  /** The folders that a run writes to. */
  get disks(): string[] {
    return [this.root, ...this.home.disks];
  }

  privatePath(...parts: string[]): string {
    return this.home.path('checkouts', this.id, ...parts);
  }

  /** A path for a worktree, or for a folder of worktrees. It has no dot-folder. */
  worktreesPath(...parts: string[]): string {
    return this.home.worktrees.path(this.id, ...parts);
  }
}
