import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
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
  const hidden = agentsIgnored.filter((path) => existsSync(join(slot.worktree.aside, path)));
  slot.save({ agentsIgnored: [...new Set([...hidden, ...paths])] });
  for (const path of paths) move(join(slot.worktree.dir, path), join(slot.worktree.aside, path));
  return ignored.filter((path) => !theirs(path));
}

/** For when the last checks here ran on code that has not landed: what they built from it would sway the next. */
export async function deleteBuildProducts(slot: Slot): Promise<void> {
  const { copied, installed, keptOut, agentsIgnored } = slot.state;
  const kept = [...copied, ...installed, ...keptOut, ...agentsIgnored];
  for (const path of await listIgnored(slot)) {
    if (INSTALLED.test(path) || kept.some((other) => other.startsWith(path) || path.startsWith(other)))
      continue;
    rmSync(join(slot.worktree.dir, path.replace(/\/$/, '')), { recursive: true, force: true });
  }
}

/** Gives them back for the next agent. What a check has made anew meanwhile is a build product, and stays. */
export function restoreAgentsIgnoredFiles(slot: Slot): void {
  const { dir, aside } = slot.worktree;
  if (!existsSync(aside)) return;
  const paths = slot.state.agentsIgnored.filter(
    (path) => existsSync(join(aside, path)) && !existsSync(join(dir, path)),
  );
  for (const path of paths) move(join(aside, path), join(dir, path));
  slot.save({ agentsIgnored: paths });
  rmSync(aside, { recursive: true, force: true });
}

function move(from: string, to: string): void {
  const [source, target] = [from, to].map((path) => path.replace(/\/$/, '')) as [string, string];
  rmSync(target, { recursive: true, force: true });
  mkdirSync(dirname(target), { recursive: true });
  renameSync(source, target);
}
