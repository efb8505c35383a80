import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Command, CommandResult } from '../../../domain/run/commands.ts';
import { isClosed } from '../../../domain/run/state.ts';
import { obtainTemporal } from '../../../worker/engine/binary.ts';
import { launchEngine } from '../../../worker/engine/server.ts';
import { externalTarget, type Target } from '../../../worker/engine/target.ts';
import { assignWorker, endWorker } from '../../../worker/supervisor/assignment.ts';
import { isServed, serverRecord, workerRecord } from '../../../worker/supervisor/records.ts';
import { targetOfRun } from '../../../worker/upgrade/default-profile.ts';
import { WORKFLOW_FORMAT } from '../../../worker/upgrade/format.ts';
import { isAlive } from '../../../workspace/process/identity.ts';
import type { TeamKey } from '../../../workspace/remote/key.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import type { Home } from '../../../workspace/store/home.ts';

/** If a worker dies during a workflow task, Temporal gives the task to the next worker after this long. */
export const WORKFLOW_TASK_TIMEOUT = '5s';

const RESTART_TIMEOUT_MS = 60_000;
const POLL_MS = 50;

/** Prints a line about slow work, such as a download. */
export type Say = (line: string) => void;

/** Returns the user's own server if one is configured, or has the checkout's run. Otherwise starts the embedded server. */
export async function ensureEngine(home: Home, say: Say, checkout?: Checkout): Promise<Target | undefined> {
  const external = checkout ? targetOfRun(checkout) : externalTarget();
  if (external) return external;
  const running = serverRecord(home).read();
  await launchEngine(home, isAlive(running) ? running.binary : await obtainTemporal(say));
  return undefined;
}

/**
 * Runs `work` with a connected client. Payloads are signed with the team's `key` if given, else the home's.
 * @internal
 */
export async function withClient<Result>(
  home: Home,
  external: Target | undefined,
  work: (client: Client) => Promise<Result>,
  key?: TeamKey,
): Promise<Result> {
  // The SDK takes a third of a second to load. Loading it here lets the server and worker start meanwhile.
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

/** Makes sure that the run has a worker. With `fresh`, the worker must have this shell's PATH and keys. */
export async function ensureWorker(
  checkout: Checkout,
  external: Target | undefined,
  fresh: boolean,
): Promise<void> {
  const worker = workerRecord(checkout).read();
  const inForeground = isAlive(worker) && worker.foreground;
  if (inForeground && worker.workflowFormat === WORKFLOW_FORMAT) return;
  if (fresh || inForeground || !isServed(checkout)) await assignWorker(checkout, !external);
}

/** The checkout's open run, for a command that holds the start lock. */
export interface OpenRun {
  /** Resolves once the run has applied the commands. Throws `RunClosedError` if the run has closed meanwhile. */
  send(...commands: Command[]): Promise<CommandResult>;
  /** Cancels the workflow, which stops its agents at once. */
  cancel(): Promise<void>;
  /** Waits for the workflow to close, for a limited time. Returns whether it has. */
  closed(): Promise<boolean>;
  /** Makes sure that there is a worker. With `fresh`, it has this shell's environment. */
  serve(options?: { fresh: boolean }): Promise<void>;
}

/** Calls `work` with the open run. Returns undefined, without calling it, when no run is open. */
export async function withOpenRun<Result>(
  checkout: Checkout,
  say: Say,
  work: (run: OpenRun) => Promise<Result>,
): Promise<Result | undefined> {
  if (!mayBeOpen(checkout)) return undefined;
  const external = await ensureEngine(checkout.home, say, checkout);
  return withClient(checkout.home, external, async (client) => {
    if (checkout.snapshot.read()?.migratedFrom) await migrateRun(client, checkout, external);
    const { closeOut, describeOpen } = await import('../../../worker/local/open-run.ts');
    if (!(await describeOpen(client, checkout.workflowId))) {
      await closeOut(checkout);
      return undefined;
    }
    const { cancelRun, sendInOrder, waitUntilClosed } = await import('./send-command.ts');
    const { workflowId } = checkout;
    const runId = checkout.spec.read()?.runId ?? '';
    const serve: OpenRun['serve'] = (options) => ensureWorker(checkout, external, options?.fresh ?? false);
    return work({
      serve,
      send: (...commands) => serve().then(() => sendInOrder(client, { workflowId, runId }, commands)),
      cancel: () => cancelRun(client, workflowId).then(() => serve()),
      closed: () => waitUntilClosed(client, workflowId),
    });
  });
}

/** Restarts a run that an earlier version of ralph left open, in place of that version's processes. */
async function migrateRun(client: Client, checkout: Checkout, external: Target | undefined): Promise<void> {
  const { migrateOpenWorkflow } = await import('../../../worker/upgrade/local.ts');
  const { describeOpen } = await import('../../../worker/local/open-run.ts');
  await migrateOpenWorkflow(client, checkout, () => endWorker(checkout));
  // A command must not reach a pipeline before the pipeline is waiting at its gate again.
  const isReturningToGate = (): boolean => {
    const { migratedFrom, state } = checkout.snapshot.read() ?? {};
    return !!(migratedFrom && state?.pipeline && state.stopReason);
  };
  if (!isReturningToGate() || !(await describeOpen(client, checkout.workflowId))) return;
  await ensureWorker(checkout, external, false);
  const deadline = Date.now() + RESTART_TIMEOUT_MS;
  while (isReturningToGate() && Date.now() < deadline) await sleep(POLL_MS);
}

/** Whether the run's last snapshot shows it as open. Only the server knows for certain. */
export function mayBeOpen(checkout: Checkout): boolean {
  const state = checkout.snapshot.read()?.state;
  return state !== undefined && !isClosed(state);
}
