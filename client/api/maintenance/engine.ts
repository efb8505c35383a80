import { UserError } from '../../../domain/errors.ts';
import { externalTarget } from '../../../worker/engine/target.ts';
import { endWorker } from '../../../worker/supervisor/assignment.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import {
  knownCheckouts,
  registerCheckout,
  serverAddress,
  serverRecord,
  serverSupervisorRecord,
  serverUiUrl,
  startLock,
  supervisorRecord,
  workerRecord,
} from '../../../worker/supervisor/records.ts';
import type { Telemetry } from '../../../worker/telemetry.ts';
import { WORKFLOW_FORMAT } from '../../../worker/upgrade/format.ts';
import { type Identity, identify, isAlive } from '../../../workspace/process/identity.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import type { Home } from '../../../workspace/store/home.ts';
import { rememberLocation } from '../../../workspace/store/location.ts';
import { ensureEngine, type Say, withClient } from '../run/runtime.ts';

export { stopEngine } from '../../../worker/engine/stop.ts';

export interface EngineStatus {
  /** `external`: the user's own server, which ralph neither starts nor stops. */
  state: 'running' | 'stopped' | 'external';
  address: string | null;
  uiUrl: string | null;
  serverPid: number | null;
  workerPids: number[];
  /** The processes that restart the server and the workers. */
  supervisorPids: number[];
  /** The Temporal CLI that runs the server. */
  binary: string | null;
  home: string;
}

/** Each pid is listed once, even if several runs share the process. */
function livePids(records: (Identity | null)[]): number[] {
  return [...new Set(records.filter(isAlive).map(({ pid }) => pid))];
}

export async function engineStatus(home: Home): Promise<EngineStatus> {
  const external = externalTarget();
  const recorded = serverRecord(home).read();
  const server = !external && isAlive(recorded) ? recorded : null;
  const checkouts = knownCheckouts(home);
  const supervisors = [serverSupervisorRecord(home), ...checkouts.map(supervisorRecord)].map((record) =>
    record.read(),
  );
  return {
    state: external ? 'external' : server ? 'running' : 'stopped',
    address: external?.connection.address ?? (server && serverAddress(server)),
    uiUrl: server && serverUiUrl(server),
    serverPid: server?.pid ?? null,
    workerPids: livePids(checkouts.map((checkout) => workerRecord(checkout).read())),
    supervisorPids: livePids(supervisors),
    binary: server?.binary ?? null,
    home: home.dir,
  };
}

export async function startEngine(home: Home, say: Say): Promise<void> {
  const external = await ensureEngine(home, say);
  const { keepHistories } = await import('../../../worker/engine/namespace.ts');
  await withClient(home, external, async (client) => external ?? keepHistories(client));
}

/** Makes this process the checkout's worker, replacing any background worker. Runs until the process is ended. */
export async function serveInForeground(checkout: Checkout, say: Say, telemetry: Telemetry): Promise<void> {
  checkout.home.create();
  const external = await ensureEngine(checkout.home, say, checkout);
  await withLock(startLock(checkout), async () => {
    const other = workerRecord(checkout).read();
    if (isAlive(other) && other.foreground) {
      throw new UserError(
        `Another \`ralph worker\` (pid ${other.pid}) serves this checkout.`,
        'End that process first.',
      );
    }
    await endWorker(checkout);
    rememberLocation(checkout);
    registerCheckout(checkout, !external);
    const self = identify(process.pid);
    if (self)
      workerRecord(checkout).write({
        version: 1,
        ...self,
        foreground: true,
        workflowFormat: WORKFLOW_FORMAT,
        embedded: !external,
      });
  });
  say(`Serving ${checkout.root} on the task queue ${checkout.workflowId}. Ctrl-C ends this worker.`);
  await (await import('../run/serve.ts')).serveCheckout(checkout, telemetry);
}
