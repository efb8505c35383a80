import { connect as connectSocket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, isGrpcServiceError, NamespaceNotFoundError } from '@temporalio/client';
import type { PayloadCodec } from '@temporalio/common';
import { messageOf, UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { isLoopback } from '../../workspace/network/proxy.ts';
import { isAlive } from '../../workspace/process/identity.ts';
import type { Home } from '../../workspace/store/home.ts';
import { readEnds } from '../../workspace/store/run-files/logs.ts';
import { type ServerRecord, serverAddress, serverRecord } from '../supervisor/records.ts';
import { confirmDatabase } from './database.ts';
import { serverLog } from './server.ts';
import type { Target } from './target.ts';

const START_TIMEOUT_MS = 60_000;
/** A start can fail because another program took the port. The server supervisor then tries another port. */
const STARTS_TOLERATED = 3;

/** The next step for the user, by gRPC status: PERMISSION_DENIED, UNAVAILABLE and UNAUTHENTICATED. */
const NEXT_STEPS: Record<number, (namespace: string) => string> = {
  7: (namespace) =>
    `Ask for write access to the namespace ${namespace}, or check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY.`,
  14: () => 'Check that the server is up, then try again.',
  16: () => 'Check TEMPORAL_API_KEY, or the client certificate.',
};

function listens({ uiPort }: ServerRecord): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connectSocket(uiPort, '127.0.0.1', () => resolve(!!socket.destroy()));
    socket.on('error', () => resolve(false));
  });
}

/** Waits for the embedded server to come up. */
export async function embeddedTarget(home: Home): Promise<Target> {
  const died = new Set<number | undefined>();
  for (
    const deadline = Date.now() + START_TIMEOUT_MS;
    Date.now() < deadline && died.size < STARTS_TOLERATED;
  ) {
    const server = serverRecord(home).read();
    const pid = server?.pid;
    if (!isAlive(server)) died.add(pid);
    else if (await listens(server)) {
      confirmDatabase(home);
      return { namespace: 'default', connection: { address: serverAddress(server) } };
    }
    await sleep(20);
  }
  const lastLogLine = readEnds(serverLog(home), 1000).toString().trim().split('\n').at(-1);
  throw new UserError(
    `The Temporal server did not start${lastLogLine ? `: ${oneLine(lastLogLine, 400)}` : '.'}`,
    `See ${serverLog(home)}. You can delete temporal.db in the same folder without losing landed work.`,
  );
}

export async function connectClient(target: Target, codec: PayloadCodec): Promise<Client> {
  const { namespace, connection: options } = target;
  // gRPC would otherwise use `https_proxy` or `http_proxy` even for a server on this machine.
  const channelArgs = isLoopback(options.address.replace(/:\d+$/, '')) ? { 'grpc.enable_http_proxy': 0 } : {};
  try {
    const connection = await Connection.connect({ ...options, channelArgs });
    return new Client({ connection, namespace, dataConverter: { payloadCodecs: [codec] } });
  } catch (error) {
    throw (
      refusalIn(error, target) ??
      new UserError(
        `Cannot reach Temporal at ${options.address}: ${messageOf(error)}`,
        'Check that the server is up and that the TLS settings are right, or unset TEMPORAL_ADDRESS and TEMPORAL_PROFILE to use the embedded server.',
      )
    );
  }
}

/** Converts an error from the server into a UserError, if the user has to fix its cause. */
export function refusalIn(
  error: unknown,
  { namespace, connection: { address } }: Target,
): UserError | undefined {
  if (!(error instanceof Error) || error instanceof UserError) return undefined;
  if (
    error instanceof NamespaceNotFoundError ||
    /^Namespace .* not found/.test(isGrpcServiceError(error) ? error.details : '')
  )
    return new UserError(
      `Temporal at ${address} has no namespace ${oneLine(namespace)}.`,
      'Set TEMPORAL_NAMESPACE to an existing namespace, or create this one with `temporal operator namespace create`.',
    );
  if (!isGrpcServiceError(error)) return refusalIn(error.cause, { namespace, connection: { address } });
  const next = NEXT_STEPS[error.code]?.(namespace);
  return next
    ? new UserError(`Temporal at ${address} rejected the request: ${oneLine(error.details, 300)}`, next)
    : undefined;
}
