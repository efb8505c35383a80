import { existsSync } from 'node:fs';
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive } from '../../workspace/process/identity.ts';
import type { Home } from '../../workspace/store/home.ts';
import { engineLock, launchEngine } from '../engine/server.ts';
import { withLock } from './lock.ts';
import {
  knownCheckouts,
  type ServerRecord,
  serverRecord,
  serverSupervisorRecord,
  serverUiUrl,
  supervisorRecord,
  workerRecord,
} from './records.ts';
import { endProcess } from './spawn.ts';

const LOOK_MS = 500;
const PROBE_MS = 5000;
const PROBES_MISSED = 8;
/** Long enough to look at a finished run in the web UI, and to find the engine warm for the next. */
const IDLE_MS = 15 * 60_000;

function inUse(home: Home): boolean {
  return knownCheckouts(home).some(
    (checkout) => isAlive(supervisorRecord(checkout).read()) || isAlive(workerRecord(checkout).read()),
  );
}

/** Restarts the home's server when it dies or freezes, and ends it when nothing has used it for a while. */
export async function superviseServer(home: Home, idleMs = IDLE_MS): Promise<void> {
  let server: ServerRecord | null = serverRecord(home).read();
  let lastUsed = Date.now();
  watchForFreeze(home);
  for (let deaths = 0; ; ) {
    // A server that cannot start is tried less and less often.
    await sleep(Math.min(LOOK_MS * 2 ** Math.max(deaths - 3, 0), 30_000));
    deaths = isAlive(serverRecord(home).read()) ? 0 : deaths + 1;
    if (!existsSync(home.path('engine'))) return endProcess(server);
    server = serverRecord(home).read() ?? server;
    if (inUse(home)) lastUsed = Date.now();
    if (Date.now() - lastUsed > idleMs && (await withLock(engineLock(home), () => retire(home)))) return;
    if (server) await launchEngine(home, server.binary).catch(console.error);
  }
}

async function retire(home: Home): Promise<boolean> {
  if (inUse(home)) return false;
  await endProcess(serverRecord(home).read());
  // So that a command which starts the server again does not count on this keeper.
  serverSupervisorRecord(home).write({ version: 1, pid: process.pid, start: 'retired' });
  return true;
}

function watchForFreeze(home: Home): void {
  let unanswered = 0;
  setInterval(() => {
    const server = serverRecord(home).read();
    if (!isAlive(server)) return;
    if (++unanswered > PROBES_MISSED) {
      unanswered = 0;
      void endProcess(server);
    }
    const probe = get(
      serverUiUrl(server),
      { agent: false, signal: AbortSignal.timeout(PROBE_MS) },
      (response) => {
        unanswered = 0;
        response.on('error', () => {}).resume();
      },
    );
    probe.on('error', () => {});
  }, PROBE_MS);
}
