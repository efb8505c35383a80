import { connect as connectSocket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { isAlive } from '../activities/process/identity.ts';
import { messageOf, UserError } from '../domain/errors.ts';
import { oneLine } from '../domain/text.ts';
import type { Home } from '../workspace/home.ts';
import { readEnds } from '../workspace/mirror/logs.ts';
import { SigningCodec } from './codec.ts';
import { confirmDatabase } from './engine/database.ts';
import { serverLog } from './engine/server.ts';
import { type ServerRecord, serverAddress, serverRecord } from './records.ts';
import type { Target } from './target.ts';

const START_TIMEOUT_MS = 60_000;
/** The keeper gives a server that lost its port to another program a new one. */
const STARTS_TOLERATED = 3;

export function dataConverter(home: Home): DataConverter {
  return { payloadCodecs: [new SigningCodec(home.signingKey())] };
}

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
  const lastWords = readEnds(serverLog(home), 1000).toString().trim().split('\n').at(-1);
  throw new UserError(
    `The Temporal server did not start${lastWords ? `: ${oneLine(lastWords, 400)}` : '.'}`,
    `See ${serverLog(home)}. Deleting temporal.db beside it loses no landed work.`,
  );
}

export async function connectClient(home: Home, { namespace, connection: options }: Target): Promise<Client> {
  try {
    const connection = await Connection.connect(options);
    return new Client({ connection, namespace, dataConverter: dataConverter(home) });
  } catch (error) {
    throw new UserError(
      `Cannot reach Temporal at ${options.address}: ${messageOf(error)}`,
      'Check that the server is up, or unset TEMPORAL_ADDRESS and TEMPORAL_PROFILE to use the embedded one.',
    );
  }
}
