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
const workerSchema = processSchema.extend({
  /** Started by `ralph worker`: it is the user's to end, and serves one run after another. */
  foreground: z.boolean(),
  /** It uses the embedded engine rather than a server of the user's. */
  embedded: z.boolean(),
});

export type ServerRecord = z.infer<typeof serverSchema>;
export type ProcessRecord = z.infer<typeof processSchema>;
export type WorkerRecord = z.infer<typeof workerSchema>;

export const serverRecord = (home: Home): JsonFile<ServerRecord> =>
  new JsonFile(home.path('engine', 'server.json'), serverSchema);
export const serverSupervisorRecord = (home: Home): JsonFile<ProcessRecord> =>
  new JsonFile(home.path('engine', 'keeper.json'), processSchema);
export const workerRecord = (checkout: Checkout): JsonFile<WorkerRecord> =>
  new JsonFile(checkout.privatePath('worker.json'), workerSchema);
export const supervisorRecord = (checkout: Checkout): JsonFile<ProcessRecord> =>
  new JsonFile(checkout.privatePath('supervisor.json'), processSchema);
const originRecord = (path: string): JsonFile<{ version: 1; root: string; beside: string | null }> =>
  new JsonFile(path, z.object({ version: z.literal(1), root: z.string(), beside: z.string().nullable() }));

/** A worker that has shown no sign of life for this long is frozen. */
export const FROZEN_MS = 20_000;

/** Touches the worker's record, which needs no room on the disk. */
export function showLife(checkout: Checkout): void {
  utimes(workerRecord(checkout).path, new Date(), new Date(), () => {});
}

export function lastSignOfLife(checkout: Checkout): number {
  return statSync(workerRecord(checkout).path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

export const workerLog = (checkout: Checkout): string => checkout.privatePath('worker.log');

/** Held while a command starts a run or replaces its worker. */
export const startLock = (checkout: Checkout): string => checkout.privatePath('start');

export function noteCheckout(checkout: Checkout): void {
  originRecord(checkout.privatePath('origin.json')).write({
    version: 1,
    root: checkout.root,
    beside: checkout.scope,
  });
}

export function forgetCheckout(checkout: Checkout): void {
  rmSync(checkout.privatePath('origin.json'), { force: true });
}

/** Every checkout for which this home has ever started a worker. */
export function knownCheckouts(home: Home): Checkout[] {
  const ids = existsSync(home.path('checkouts')) ? readdirSync(home.path('checkouts')) : [];
  return ids.flatMap((id) => {
    const origin = originRecord(home.path('checkouts', id, 'origin.json')).read();
    return origin ? new Checkout(home, origin.root, origin.beside) : [];
  });
}

/** Whether processes exist that will move this checkout's run on. A supervisor replaces any that are missing. */
export function isServed(checkout: Checkout): boolean {
  if (isAlive(supervisorRecord(checkout).read()) || remoteViewFile(checkout).read()?.open) return true;
  const worker = workerRecord(checkout).read();
  if (!isAlive(worker)) return false;
  return (
    !worker.embedded ||
    isAlive(serverRecord(checkout.home).read()) ||
    isAlive(serverSupervisorRecord(checkout.home).read())
  );
}

export const serverAddress = ({ port }: ServerRecord): string => `127.0.0.1:${port}`;
export const serverUiUrl = ({ uiPort }: ServerRecord): string => `http://127.0.0.1:${uiPort}`;

/** The run's page in the embedded engine's web UI, while that is up. */
export function runUiUrl(checkout: Checkout): string | null {
  const server = serverRecord(checkout.home).read();
  if (
    !isAlive(server) ||
    workerRecord(checkout).read()?.embedded === false ||
    remoteViewFile(checkout).read()
  )
    return null;
  return `${serverUiUrl(server)}/namespaces/default/workflows/${encodeURIComponent(checkout.workflowId)}`;
}
