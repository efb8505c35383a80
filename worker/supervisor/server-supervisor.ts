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

const POLL_MS = 500;
const PROBE_MS = 5000;
/** The server counts as frozen once this many probes in a row go unanswered. */
const PROBES_MISSED = 8;
/** The server stays up this long without a worker, so that the web UI works and the next run starts sooner. */
const IDLE_MS = 15 * 60_000;

function inUse(home: Home): boolean {
  return knownCheckouts(home).some(
    (checkout) => isAlive(supervisorRecord(checkout).read()) || isAlive(workerRecord(checkout).read()),
  );
}

/**
 * Restarts the home's server when it dies or freezes, and ends it after `idleMs` without a worker. No other
 * background process restarts the server.
 */
export async function superviseServer(home: Home, idleMs = IDLE_MS): Promise<void> {
  let server: ServerRecord | null = serverRecord(home).read();
  let lastUsed = Date.now();
  killServerIfFrozen(home);
  for (let failures = 0; ; ) {
    // Back off if the server keeps failing to start.
    await sleep(Math.min(POLL_MS * 2 ** Math.max(failures - 3, 0), 30_000));
    failures = isAlive(serverRecord(home).read()) ? 0 : failures + 1;
    if (!existsSync(home.path('engine'))) return endProcess(server);
    server = serverRecord(home).read() ?? server;
    if (inUse(home)) lastUsed = Date.now();
    if (Date.now() - lastUsed > idleMs && (await withLock(engineLock(home), () => stopIdleServer(home))))
      return;
    if (server) await launchEngine(home, server.binary).catch(console.error);
  }
}

async function stopIdleServer(home: Home): Promise<boolean> {
  if (inUse(home)) return false;
  await endProcess(serverRecord(home).read());
  // Mark this process as dead before it exits, so that the next command starts a new server supervisor.
  serverSupervisorRecord(home).write({ version: 1, pid: process.pid, start: 'retired' });
  return true;
}

function killServerIfFrozen(home: Home): void {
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
