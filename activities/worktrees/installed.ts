import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceFile } from '../../workspace/files.ts';
import { copyIncludedFiles, includedFiles } from '../../workspace/git/included.ts';
import { launch } from '../../workspace/git/launcher.ts';
import { diskPath } from '../../workspace/git/paths.ts';
import type { SlotContext } from '../context.ts';
import { listIgnored } from './ignored-files.ts';
import type { Slot } from './slot.ts';

/**
 * Cache folders that tools normally write inside installed packages. A change in them does not count as
 * tampering.
 */
const CACHES = ['.cache', '.vite', '.vite-temp', '.vitest', '.tmp', '__pycache__'];
/**
 * Build folders do not count as installed files, even if set-up created them, because every check changes
 * them.
 */
const BUILD_FOLDER = /(?:^|\/)(?:target|__pycache__|\.\w+_cache)\/$/;
const PACKAGES = /(?:^|\/)(?:node_modules|\.?venv|vendor)\/$/;
/** Folders in which a check may keep tools that it downloads or builds. */
const TOOL_FOLDER = /(?:^|\/)\.?(?:bin|tools)\/$/;
const FIND_TIMEOUT_MS = 10 * 60_000;

type Milestone = 'installed' | 'agent-started' | 'landed';

/** The path of an empty file whose modification time records when the milestone was last reached. */
const timestampFileOf = (slot: Slot, milestone: Milestone): string => join(slot.folder, `.${milestone}`);

export function recordMilestone(slot: Slot, milestone: Milestone): void {
  replaceFile(timestampFileOf(slot, milestone), '');
}

async function remove({ worktree }: Slot, paths: readonly string[]): Promise<void> {
  for (const path of paths) await rm(diskPath(worktree.dir, path), { recursive: true, force: true });
}

/**
 * Returns the paths that contain a file that changed after `timestampFile` was written. It compares ctime,
 * which a program cannot set, unlike mtime.
 */
async function changedSince(slot: Slot, timestampFile: string, paths: readonly string[]): Promise<string[]> {
  const { dir } = slot.worktree;
  const present = paths.filter((path) => existsSync(diskPath(dir, path)));
  if (!existsSync(timestampFile)) return present;
  const skip = ['(', ...CACHES.flatMap((name) => ['-o', '-name', name]).slice(1), ')', '-prune'];
  const changed: string[] = [];
  for (const path of present) {
    const argv = ['/usr/bin/env', 'PATH=/usr/bin:/bin', 'find', `./${path.replace(/\/$/, '')}`, ...skip];
    const { exitCode, stdout } = await launch(
      [...argv, '-o', '!', '-type', 'd', '-cnewer', timestampFile, '-print', '-quit'],
      {
        cwd: dir,
        timeoutMs: FIND_TIMEOUT_MS,
      },
    );
    if (exitCode !== 0 || stdout.length > 0) changed.push(path);
  }
  return changed;
}

/**
 * Deletes the modified paths among the ignored files that ralph can recreate. Returns whether it deleted any.
 */
async function deleteModified(slot: Slot, others: readonly string[] = []): Promise<boolean> {
  const { copied, installed } = slot.state;
  const modified = await changedSince(slot, timestampFileOf(slot, 'installed'), [
    ...new Set([...copied, ...installed, ...others]),
  ]);
  if (modified.some((path) => installed.includes(path))) slot.save({ setups: {} });
  await remove(slot, modified);
  return modified.length > 0;
}

async function copyIncluded({ run: { git }, slot }: SlotContext): Promise<void> {
  const paths = await includedFiles(git);
  if (paths.length === 0) return;
  await slot.keepOut(paths);
  const before = await listIgnored(slot);
  await copyIncludedFiles(git, paths, slot.worktree.dir);
  slot.save({ copied: [...new Set([...slot.state.copied, ...(await newlyIgnored(slot, before))])] });
  recordMilestone(slot, 'installed');
}

async function newlyIgnored(slot: Slot, before: readonly string[]): Promise<string[]> {
  const known = new Set(before);
  return (await listIgnored(slot)).filter((path) => !known.has(path) && !BUILD_FOLDER.test(path));
}

export async function noteInstalled(slot: Slot, ignoredBefore: readonly string[]): Promise<void> {
  slot.save({
    installed: [...new Set([...slot.state.installed, ...(await newlyIgnored(slot, ignoredBefore))])],
  });
  recordMilestone(slot, 'installed');
}

/**
 * Prepares the ignored files for a slot's new owner: deletes the modified ones and copies the
 * `.worktreeinclude` files again. Set-up then reinstalls what was deleted.
 */
export async function refreshTools(context: SlotContext): Promise<void> {
  await deleteModified(context.slot);
  await copyIncluded(context);
}

/**
 * Before the checks, resets the installed tools that the agent modified. An agent could replace a test
 * runner, and no diff would show it because the files are ignored. Returns the package folders that were
 * modified since the last landing and that ralph cannot restore.
 */
export async function restoreTouchedTools(
  context: SlotContext,
  ignored: readonly string[],
): Promise<string[]> {
  const { slot, run } = context;
  const { copied, installed } = slot.state;
  const others = ignored.filter((path) => !copied.includes(path) && !installed.includes(path));
  await remove(
    slot,
    await changedSince(
      slot,
      timestampFileOf(slot, 'agent-started'),
      others.filter((path) => TOOL_FOLDER.test(path)),
    ),
  );
  const unknown = others.filter((path) => PACKAGES.test(path));
  // Set-up can always reinstall node_modules from package.json, unless set-up is turned off.
  const restorable = unknown.filter((path) => path.endsWith('node_modules/') && run.spec.setup !== '');
  if (await deleteModified(slot, restorable)) await copyIncluded(context);
  return changedSince(
    slot,
    timestampFileOf(slot, 'landed'),
    unknown.filter((path) => !restorable.includes(path)),
  );
}
