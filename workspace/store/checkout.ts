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

/** A git working tree of the user's, and what ralph keeps about it in its home. */
export class Checkout {
  /** Readable, and the same for the same path. */
  readonly id: string;
  readonly spec: JsonFile<RunSpec>;
  readonly snapshot: JsonFile<Snapshot>;

  constructor(
    readonly home: Home,
    readonly root: string,
    /** What has a worker of its own beside the checkout's run: `aside`, or a session of the built-in agent. */
    readonly beside: string | null = null,
  ) {
    this.id = `${slug(basename(root), 24)}-${digest(root, 8)}${beside ? `-${beside}` : ''}`;
    this.spec = new JsonFile(this.privatePath('spec.json'), runSpecSchema);
    this.snapshot = new JsonFile(this.privatePath('snapshot.json'), snapshotSchema);
  }

  static around(home: Home, folder: string, aside = false): Checkout {
    const root = repositoryRoot(folder);
    if (root) return new Checkout(home, root, aside ? 'aside' : null);
    throw new UserError(`${folder} is not in a git repository.`, 'Run `git init` there, or `ralph init`.');
  }

  /** A review, a draft or a push by itself, which leaves the state of the checkout's own run alone. */
  get aside(): boolean {
    return this.beside === 'aside';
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
