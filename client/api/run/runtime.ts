import type { Client, WorkflowHandle } from '@temporalio/client';
import type { Command } from '../../../domain/run/commands.ts';
import { awaitsPerson } from '../../../domain/run/stop-reason.ts';
import { obtainTemporal } from '../../../worker/engine/binary.ts';
import { launchEngine } from '../../../worker/engine/server.ts';
import { externalTarget, type Target } from '../../../worker/engine/target.ts';
import { assignWorker } from '../../../worker/supervisor/assignment.ts';
import { isServed, serverRecord, workerRecord } from '../../../worker/supervisor/records.ts';
import { isAlive } from '../../../workspace/process/identity.ts';
import type { TeamKey } from '../../../workspace/remote/key.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import type { Home } from '../../../workspace/store/home.ts';

/** A workflow task that dies with its worker is given to the next one after this long. */
export const WORKFLOW_TASK_TIMEOUT = '5s';

/** Tells the user of slow work, such as a download. */
export type Say = (line: string) => void;

/** Starts the embedded engine, unless the user has a server of their own, which is returned. */
export async function ensureEngine(home: Home, say: Say): Promise<Target | undefined> {
  const external = externalTarget();
  if (external) return external;
  const running = serverRecord(home).read();
  await launchEngine(home, isAlive(running) ? running.binary : await obtainTemporal(say));
  return undefined;
}

/** With a team's `key`, the client signs with that in place of the home's own. */
export async function withClient<Result>(
  home: Home,
  external: Target | undefined,
  work: (client: Client) => Promise<Result>,
  key?: TeamKey,
): Promise<Result> {
  // Loaded late, since it takes a third of a second that the server and worker can spend starting.
  const [{ connectClient, embeddedTarget, refusalIn }, { homeCodec, teamCodec }] = await Promise.all([
    import('../../../worker/engine/connect.ts'),
    import('../../../worker/engine/codec.ts'),
  ]);
  const target = external ?? (await embeddedTarget(home));
  const client = await connectClient(target, key ? teamCodec(key) : homeCodec(home));
  try {
    return await work(client);
  } catch (error) {
    throw refusalIn(error, target) ?? error;
  } finally {
    await client.connection.close();
  }
}

/** With `fresh`, even a live worker is replaced, so that the run has this shell's PATH and keys. */
export async function ensureWorker(
  checkout: Checkout,
  external: Target | undefined,
  fresh: boolean,
): Promise<void> {
  const worker = workerRecord(checkout).read();
  if (isAlive(worker) && worker.foreground) return;
  if (fresh || !isServed(checkout)) await assignWorker(checkout, !external);
}

/** The checkout's open loop, for a command that holds the start lock. */
export interface OpenRun {
  handle: WorkflowHandle;
  send(request: Command): Promise<void>;
  /** Makes sure that there is a worker. */
  serve(options?: { fresh: boolean }): Promise<void>;
}

/** Calls `work` with the open loop. Returns undefined, without calling it, when no run is open. */
export async function withOpenRun<Result>(
  checkout: Checkout,
  say: Say,
  work: (loop: OpenRun) => Promise<Result>,
): Promise<Result | undefined> {
  if (!mayBeOpen(checkout)) return undefined;
  const external = await ensureEngine(checkout.home, say);
  return withClient(checkout.home, external, async (client) => {
    const { closeOut, describeOpen } = await import('../../../worker/local/open-run.ts');
    if (!(await describeOpen(client, checkout.workflowId))) {
      await closeOut(checkout);
      return undefined;
    }
    const handle = client.workflow.getHandle(checkout.workflowId);
    const serve: OpenRun['serve'] = (options) => ensureWorker(checkout, external, options?.fresh ?? false);
    const send = ({ kind, ...input }: Command): Promise<void> => handle.signal(kind, input);
    return work({ handle, send, serve });
  });
}

/** Whether the last that was heard of the run leaves it open. Only the server knows for sure. */
export function mayBeOpen(checkout: Checkout): boolean {
  const state = checkout.snapshot.read()?.state;
  return state !== undefined && (state.ending === null || awaitsPerson(state.ending));
}
