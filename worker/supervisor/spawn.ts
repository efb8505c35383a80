import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, renameSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../domain/errors.ts';
import { packageFile } from '../../workspace/files.ts';
import { type Identity, identify, isAlive, signalPid } from '../../workspace/process/identity.ts';
import type { Home } from '../../workspace/store/home.ts';

const MAX_LOG_BYTES = 4 << 20;

/**
 * Starts a process that outlives the caller. The process waits until `record` has stored its pid, so killing
 * the caller at any moment cannot leave an unrecorded process behind.
 */
export function spawnDetached(
  argv: readonly string[],
  log: string,
  env: NodeJS.ProcessEnv,
  record: (identity: Identity) => void,
): void {
  mkdirSync(dirname(log), { recursive: true, mode: 0o700 });
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(log, `${log}.1`);
  const output = openSync(log, 'a', 0o600);
  const child = spawn('/bin/sh', ['-c', 'read -r go && exec "$@" </dev/null', 'ralph', ...argv], {
    cwd: dirname(log),
    env,
    detached: true,
    stdio: ['pipe', output, output],
  });
  closeSync(output);
  child.on('error', () => {}).unref();
  try {
    const identity = identify(child.pid);
    if (!identity) throw new UserError(`Cannot run ${argv[0]}.`, `See ${log}, or run \`ralph doctor\`.`);
    record(identity);
    child.stdin?.write('go\n');
  } finally {
    child.stdin?.on('error', () => {}).end();
  }
}

/** A supervisor mostly sleeps, so it trades speed for memory. */
const SUPERVISOR_FLAGS = ['--optimize-for-size', '--no-opt'];
/** By default, each of a worker's two threads keeps 32 MB or more for new objects. A smaller space is as fast. */
const WORKER_FLAGS = ['--max-semi-space-size=2'];

/** Node's arguments for a role of client/daemon.ts. The flags are not in NODE_OPTIONS, which agents would inherit. */
export function daemonArguments(...args: string[]): string[] {
  return [
    ...(args[0] === 'worker' ? WORKER_FLAGS : SUPERVISOR_FLAGS),
    packageFile('dist/daemon.js'),
    ...args,
  ];
}

export function spawnDaemon(
  home: Home,
  args: string[],
  log: string,
  env: NodeJS.ProcessEnv,
  record: (identity: Identity) => void,
): void {
  const argv = [process.execPath, ...daemonArguments(...args)];
  spawnDetached(argv, log, { ...env, RALPH_HOME: home.dir }, record);
}

/** Kills the process and waits until it is gone. ralph's processes and the server all recover from SIGKILL. */
export async function endProcess(identity: Identity | null): Promise<void> {
  while (isAlive(identity)) {
    if (!signalPid(identity.pid, 'SIGKILL')) return;
    await sleep(5);
  }
}
