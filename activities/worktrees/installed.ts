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

/** What tools write among installed packages in the ordinary course of things. */
const CACHES = ['.cache', '.vite', '.vite-temp', '.vitest', '.tmp', '__pycache__'];
/** Some set-ups build, and a build folder changes with every check. */
const BUILD_FOLDER = /(?:^|\/)(?:target|__pycache__|\.\w+_cache)\/$/;
const PACKAGES = /(?:^|\/)(?:node_modules|\.?venv|vendor)\/$/;
/** Where a check that fetches or builds its own tools keeps them. */
const TOOL_FOLDER = /(?:^|\/)\.?(?:bin|tools)\/$/;
const FIND_TIMEOUT_MS = 10 * 60_000;

type Milestone = 'installed' | 'agent-started' | 'landed';

/** A file whose time says when that last happened. */
const markOf = (slot: Slot, moment: Milestone): string => join(slot.folder, `.${moment}`);

export function recordMilestone(slot: Slot, moment: Milestone): void {
  replaceFile(markOf(slot, moment), '');
}

async function remove({ worktree }: Slot, paths: readonly string[]): Promise<void> {
  for (const path of paths) await rm(diskPath(worktree.dir, path), { recursive: true, force: true });
}

/** Goes by each file's change time, which unlike its modification time no program can set. */
async function changedSince(slot: Slot, mark: string, paths: readonly string[]): Promise<string[]> {
  const { dir } = slot.worktree;
  const present = paths.filter((path) => existsSync(diskPath(dir, path)));
  if (!existsSync(mark)) return present;
  const skip = ['(', ...CACHES.flatMap((name) => ['-o', '-name', name]).slice(1), ')', '-prune'];
  const changed: string[] = [];
  for (const path of present) {
    const argv = ['/usr/bin/env', 'PATH=/usr/bin:/bin', 'find', `./${path.replace(/\/$/, '')}`, ...skip];
    const { exitCode, stdout } = await launch(
      [...argv, '-o', '!', '-type', 'd', '-cnewer', mark, '-print', '-quit'],
      {
        cwd: dir,
        timeoutMs: FIND_TIMEOUT_MS,
      },
    );
    if (exitCode !== 0 || stdout.length > 0) changed.push(path);
  }
  return changed;
}

/** Deletes what has been touched among the ignored files that ralph can put back. Returns whether anything was. */
async function dropTouched(slot: Slot, others: readonly string[] = []): Promise<boolean> {
  const { copied, installed } = slot.state;
  const touched = await changedSince(slot, markOf(slot, 'installed'), [
    ...new Set([...copied, ...installed, ...others]),
  ]);
  if (touched.some((path) => installed.includes(path))) slot.save({ setups: {} });
  await remove(slot, touched);
  return touched.length > 0;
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

/** For a new owner of the slot. Set-up then makes again whatever it had made. */
export async function refreshTools(context: SlotContext): Promise<void> {
  await dropTouched(context.slot);
  await copyIncluded(context);
}

/**
 * An agent can replace a test runner as easily as a test, and ignored files are in no diff. So before the
 * checks, whatever it touched is put back. Returns the package folders that nothing can restore, and
 * that have been touched since work last landed with them.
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
      markOf(slot, 'agent-started'),
      others.filter((path) => TOOL_FOLDER.test(path)),
    ),
  );
  const unknown = others.filter((path) => PACKAGES.test(path));
  // Whatever a package.json asks for, a set-up installs.
  const restorable = unknown.filter((path) => path.endsWith('node_modules/') && run.spec.setup !== '');
  if (await dropTouched(slot, restorable)) await copyIncluded(context);
  return changedSince(
    slot,
    markOf(slot, 'landed'),
    unknown.filter((path) => !restorable.includes(path)),
  );
}
