import { existsSync, readdirSync, rmSync, statSync, utimes } from 'node:fs';
import * as z from 'zod';
import { JsonFile } from '../../workspace/files.ts';
import { identitySchema, isAlive } from '../../workspace/process/identity.ts';
import { remoteViewFile } from '../../workspace/remote/run-links.ts';
import { Checkout } from '../../workspace/store/checkout.ts';
import type { Home } from '../../workspace/store/home.ts';

const processSchema = identitySchema.extend({ version: z.literal(1) });
const serverSchema = processSchema.extend({
  port: z.number(),
  uiPort: z.number(),
  binary: z.string(),
});
const assignmentSchema = processSchema.extend({
  /** The process has finished with this scope. The record stays, so that `ralph engine stop` finds the process. */
  released: z.boolean().optional(),
});
const workerSchema = assignmentSchema.extend({
  /** The worker was started by `ralph worker`. It serves one run after another until the user ends it. */
  foreground: z.boolean(),
  /** The format of the workflows that a foreground worker runs. Absent for format 1. */
  workflowFormat: z.number().optional(),
  /** The worker uses the embedded server rather than the user's own. */
  embedded: z.boolean(),
});
const supervisorSchema = assignmentSchema.extend({
  /** A keyed digest of the environment that the supervisor gives its worker. */
  environment: z.string().optional(),
  /** Where the checkout was when the supervisor started. */
  root: z.string().optional(),
});
const originSchema = z.object({
  version: z.literal(1),
  root: z.string(),
  /** The checkout's scope. Stored records have it under this name. */
  beside: z.string().nullable(),
  /** Whether the last run used the embedded server. */
  embedded: z.boolean().optional(),
});

export type ServerRecord = z.infer<typeof serverSchema>;
export type ProcessRecord = z.infer<typeof processSchema>;
export type WorkerRecord = z.infer<typeof workerSchema>;
export type SupervisorRecord = z.infer<typeof supervisorSchema>;

export const serverRecord = (home: Home): JsonFile<ServerRecord> =>
  new JsonFile(home.path('engine', 'server.json'), serverSchema);
/** The file keeps its released name, so that an upgrade finds the supervisor that is running. */
export const serverSupervisorRecord = (home: Home): JsonFile<ProcessRecord> =>
  new JsonFile(home.path('engine', 'keeper.json'), processSchema);
export const workerRecord = (checkout: Checkout): JsonFile<WorkerRecord> =>
  new JsonFile(checkout.privatePath('worker.json'), workerSchema);
export const supervisorRecord = (checkout: Checkout): JsonFile<SupervisorRecord> =>
  new JsonFile(checkout.privatePath('supervisor.json'), supervisorSchema);
export const originRecord = (home: Home, id: string): JsonFile<z.infer<typeof originSchema>> =>
  new JsonFile(home.path('checkouts', id, 'origin.json'), originSchema);

/** The process that a worker's or supervisor's record assigns to the scope now. */
export function assignee<Assignment extends { released?: boolean }>(
  file: JsonFile<Assignment>,
): Assignment | null {
  const record = file.read();
  return record?.released ? null : record;
}

/** A worker that has sent no heartbeat for this long is frozen. */
export const FROZEN_MS = 20_000;

/** The heartbeat is the modification time of the worker's record, so it works on a full disk. */
export function sendHeartbeat(checkout: Checkout): void {
  utimes(workerRecord(checkout).path, new Date(), new Date(), () => {});
}

export function lastHeartbeat(checkout: Checkout): number {
  return statSync(workerRecord(checkout).path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

export function hasFrozenWorker(checkout: Checkout): boolean {
  const worker = assignee(workerRecord(checkout));
  return isAlive(worker) && !worker.foreground && Date.now() - lastHeartbeat(checkout) > FROZEN_MS;
}

/** All the workers of a working tree write to one log. */
export const workerLog = (checkout: Checkout): string => checkout.main.privatePath('worker.log');

/** Held while a command starts a run or replaces its worker. */
export const startLock = (checkout: Checkout): string => checkout.privatePath('start');

/** Adds the checkout to `knownCheckouts`. */
export function registerCheckout(checkout: Checkout, embedded: boolean): void {
  const { home, id, root, scope } = checkout;
  originRecord(home, id).write({ version: 1, root, beside: scope, embedded });
}

export function unregisterCheckout({ home, id }: Checkout): void {
  rmSync(originRecord(home, id).path, { force: true });
}

/** Every checkout, in every scope, that has had a worker. With `mainId`, only those of one working tree. */
export function knownCheckouts(home: Home, mainId = ''): Checkout[] {
  const ids = existsSync(home.path('checkouts')) ? readdirSync(home.path('checkouts')) : [];
  return ids.flatMap((id) => {
    const origin = id.startsWith(mainId) && originRecord(home, id).read();
    if (!origin) return [];
    const { root, beside: scope } = origin;
    return new Checkout(home, root, scope, scope ? id.slice(0, -`-${scope}`.length) : id);
  });
}

/** Whether the processes that the checkout's run needs are alive, or will be restarted by a supervisor. */
export function isServed(checkout: Checkout): boolean {
  if (remoteViewFile(checkout).read()?.open) return true;
  const supervisor = assignee(supervisorRecord(checkout));
  // A supervisor that was started before the repository moved starts no more workers.
  if (isAlive(supervisor)) return (supervisor.root ?? checkout.root) === checkout.root;
  const worker = assignee(workerRecord(checkout));
  if (!isAlive(worker)) return false;
  return (
    !worker.embedded ||
    isAlive(serverRecord(checkout.home).read()) ||
    isAlive(serverSupervisorRecord(checkout.home).read())
  );
}

export const serverAddress = ({ port }: ServerRecord): string => `127.0.0.1:${port}`;
export const serverUiUrl = ({ uiPort }: ServerRecord): string => `http://127.0.0.1:${uiPort}`;

/** The run's page in the embedded server's web UI. Null if that server is down or does not have the run. */
export function runUiUrl(checkout: Checkout): string | null {
  const server = serverRecord(checkout.home).read();
  if (
    !isAlive(server) ||
    originRecord(checkout.home, checkout.id).read()?.embedded === false ||
    remoteViewFile(checkout).read()
  )
    return null;
  return `${serverUiUrl(server)}/namespaces/default/workflows/${encodeURIComponent(checkout.workflowId)}`;
}
