import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { identify } from '../../workspace/process/identity.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { fullDisk } from '../../workspace/store/disk.ts';
import { launchEngine } from '../engine/server.ts';
import {
  FROZEN_MS,
  forgetCheckout,
  lastSignOfLife,
  noteCheckout,
  serverRecord,
  supervisorRecord,
  workerLog,
  workerRecord,
} from './records.ts';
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
  const args = ['supervisor', checkout.root, checkout.scope ?? '', embedded ? 'embedded' : 'external'];
  spawnDaemon(checkout.home, args, workerLog(checkout), process.env, supervisorRecord(checkout));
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
    const worker = spawn(process.execPath, daemonArguments('worker', checkout.root, checkout.scope ?? ''), {
      stdio: ['pipe', 'inherit', 'inherit'],
    });
    const exited = once(worker, 'exit');
    const watching = killIfFrozen(checkout, worker);
    await enrol(checkout, worker, embedded);
    const [exitCode, signal] = await exited;
    clearInterval(watching);
    if (exitCode === 0) break;
    console.error(`${new Date().toISOString()} The worker ended with ${signal ?? `status ${exitCode}`}.`);
    crashes =
      signal !== 'SIGKILL' && !fullDisk(checkout.disks) && Date.now() - began < CRASH_LOOP.withinMs
        ? crashes + 1
        : 0;
    await sleep(crashes * LOOK_MS);
  }
  clearInterval(tending);
  // Sessions are many, and the keeper looks at each that is known twice a second.
  if (checkout.scope && !checkout.isSideJob) forgetCheckout(checkout);
}

/** A worker waits for a line, and exits without one, so that there is never one that has no record. */
async function enrol(checkout: Checkout, worker: ChildProcess, embedded: boolean): Promise<void> {
  worker.stdin?.on('error', () => {});
  try {
    const identity = identify(worker.pid);
    if (identity) workerRecord(checkout).write({ version: 1, ...identity, foreground: false, embedded });
    worker.stdin?.end('go\n');
  } catch {
    // The disk is full.
    worker.kill('SIGKILL');
    await sleep(4 * LOOK_MS);
  }
}

/** It counts its own looks rather than the time, so that a machine waking from sleep is not taken for a freeze. */
function killIfFrozen(checkout: Checkout, worker: ChildProcess): NodeJS.Timeout {
  let seen = { sign: 0, looks: 0 };
  return setInterval(() => {
    const sign = lastSignOfLife(checkout);
    seen = { sign, looks: sign === seen.sign ? seen.looks + 1 : 0 };
    if (seen.looks * LOOK_MS > FROZEN_MS) worker.kill('SIGKILL');
  }, LOOK_MS);
}
