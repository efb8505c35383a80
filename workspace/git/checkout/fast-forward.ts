import { readFileSync, rmSync, type Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { fullDisk } from '../../store/disk.ts';
import { changesBetween } from '../changes.ts';
import type { Git } from '../git.ts';
import { watchForCancellation } from '../launcher/cancellation.ts';
import { diskPath } from '../paths.ts';
import { resolveCommit } from '../refs.ts';

/** A file's times come from a clock that can lag by one tick. */
const CLOCK_TICK_MS = 20;
const DISK_POLL_MS = 500;

/** Fast-forwards a working tree and returns null, or changes nothing and returns git's reason. */
export async function fastForward(git: Git, commit: string, timeoutMs?: number): Promise<string | null> {
  // By default git would overwrite an ignored file, and with merge.autoStash it would stash the user's edits.
  const safely = ['--ff-only', '--no-autostash', '--no-overwrite-ignore', '--no-verify-signatures'];
  const stagedBefore = await git.ask(['write-tree']);
  const startedAt = Date.now() - CLOCK_TICK_MS;
  const [merge] = await Promise.allSettled([
    git.attempt(['merge', '--quiet', '--no-squash', ...safely, commit], {
      env: { LC_MESSAGES: 'C', LANGUAGE: 'C' },
      timeoutMs,
    }),
  ]);
  if (merge.status === 'fulfilled' && merge.value.ok) return null;
  const hadNoRoom = await waitForRoom(git.cwd);
  // If only the post-merge hook was interrupted, the merge itself has been made.
  if ((await resolveCommit(git, 'HEAD')) === commit) return null;
  const reason = merge.status === 'fulfilled' ? merge.value.stderr : '';
  // Git updates the files before the branch. If a reference-transaction hook then fails, the files must go back.
  if (stagedBefore && (await git.ask(['write-tree'])) !== stagedBefore)
    await git.attempt(['read-tree', '-m', '-u', commit, stagedBefore]);
  else if (stagedBefore && !reason.includes('would be overwritten'))
    await undoWrittenFiles(git, { from: stagedBefore, to: commit, startedAt, reason });
  if (merge.status === 'rejected') throw merge.reason;
  return hadNoRoom && !fullDisk([git.cwd]) ? fastForward(git, commit, timeoutMs) : reason;
}

/** Returns whether the disk was full. A cancellation ends the wait. */
async function waitForRoom(folder: string): Promise<boolean> {
  if (!fullDisk([folder])) return false;
  let cancelled = false;
  const stopWatching = watchForCancellation(() => {
    cancelled = true;
  });
  while (!cancelled && fullDisk([folder])) await sleep(DISK_POLL_MS);
  stopWatching();
  return true;
}

/**
 * If the disk fills up or a filter fails, git stops part of the way through the files, and leaves them as
 * uncommitted changes. This puts those files back as the index has them. A file counts only if it changed during
 * the merge and holds the start of its new contents, so that nothing of the user's is lost.
 */
async function undoWrittenFiles(
  git: Git,
  { from, to, startedAt, reason }: { from: string; to: string; startedAt: number; reason: string },
): Promise<void> {
  const changes = (await changesBetween(git, from, to)).filter(({ repository }) => !repository);
  const statOf = (path: string): Promise<Stats | undefined> =>
    lstat(diskPath(git.cwd, path)).catch(() => undefined);
  const written = new Set<string>();
  for (const { path, kind } of changes) {
    const stat = await statOf(path);
    if (!stat || stat.isDirectory() || stat.ctimeMs < startedAt || kind === 'deleted') continue;
    const content = stat.isFile() ? readFileSync(diskPath(git.cwd, path)) : Buffer.alloc(0);
    const wanted =
      content.length > 0 && (await git.attempt(['cat-file', '--filters', `${to}:${path}`])).stdout;
    if (!wanted || wanted.subarray(0, content.length).equals(content)) written.add(path);
  }
  // Git deletes a file before it writes the new version. If git wrote nothing, the user has deleted the file.
  const hasBegun = written.size > 0 || changes.some(({ path }) => reason.includes(path));
  const restored: string[] = [];
  for (const { path, kind } of changes)
    if (kind === 'added' && written.has(path)) rmSync(diskPath(git.cwd, path));
    else if (kind !== 'added' && (written.has(path) || (hasBegun && !(await statOf(path)))))
      restored.push(path);
  if (restored.length > 0)
    await git.attempt(['checkout-index', '--force', '-z', '--stdin'], { input: restored.join('\0') });
}
