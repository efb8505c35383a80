import { randomUUID } from 'node:crypto';
import { existsSync, realpathSync, renameSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { copyTree } from '../../workspace/copy-tree.ts';
import { JsonFile, makeFolder } from '../../workspace/files.ts';
import { isBehindLink } from '../../workspace/git/special-files/links.ts';
import { namesIn } from '../../workspace/paths.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';

/** How many installs are kept, among those that are shared and among those that wait for their code to land. */
const KEPT = 3;

const pathsFile = (install: string): JsonFile<string[]> =>
  new JsonFile(join(install, 'paths.json'), z.array(z.string()));

/**
 * Copies of what set-up has installed, so that the run's other worktrees need not install the same again. An
 * install can run the project's code, so its copy is shared only once that code is on the run's branch.
 */
export class SharedInstalls {
  private readonly allRuns: string;
  private readonly shared: string;
  private readonly waiting: string;

  constructor(
    checkout: Checkout,
    private readonly runId: string,
  ) {
    this.allRuns = checkout.privatePath('installs');
    this.shared = join(this.allRuns, runId, 'shared');
    this.waiting = join(this.allRuns, runId, 'waiting');
  }

  /**
   * Copies the `paths` that a set-up has just made from the code `codeId`. Nothing is kept if they name their
   * worktree, because a copy would then lead back there, or if the copy fails.
   */
  async save(id: string, codeId: string, worktree: string, paths: readonly string[]): Promise<void> {
    const draft = this.scratchPath();
    try {
      for (const path of paths)
        await copyTree(join(worktree, path), join(draft, 'files', path), [worktree, realpathSync(worktree)]);
      pathsFile(draft).write([...paths]);
      makeFolder(join(this.waiting, codeId));
      renameSync(draft, join(this.waiting, codeId, id));
    } catch {
      await rm(draft, { recursive: true, force: true });
    }
    await this.prune(this.waiting, KEPT);
    for (const name of namesIn(this.allRuns))
      if (name !== this.runId) await rm(join(this.allRuns, name), { recursive: true, force: true });
  }

  /** Shares the installs that were made from this code, which must be on the run's branch. */
  async share(codeId: string): Promise<void> {
    const ids = namesIn(join(this.waiting, codeId)).filter((id) => !existsSync(join(this.shared, id)));
    if (ids.length === 0) return;
    makeFolder(this.shared);
    for (const id of ids) renameSync(join(this.waiting, codeId, id), join(this.shared, id));
    await this.prune(this.shared, Math.max(KEPT, ids.length));
  }

  /** Copies a shared install into a worktree. Returns false if there is none, or if it cannot be copied whole. */
  async restore(id: string, worktree: string): Promise<boolean> {
    const install = join(this.shared, id);
    const paths = pathsFile(install).read();
    if (!paths || paths.some((path) => isBehindLink(worktree, path))) return false;
    const removeCopies = async (): Promise<void> => {
      for (const path of paths) await rm(join(worktree, path), { recursive: true, force: true });
    };
    await removeCopies();
    try {
      for (const path of paths) await copyTree(join(install, 'files', path), join(worktree, path));
      return true;
    } catch {
      await removeCopies();
      return false;
    }
  }

  /** Makes the next set-up in each worktree install from nothing. */
  async clear(): Promise<void> {
    await this.prune(this.shared, 0);
    await this.prune(this.waiting, 0);
  }

  /** Deletes the installs of every run. No run may be open. */
  async removeAll(): Promise<void> {
    await rm(this.allRuns, { recursive: true, force: true });
  }

  private scratchPath(): string {
    return join(this.allRuns, this.runId, randomUUID());
  }

  /** Each folder is first moved away, so that a copy that is reading it fails, and does not end with files missing. */
  private async prune(folder: string, kept: number): Promise<void> {
    const moved = namesIn(folder)
      .map((name) => join(folder, name))
      .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)
      .slice(kept)
      .map((path) => {
        const scratch = this.scratchPath();
        renameSync(path, scratch);
        return scratch;
      });
    for (const path of moved) await rm(path, { recursive: true, force: true });
  }
}
