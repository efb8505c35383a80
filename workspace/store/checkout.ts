import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { UserError } from '../../domain/errors.ts';
import { type Snapshot, snapshotSchema } from '../../domain/run/snapshot.ts';
import { type RunSpec, runSpecSchema } from '../../domain/run/spec.ts';
import { slug } from '../../domain/text.ts';
import { JsonFile } from '../files.ts';
import { digest } from './digest.ts';
import type { Home } from './home.ts';

export const SETTINGS_FILE = '.ralph.toml';

/** A folder and those above it, nearest first, as far as `top`. */
export function foldersUp(from: string, top = '/'): string[] {
  return from === top || from === dirname(from) ? [from] : [from, ...foldersUp(dirname(from), top)];
}

export function repositoryRoot(folder: string): string | undefined {
  return foldersUp(folder).find((candidate) => existsSync(join(candidate, '.git')));
}

export function realFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  throw new UserError(`${resolve(path)} is not a folder.`, 'Check the path given to --workspace.');
}

/** The scope of side jobs. The value is part of a folder's name in RALPH_HOME. */
export const SIDE_JOB = 'aside';

/**
 * One of the user's git working trees, and the files that ralph keeps about it in RALPH_HOME. Several runs
 * can be open in a working tree at once. Each has a scope, with its own spec, snapshot, slots and task queue.
 */
export class Checkout {
  /** Readable, and the same for the same path. */
  readonly id: string;
  readonly spec: JsonFile<RunSpec>;
  readonly snapshot: JsonFile<Snapshot>;

  constructor(
    readonly home: Home,
    readonly root: string,
    /** Null for the main run, `SIDE_JOB`, or `session-ID` for a session of the built-in agent. */
    readonly scope: string | null = null,
  ) {
    this.id = `${slug(basename(root), 24)}-${digest(root, 8)}${scope ? `-${scope}` : ''}`;
    this.spec = new JsonFile(this.privatePath('spec.json'), runSpecSchema);
    this.snapshot = new JsonFile(this.privatePath('snapshot.json'), snapshotSchema);
  }

  static around(home: Home, folder: string, sideJob = false): Checkout {
    const root = repositoryRoot(folder);
    if (root) return new Checkout(home, root, sideJob ? SIDE_JOB : null);
    throw new UserError(`${folder} is not in a git repository.`, 'Run `git init` there, or `ralph init`.');
  }

  /** A side job is `ralph review`, `spec`, `scm` or `task seed`. It does not change the main run's state. */
  get isSideJob(): boolean {
    return this.scope === SIDE_JOB;
  }

  /** The same working tree, in the scope of its main run. */
  get main(): Checkout {
    return this.scope ? new Checkout(this.home, this.root) : this;
  }

  /** The same working tree, in the scope of its side jobs. */
  get sideJob(): Checkout {
    return new Checkout(this.home, this.root, SIDE_JOB);
  }

  /** Also the name of the task queue. */
  get workflowId(): string {
    return `ralph-${this.id}`;
  }

  /** The folders that a run writes to. */
  get disks(): string[] {
    return [this.root, this.home.dir];
  }

  privatePath(...parts: string[]): string {
    return this.home.path('checkouts', this.id, ...parts);
  }
}
