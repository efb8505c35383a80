import { existsSync, rmSync } from 'node:fs';
import { RunContext } from '../../../activities/context.ts';
import { saveUnlandedWork } from '../../../activities/worktrees/capture/index.ts';
import { UserError } from '../../../domain/errors.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { startLock } from '../../../worker/supervisor/records.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { forgetArchivedRuns, recordsOfAllPlans } from '../../../workspace/store/earlier-runs.ts';
import { clearGuidance } from '../../../workspace/store/guidance.ts';
import { deadLetterFile } from '../../../workspace/store/run-files/publish.ts';
import { oldRuns, removeRun } from '../../../workspace/store/run-files/retention.ts';
import { abandonedWorktrees, removeTemporaryWorktree } from '../evidence/temporary-worktree.ts';
import { TaskFolder } from '../handoff/task-folder.ts';
import { stop } from '../run/control.ts';
import type { Say } from '../run/runtime.ts';
import { type FreedCache, freeCaches, requireUnusedCaches } from './caches.ts';

export interface Cleaned {
  removed: string[];
  /** Those of `removed` that are folders of runs, and still hold evidence manifests or files of the user's. */
  pruned: string[];
  /** The refs of unlanded work. They are never deleted. */
  keptRefs: string[];
  /** The caches that were deleted. Present only if the option `caches` was given. */
  caches?: FreedCache[];
}

interface CleanOptions {
  reset: boolean;
  dryRun: boolean;
  /** Also delete the sandbox's caches, which all checkouts share. */
  caches?: boolean;
}

/**
 * Deletes the slots' worktrees and the folders of earlier runs. With `reset`, also ends a run that is waiting
 * for the user, and forgets the guidance and every plan's attempts and dead letters.
 */
export async function clean(checkout: Checkout, say: Say, options: CleanOptions): Promise<Cleaned> {
  const { dryRun, caches } = options;
  if (caches) requireUnusedCaches(checkout.home);
  const { removed, pruned, keptRefs } = await cleanRuns(checkout, say, options);
  const abandoned = abandonedWorktrees(checkout);
  if (!dryRun) for (const folder of abandoned) await removeTemporaryWorktree(checkout, folder);
  return {
    removed: [...removed, ...abandoned],
    pruned,
    keptRefs,
    ...(caches && { caches: freeCaches(checkout.home, dryRun) }),
  };
}

async function cleanRuns(checkout: Checkout, say: Say, { reset, dryRun }: CleanOptions): Promise<Cleaned> {
  const spec = checkout.spec.read();
  if (!spec) return { removed: [], pruned: [], keptRefs: [] };
  const requireIdle = (): void => {
    if (checkout.snapshot.read()?.state.stopReason === null)
      throw new UserError('A run is open in this checkout.', 'Let it finish, or end it with `ralph stop`.');
  };
  requireIdle();
  if (reset && !dryRun) await stop(checkout, say, true);

  return withLock(startLock(checkout), async () => {
    requireIdle();
    const run = new RunContext(checkout, spec);
    const { layout } = run;
    const slots = run.workSlots();
    const runs = oldRuns(layout, reset ? null : 1, reset ? [] : recordsOfAllPlans(checkout));
    const files = reset ? [layout.status, layout.summary, deadLetterFile(layout)].filter(existsSync) : [];
    const isOpen = new Set(
      checkout.snapshot.read()?.tasks.flatMap(({ title, status }) => (status === 'done' ? [] : title)),
    );
    // A person may still be working in the folder of an unfinished task.
    const folders = TaskFolder.all(checkout, spec).filter(
      ({ record }) =>
        reset || !record?.open || (record.plan === spec.files.plan.path && !isOpen.has(record.title)),
    );
    const worktrees = [...slots.map(({ worktree }) => worktree.dir), ...folders.map(({ path }) => path)];
    const removed = [...runs, ...files, ...worktrees.filter(existsSync)];
    if (!dryRun) {
      for (const folder of folders) await folder.remove();
      for (const slot of slots) await saveUnlandedWork({ run, slot });
      for (const slot of [...slots, ...run.readOnlySlots()]) await slot.removeWorktree();
      await run.sharedInstalls.removeAll();
      for (const folder of runs) removeRun(folder, { keepManifests: !reset });
      for (const file of files) rmSync(file);
    }
    if (reset && !dryRun) {
      clearGuidance(checkout);
      forgetArchivedRuns(checkout);
      for (const { path } of [checkout.snapshot, checkout.spec]) rmSync(path, { force: true });
    }
    const refs = await run.git.run(['for-each-ref', '--format=%(refname)', 'refs/ralph/work/']);
    const pruned = dryRun ? (reset ? [] : runs) : runs.filter(existsSync);
    return { removed, pruned, keptRefs: refs.split('\n').filter(Boolean) };
  });
}
