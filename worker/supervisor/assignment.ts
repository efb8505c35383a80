// Which worker serves which run. A run is assigned to the supervisor and the worker that its scope's
// supervisor.json and worker.json name. Several scopes of a working tree can name the same processes.
import { rmSync } from 'node:fs';
import { type Identity, isAlive } from '../../workspace/process/identity.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { rememberLocation } from '../../workspace/store/location.ts';
import { environmentDigest } from './environment.ts';
import { withLock } from './lock.ts';
import {
  assignee,
  hasFrozenWorker,
  knownCheckouts,
  registerCheckout,
  supervisorRecord,
  unregisterCheckout,
  workerLog,
  workerRecord,
} from './records.ts';
import { endProcess, spawnDaemon } from './spawn.ts';

const scopesOf = ({ home, main }: Checkout): Checkout[] => knownCheckouts(home, main.id);

const isSame = (a: Identity | null, b: Identity | null | undefined): boolean =>
  !!a && a.pid === b?.pid && a.start === b.start;

export function assignedToSupervisor(
  checkout: Checkout,
  supervisor: Identity | null | undefined,
): Checkout[] {
  return scopesOf(checkout).filter((scope) => isSame(assignee(supervisorRecord(scope)), supervisor));
}

export function assignedToWorker(checkout: Checkout, worker: Identity | undefined): Checkout[] {
  return scopesOf(checkout).filter((scope) => isSame(assignee(workerRecord(scope)), worker));
}

/** Assignments change only under this lock, so a run is never given to a worker that has decided to exit. */
export function withAssignmentLock<Result>(checkout: Checkout, work: () => Promise<Result>): Promise<Result> {
  return withLock(checkout.main.privatePath('assignment'), work);
}

/** Ends the assignment of a run that has closed. The caller holds the assignment lock. */
export function releaseAssignment(checkout: Checkout): void {
  const [supervisor, worker] = [supervisorRecord(checkout).read(), workerRecord(checkout).read()];
  if (supervisor) supervisorRecord(checkout).write({ ...supervisor, released: true });
  if (worker) workerRecord(checkout).write({ ...worker, released: true });
}

/** There can be many sessions, and the server supervisor checks every known checkout twice a second. */
export function unregisterSessions(checkout: Checkout, supervisor: Identity | undefined): Promise<void> {
  return withAssignmentLock(checkout, async () => {
    for (const other of scopesOf(checkout))
      if (other.isSession && isSame(supervisorRecord(other).read(), supervisor)) unregisterCheckout(other);
  });
}

/** If the worker has other runs too, its supervisor is left alive and starts a new worker for them. */
async function takeFromWorker(checkout: Checkout): Promise<void> {
  const [supervisor, worker] = [supervisorRecord(checkout).read(), workerRecord(checkout).read()];
  const hasOtherRuns = assignedToSupervisor(checkout, supervisor).some(({ id }) => id !== checkout.id);
  if (!hasOtherRuns) await endProcess(supervisor);
  if (!hasOtherRuns || !worker?.released) await endProcess(worker);
  for (const record of [supervisorRecord, workerRecord]) rmSync(record(checkout).path, { force: true });
}

/** Leaves the checkout's run with no worker. Its agents keep running, and the next worker adopts them. */
export async function endWorker(checkout: Checkout): Promise<void> {
  if (isAlive(supervisorRecord(checkout).read()) || isAlive(workerRecord(checkout).read()))
    await withAssignmentLock(checkout, () => takeFromWorker(checkout));
}

/**
 * Gives the checkout's run a worker that has this process's environment: the worker of another run in the
 * same working tree if its environment is equivalent, and otherwise a new worker.
 */
export function assignWorker(checkout: Checkout, embedded: boolean): Promise<void> {
  const { home, root } = checkout;
  const environment = environmentDigest(home, embedded);
  const canShareWith = (other: Checkout): boolean => {
    const supervisor = assignee(supervisorRecord(other));
    const equivalent =
      isAlive(supervisor) && supervisor.environment === environment && supervisor.root === root;
    return other.id !== checkout.id && equivalent && !hasFrozenWorker(other);
  };

  return withAssignmentLock(checkout, async () => {
    rememberLocation(checkout);
    registerCheckout(checkout, embedded);
    const other = scopesOf(checkout).find(canShareWith);
    const shared = other && assignee(supervisorRecord(other));
    if (isSame(assignee(supervisorRecord(checkout)), shared)) return;
    await takeFromWorker(checkout);
    if (other && shared) {
      supervisorRecord(checkout).write(shared);
      const worker = assignee(workerRecord(other));
      if (worker) workerRecord(checkout).write(worker);
      return;
    }
    const args = ['supervisor', root, embedded ? 'embedded' : 'external'];
    spawnDaemon(home, args, workerLog(checkout), process.env, (identity) =>
      supervisorRecord(checkout).write({ version: 1, ...identity, environment, root }),
    );
  });
}
