import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { diskPath } from '../../workspace/git/paths.ts';
import type { Slot } from './slot.ts';

/**
 * Dependencies and caches. They are not hidden from checks, because a fresh clone can recreate them from a
 * committed manifest.
 */
const INSTALLED =
  /(?:^|\/)(?:node_modules|\.?venv|vendor|target|__pycache__|\.\w+_cache|\.yarn|\.pnpm-store|\.pnp\.\w+)(?:\/|$)/;

/** Lists the ignored files and folders, without the contents of ignored folders. */
export async function listIgnored({ worktree }: Slot): Promise<string[]> {
  const paths = await worktree.git.list([
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    '--exclude-standard',
    '--directory',
  ]);
  // Git also lists a folder that is not ignored itself but contains only ignored files, directly before those
  // files.
  return paths.filter((path, index) => !(path.endsWith('/') && paths[index + 1]?.startsWith(path)));
}

/**
 * Moves the ignored files that agents created out of the worktree. Ignored files do not land, so a check that
 * depended on them would fail in every clone. Returns the ignored files that remain.
 */
export async function hideAgentsIgnoredFiles(slot: Slot): Promise<string[]> {
  const before = new Set(slot.claim.ignoredBefore);
  const { agentsIgnored, keptOut } = slot.state;
  const madeByAgent = (path: string): boolean =>
    agentsIgnored.includes(path) || !(before.has(path) || keptOut.includes(path) || INSTALLED.test(path));
  const ignored = await listIgnored(slot);
  const paths = ignored.filter(madeByAgent);
  const hidden = agentsIgnored.filter((path) => existsSync(diskPath(slot.worktree.hiddenFilesDir, path)));
  slot.save({ agentsIgnored: [...new Set([...hidden, ...paths])] });
  for (const path of paths) move(path, slot.worktree.dir, slot.worktree.hiddenFilesDir);
  return ignored.filter((path) => !madeByAgent(path));
}

/**
 * Deletes ignored build output. Call this after checks ran on code that did not land, because their output
 * could affect later checks.
 */
export async function deleteBuildProducts(slot: Slot): Promise<void> {
  const { copied, installed, keptOut, agentsIgnored } = slot.state;
  const kept = [...copied, ...installed, ...keptOut, ...agentsIgnored];
  for (const path of await listIgnored(slot)) {
    if (INSTALLED.test(path) || kept.some((other) => other.startsWith(path) || path.startsWith(other)))
      continue;
    rmSync(diskPath(slot.worktree.dir, path), { recursive: true, force: true });
  }
}

/**
 * Moves the hidden files back for the next agent. If a check has created the same path in the meantime, the
 * check's file is kept.
 */
export function restoreAgentsIgnoredFiles(slot: Slot): void {
  const { dir, hiddenFilesDir: aside } = slot.worktree;
  if (!existsSync(aside)) return;
  const paths = slot.state.agentsIgnored.filter(
    (path) => existsSync(diskPath(aside, path)) && !existsSync(diskPath(dir, path)),
  );
  for (const path of paths) move(path, aside, dir);
  slot.save({ agentsIgnored: paths });
  rmSync(aside, { recursive: true, force: true });
}

function move(path: string, fromFolder: string, toFolder: string): void {
  rmSync(diskPath(toFolder, path), { recursive: true, force: true });
  mkdirSync(diskPath(toFolder, dirname(path)), { recursive: true });
  renameSync(diskPath(fromFolder, path), diskPath(toFolder, path));
}
