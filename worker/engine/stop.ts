import { existsSync } from 'node:fs';
import { stepsFolders } from '../../activities/worktrees/slot.ts';
import { discardSteps } from '../../workspace/process/step.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import type { Home } from '../../workspace/store/home.ts';
import { withLock } from '../supervisor/lock.ts';
import {
  knownCheckouts,
  serverRecord,
  serverSupervisorRecord,
  supervisorRecord,
  workerRecord,
} from '../supervisor/records.ts';
import { endProcess } from '../supervisor/spawn.ts';
import { engineLock } from './server.ts';

/** Ends a checkout's agents and checks. The results of those that had finished are kept for the next worker. */
export async function endSteps(checkout: Checkout): Promise<void> {
  await Promise.all(
    stepsFolders(checkout).map((folder) => discardSteps(folder, { keepResults: () => true })),
  );
}

/** Ends every process of the home, each supervisor before the process that it restarts. Open runs can be resumed. */
export async function stopEngine(home: Home): Promise<void> {
  if (!existsSync(home.dir)) return;
  await withLock(engineLock(home), async () => {
    const checkouts = knownCheckouts(home);
    for (const record of [supervisorRecord, workerRecord])
      await Promise.all(checkouts.map((checkout) => endProcess(record(checkout).read())));
    await Promise.all(checkouts.map(endSteps));
    await endProcess(serverSupervisorRecord(home).read());
    await endProcess(serverRecord(home).read());
  });
}
