import { rmSync } from 'node:fs';
import { RunContext } from '../../../activities/context.ts';
import { saveUnlandedWork } from '../../../activities/worktrees/capture/index.ts';
import { releasePins } from '../../../activities/worktrees/pins.ts';
import { endSteps } from '../../../worker/engine/stop.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { isServed, startLock } from '../../../worker/supervisor/records.ts';
import { namesIn } from '../../../workspace/paths.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { TaskFolder } from '../handoff/task-folder.ts';
import { deleteRoundBranch } from '../pipeline/repair.ts';
import { mayBeOpen } from '../run/runtime.ts';

/**
 * Removes a closed named run's worktrees and private files. Its unpushed and unlanded work and its history
 * stay. Returns false, and removes nothing, while the run is open or its worker has not released it. Safe to
 * repeat.
 */
export async function removeNamedRun({ main }: Checkout, name: string): Promise<boolean> {
  const checkout = main.named(name);
  const removed = await withLock(startLock(checkout), async () => {
    const spec = checkout.spec.read();
    if (!spec) return true;
    if (mayBeOpen(checkout) || isServed(checkout)) return false;
    const run = new RunContext(checkout, spec);
    await endSteps(checkout);
    for (const folder of TaskFolder.all(checkout, spec)) await folder.remove();
    for (const slot of run.workSlots()) await saveUnlandedWork({ run, slot });
    for (const slot of namesIn(checkout.privatePath('slots'))) await run.slot(slot).removeWorktree();
    await releasePins(run, []);
    await deleteRoundBranch(checkout);
    rmSync(checkout.spec.path);
    return true;
  });
  if (removed)
    for (const folder of [checkout.worktreesPath(), checkout.privatePath()])
      rmSync(folder, { recursive: true, force: true });
  return removed;
}
