import { existsSync } from 'node:fs';
import { stepsFolders } from '../../activities/worktrees/slot.ts';
import { discardSteps } from '../../workspace/process/step.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import type { Home } from '../../workspace/store/home.ts';
import { withLock } from '../supervisor/lock.ts';
import { knownCheckouts, serverRecord, serverSupervisorRecord } from '../supervisor/records.ts';
import { endProcess } from '../supervisor/spawn.ts';
import { endWorker } from '../supervisor/worker-supervisor.ts';
import { engineLock } from './server.ts';

/** Ends a checkout's agents and checks. What they had finished stays, for a worker to take over. */
export async function endSteps(checkout: Checkout): Promise<void> {
  await Promise.all(
    stepsFolders(checkout).map((folder) => discardSteps(folder, { keepResults: () => true })),
  );
}

/** Ends every process of the home, each before whatever it would restart. Open runs stay resumable. */
export async function stopEngine(home: Home): Promise<void> {
  if (!existsSync(home.dir)) return;
  await withLock(engineLock(home), async () => {
    const checkouts = knownCheckouts(home);
    await Promise.all(checkouts.map(endWorker));
    await Promise.all(checkouts.map(endSteps));
    await endProcess(serverSupervisorRecord(home).read());
    await endProcess(serverRecord(home).read());
  });
}
