import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { identify } from '../activities/process/identity.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { launchEngine } from './engine/server.ts';
import { noteCheckout, serverRecord, supervisorRecord, workerLog, workerRecord } from './records.ts';
import { daemonArguments, endProcess, spawnDaemon } from './spawn.ts';

/** A worker that keeps failing by itself this soon will not be cured by another start. */
const CRASH_LOOP = { withinMs: 10_000, times: 5 };
const LOOK_MS = 500;

export async function endWorker(checkout: Checkout): Promise<void> {
  await endProcess(supervisorRecord(checkout).read());
  await endProcess(workerRecord(checkout).read());
}

/** Gives the checkout a worker with this process's environment. Running agents are left for it to adopt. */
export async function replaceWorker(checkout: Checkout, embedded: boolean): Promise<void> {
  await endWorker(checkout);
  noteCheckout(checkout);
  const args = ['supervisor', checkout.root, embedded ? 'embedded' : 'external'];
  supervisorRecord(checkout).write({
    version: 1,
    ...spawnDaemon(checkout.home, args, workerLog(checkout), process.env),
  });
}

/** Keeps a worker, and the engine under it, running until the worker finds no open run. */
export async function superviseWorker(checkout: Checkout, embedded: boolean): Promise<void> {
  const { home } = checkout;
  const tending = setInterval(() => {
    const server = embedded && serverRecord(home).read();
    if (server) launchEngine(home, server.binary).catch(console.error);
  }, LOOK_MS);

  for (let crashes = 0; crashes < CRASH_LOOP.times && existsSync(home.dir); ) {
    const began = Date.now();
    const worker = spawn(process.execPath, daemonArguments('worker', checkout.root), { stdio: 'inherit' });
    const identity = identify(worker.pid);
    if (identity) workerRecord(checkout).write({ version: 1, ...identity, foreground: false, embedded });
    const [exitCode, signal] = await once(worker, 'exit');
    if (exitCode === 0) break;
    console.error(`${new Date().toISOString()} The worker ended with ${signal ?? `status ${exitCode}`}.`);
    crashes = signal !== 'SIGKILL' && Date.now() - began < CRASH_LOOP.withinMs ? crashes + 1 : 0;
    await sleep(crashes * LOOK_MS);
  }
  clearInterval(tending);
}
