import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { diskPath } from '../../workspace/git/paths.ts';
import type { Slot } from './slot.ts';

/** Installed from a manifest, which does land. */
const INSTALLED =
  /(?:^|\/)(?:node_modules|\.?venv|vendor|target|__pycache__|\.\w+_cache|\.yarn|\.pnpm-store|\.pnp\.\w+)(?:\/|$)/;

/** The outermost ignored files and folders. */
export async function listIgnored({ worktree }: Slot): Promise<string[]> {
  const paths = await worktree.git.list([
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    '--exclude-standard',
    '--directory',
  ]);
  // Git also lists a folder that merely has nothing but ignored files in it, just before those.
  return paths.filter((path, index) => !(path.endsWith('/') && paths[index + 1]?.startsWith(path)));
}

/**
 * Takes the ignored files that agents have made out of the worktree. They cannot land, so a check that
 * passed only thanks to them would fail in every clone. Returns the ignored files that are left.
 */
export async function hideAgentsIgnoredFiles(slot: Slot): Promise<string[]> {
  const before = new Set(slot.claim.ignoredBefore);
  const { agentsIgnored, keptOut } = slot.state;
  const theirs = (path: string): boolean =>
    agentsIgnored.includes(path) || !(before.has(path) || keptOut.includes(path) || INSTALLED.test(path));
  const ignored = await listIgnored(slot);
  const paths = ignored.filter(theirs);
  const hidden = agentsIgnored.filter((path) => existsSync(diskPath(slot.worktree.aside, path)));
  slot.save({ agentsIgnored: [...new Set([...hidden, ...paths])] });
  for (const path of paths) move(path, slot.worktree.dir, slot.worktree.aside);
  return ignored.filter((path) => !theirs(path));
}

/** For when the last checks here ran on code that has not landed: what they built from it would sway the next. */
export async function deleteBuildProducts(slot: Slot): Promise<void> {
  const { copied, installed, keptOut, agentsIgnored } = slot.state;
  const kept = [...copied, ...installed, ...keptOut, ...agentsIgnored];
  for (const path of await listIgnored(slot)) {
    if (INSTALLED.test(path) || kept.some((other) => other.startsWith(path) || path.startsWith(other)))
      continue;
    rmSync(diskPath(slot.worktree.dir, path), { recursive: true, force: true });
  }
}

/** Gives them back for the next agent. What a check has made anew meanwhile is a build product, and stays. */
export function restoreAgentsIgnoredFiles(slot: Slot): void {
  const { dir, aside } = slot.worktree;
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
