import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Git } from '../../../workspace/git/git.ts';
import { Worktree } from '../../../workspace/git/worktree/worktree.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { signalPid } from '../../../workspace/process/identity.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

/** The folder's name has the id of the process that uses it. */
const FOLDER_NAME = /^temporary-(\d+)-[\da-f]+$/;

const worktreeIn = (checkout: Checkout, folder: string): Worktree =>
  new Worktree(new Git(checkout.root), folder, join(folder, checkout.worktreeName));

/** Calls `work` with a worktree that has yet to be created, and the folder around it. Then deletes both. */
export async function withTemporaryWorktree<Result>(
  checkout: Checkout,
  work: (worktree: Worktree, folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = checkout.worktreesPath(`temporary-${process.pid}-${randomBytes(3).toString('hex')}`);
  checkout.home.create();
  checkout.home.worktrees.create(folder);
  try {
    return await work(worktreeIn(checkout, folder), folder);
  } finally {
    await removeTemporaryWorktree(checkout, folder);
  }
}

export async function removeTemporaryWorktree(checkout: Checkout, folder: string): Promise<void> {
  await worktreeIn(checkout, folder).remove();
  rmSync(folder, { recursive: true, force: true });
  checkout.home.worktrees.removeEmpty(dirname(folder));
}

/** The folders of the temporary worktrees whose command was killed. */
export function abandonedWorktrees(checkout: Checkout): string[] {
  return namesIn(checkout.worktreesPath()).flatMap((name) => {
    const [, pid] = FOLDER_NAME.exec(name) ?? [];
    return pid && !signalPid(Number(pid), 0) ? checkout.worktreesPath(name) : [];
  });
}
