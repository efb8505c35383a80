import { SEARCH_ATTRIBUTES } from '../../workflows/shared/messages.ts';
import { isAlive } from '../../workspace/process/identity.ts';
import { choosePort } from '../../workspace/process/ports.ts';
import type { Home } from '../../workspace/store/home.ts';
import { withLock } from '../supervisor/lock.ts';
import { type ServerRecord, serverRecord, serverSupervisorRecord } from '../supervisor/records.ts';
import { spawnDaemon, spawnDetached } from '../supervisor/spawn.ts';
import { prepareDatabase } from './database.ts';

export const DYNAMIC_CONFIG = [
  // The defaults are tuned for many workflows. They add up to a second to every step of a single workflow.
  'history.transferProcessorMaxPollRPS=1000',
  'history.workflowIdReuseMinimalInterval="0s"',
  'history.timerProcessorMaxPollRPS=1000',
  'history.timerProcessorMaxTimeShift="10ms"',
  'system.enableActivityEagerExecution=true',
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  // Otherwise any web page that guessed the port could call the HTTP API.
  'frontend.httpAllowedHosts=["none.invalid"]',
  'frontend.enableServerVersionCheck=false',
];

/**
 * How far the server's heap may grow between garbage collections, in percent. Unlike a memory limit, this does
 * not slow down a server that has many runs.
 */
const GOGC = '50';

export const engineLock = (home: Home): string => home.path('engine', 'start');
export const serverLog = (home: Home): string => home.path('engine', 'server.log');

const hasServerSupervisor = (home: Home): boolean => isAlive(serverSupervisorRecord(home).read());

/** The caller holds the engine lock. */
function startServerSupervisor(home: Home): void {
  if (hasServerSupervisor(home)) return;
  spawnDaemon(home, ['keeper'], home.path('engine', 'keeper.log'), {}, (identity) =>
    serverSupervisorRecord(home).write({ version: 1, ...identity }),
  );
}

/** Starts the server supervisor again if it has been killed. The server supervisor then restarts the server. */
export async function ensureServerSupervisor(home: Home): Promise<void> {
  if (hasServerSupervisor(home) || !serverRecord(home).read()) return;
  await withLock(engineLock(home), async () => startServerSupervisor(home));
}

/** Starts the home's server and its supervisor unless they are running. Does not wait for the server to listen. */
export async function launchEngine(home: Home, binary: string): Promise<ServerRecord> {
  const running = serverRecord(home).read();
  if (isAlive(running) && hasServerSupervisor(home)) return running;
  home.create();
  // The lock is needed because two servers would open the same database without any error.
  return withLock(engineLock(home), async () => {
    const last = serverRecord(home).read();
    const server = isAlive(last) ? last : await launchServer(home, binary, last);
    startServerSupervisor(home);
    return server;
  });
}

async function launchServer(home: Home, binary: string, last: ServerRecord | null): Promise<ServerRecord> {
  const port = await choosePort(last?.port);
  const uiPort = await choosePort(last?.uiPort, [port]);
  const httpPort = await choosePort(undefined, [port, uiPort]);
  const database = prepareDatabase(home);

  const options = {
    '--ip': ['127.0.0.1'],
    '--port': [port],
    '--ui-port': [uiPort],
    '--http-port': [httpPort],
    '--db-filename': [database],
    // NORMAL survives any crash of the server. A power cut may cost the last steps, which are safe to repeat.
    '--sqlite-pragma': ['journal_mode=WAL', 'synchronous=NORMAL'],
    '--log-level': ['error'],
    '--dynamic-config-value': DYNAMIC_CONFIG,
    '--search-attribute': SEARCH_ATTRIBUTES.map((name) => `${name}=Keyword`),
  };
  const args = [
    'server',
    'start-dev',
    '--disable-config-env',
    '--disable-config-file',
    ...Object.entries(options).flatMap(([flag, values]) => values.flatMap((value) => [flag, String(value)])),
  ];
  // The server gets none of the user's keys. Without the umask, its files would be readable by every user.
  const ownerOnly = ['/bin/sh', '-c', 'umask 077; exec "$@"', 'ralph', binary, ...args];
  spawnDetached(ownerOnly, serverLog(home), { HOME: home.dir, GOGC, PATH: process.env.PATH }, (identity) =>
    serverRecord(home).write({ version: 1, ...identity, port, uiPort, binary }),
  );
  return serverRecord(home).read() as ServerRecord;
}
