import { chmodSync, existsSync, lstatSync, readdirSync, rmSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { allSlotFolders, forgetSetups, STEPS } from '../../../activities/worktrees/slot.ts';
import { UserError } from '../../../domain/errors.ts';
import { knownCheckouts } from '../../../worker/supervisor/records.ts';
import { liveSteps } from '../../../workspace/process/step.ts';
import type { Home } from '../../../workspace/store/home.ts';

export interface FreedCache {
  path: string;
  bytes: number;
}

/** Every checkout of a RALPH_HOME uses the same caches. */
export function requireUnusedCaches(home: Home): void {
  const open = knownCheckouts(home).find(
    ({ root, snapshot }) => existsSync(root) && snapshot.read()?.state.stopReason === null,
  );
  if (open)
    throw new UserError(
      `The run that is open in ${open.root} uses the caches.`,
      'Let it finish, or end it with `ralph stop` in that folder.',
    );
  if (allSlotFolders(home).some((folder) => liveSteps(join(folder, STEPS)).length > 0))
    throw new UserError('An agent or a command is using the caches.', 'Try again when it has finished.');
}

/** Visits a path and everything under it. Links are not followed, because they lead to the user's own downloads. */
function walk(path: string, visit: (path: string, stats: Stats) => void): void {
  const stats = lstatSync(path);
  visit(path, stats);
  if (stats.isDirectory()) for (const name of readdirSync(path)) walk(join(path, name), visit);
}

/** Deletes the sandbox's caches, and returns those that held any data, largest first. */
export function freeCaches(home: Home, dryRun: boolean): FreedCache[] {
  const root = home.path('caches');
  if (!existsSync(root)) return [];
  // Set-up may have installed into the caches, as Playwright does with its browsers.
  if (!dryRun) allSlotFolders(home).forEach(forgetSetups);
  const freed = readdirSync(root).map((name): FreedCache => {
    const cache = { path: join(root, name), bytes: 0 };
    walk(cache.path, (path, stats) => {
      if (stats.isFile()) cache.bytes += stats.size;
      // Go makes the folders of its modules read-only.
      else if (stats.isDirectory() && !dryRun) chmodSync(path, 0o700);
    });
    if (!dryRun) rmSync(cache.path, { recursive: true, force: true });
    return cache;
  });
  return freed.filter(({ bytes }) => bytes > 0).sort((a, b) => b.bytes - a.bytes);
}
