import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { identify } from '../../workspace/process/identity.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { fullDisk } from '../../workspace/store/disk.ts';
import { ensureServerSupervisor } from '../engine/server.ts';
import { assignedToSupervisor, unregisterSessions, withAssignmentLock } from './assignment.ts';
import { installationStamp } from './installation.ts';
import { awaitAgentsAfterMove } from './moved-checkout.ts';
import { FROZEN_MS, lastHeartbeat, workerRecord } from './records.ts';
import { daemonArguments } from './spawn.ts';

/** The supervisor gives up on a worker that crashes this many times in a row, each this soon after starting. */
const CRASH_LOOP = { withinMs: 10_000, times: 5 };
const POLL_MS = 500;
/** How long an upgrade may leave ralph's files incomplete. */
const UPGRADE_TIMEOUT_MS = 5 * 60_000;

const log = (message: string): void => console.error(`${new Date().toISOString()} ${message}`);

/**
 * Keeps a worker running for as long as any run is assigned to this supervisor. The supervisor holds the
 * environment of the shell that started the runs in memory, so that no key is written to disk. It loads no
 * code after it has started, so it keeps working when ralph's files are replaced.
 */
export async function superviseWorker(checkout: Checkout, embedded: boolean): Promise<void> {
  const self = identify(process.pid);
  const runs = (): Checkout[] => assignedToSupervisor(checkout, self);
  if (embedded) setInterval(() => ensureServerSupervisor(checkout.home).catch(console.error), POLL_MS);

  for (let crashes = 0; crashes < CRASH_LOOP.times && runs().length > 0; ) {
    const [began, installation] = [Date.now(), installationStamp()];
    const [exitCode, signal] = await runWorkerProcess(checkout, runs, embedded);
    if (exitCode === 0 && runs().length === 0) {
      // Taking the lock would create a home that has been deleted.
      if (existsSync(checkout.home.dir)) await unregisterSessions(checkout, self);
      return;
    }
    log(`The worker ended with ${signal ?? `status ${exitCode}`}.`);
    if (checkout.hasMoved) await awaitAgentsAfterMove(checkout, runs);
    if (checkout.hasMoved) return;
    if (installation === null || installationStamp() !== installation) {
      if (await installationCompletes()) continue;
      return log("Some of ralph's files are missing. Install ralph again, then run `ralph resume`.");
    }
    const crashedAtStart =
      signal !== 'SIGKILL' && !fullDisk(checkout.disks) && Date.now() - began < CRASH_LOOP.withinMs;
    crashes = crashedAtStart ? crashes + 1 : 0;
    await sleep(crashes * POLL_MS);
  }
}

/** Waits until all of ralph's files exist and have stopped changing. Returns false on a timeout. */
async function installationCompletes(): Promise<boolean> {
  for (let waited = 0; waited < UPGRADE_TIMEOUT_MS; waited += POLL_MS) {
    const before = installationStamp();
    await sleep(POLL_MS);
    if (before !== null && installationStamp() === before) return true;
  }
  return false;
}

/** Starts a worker, and returns its exit code and signal once it has ended. */
async function runWorkerProcess(
  checkout: Checkout,
  runs: () => Checkout[],
  embedded: boolean,
): Promise<unknown[]> {
  const worker = spawn(process.execPath, daemonArguments('worker', checkout.root), {
    stdio: ['pipe', 'inherit', 'inherit'],
  });
  const exited = once(worker, 'exit');
  const freezeTimer = killIfFrozen(worker, runs);
  worker.stdin.on('error', () => {});
  try {
    await withAssignmentLock(checkout, async () => {
      const identity = identify(worker.pid);
      if (!identity) return;
      for (const run of runs())
        workerRecord(run).write({ version: 1, ...identity, foreground: false, embedded });
    });
    // The worker waits for this line, and exits if it never comes, so no worker runs without a record.
    worker.stdin.end('go\n');
  } catch {
    // The disk is full.
    worker.kill('SIGKILL');
    await sleep(4 * POLL_MS);
  }
  return exited.finally(() => clearInterval(freezeTimer));
}

/** Counts polls rather than elapsed time, so that the machine's sleep is not mistaken for a freeze. */
function killIfFrozen(worker: ChildProcess, runs: () => Checkout[]): NodeJS.Timeout {
  let seen = { heartbeat: 0, polls: 0 };
  return setInterval(() => {
    const heartbeat = Math.max(0, ...runs().map(lastHeartbeat));
    seen = { heartbeat, polls: heartbeat === seen.heartbeat ? seen.polls + 1 : 0 };
    if (seen.polls * POLL_MS > FROZEN_MS) worker.kill('SIGKILL');
  }, POLL_MS);
}
