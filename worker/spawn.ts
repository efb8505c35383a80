import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, renameSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Identity, identify, isAlive, signalPid } from '../activities/process/identity.ts';
import { UserError } from '../domain/errors.ts';
import { packageFile } from '../workspace/files.ts';
import type { Home } from '../workspace/home.ts';

const MAX_LOG_BYTES = 4 << 20;

/** Starts a process that outlives this one and its terminal. */
export function spawnDetached(
  file: string,
  args: readonly string[],
  log: string,
  env: NodeJS.ProcessEnv,
): Identity {
  mkdirSync(dirname(log), { recursive: true, mode: 0o700 });
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(log, `${log}.1`);
  const output = openSync(log, 'a', 0o600);
  const child = spawn(file, args, {
    cwd: dirname(log),
    env,
    detached: true,
    stdio: ['ignore', output, output],
  });
  closeSync(output);
  child.on('error', () => {}).unref();
  const identity = identify(child.pid);
  if (!identity) throw new UserError(`Cannot run ${file}.`, `See ${log}, or run \`ralph doctor\`.`);
  return identity;
}

export function daemonArguments(...args: string[]): string[] {
  return [packageFile('dist/daemon.js'), ...args];
}

export function spawnDaemon(home: Home, args: string[], log: string, env: NodeJS.ProcessEnv): Identity {
  return spawnDetached(process.execPath, daemonArguments(...args), log, { ...env, RALPH_HOME: home.dir });
}

/** SIGKILL is enough: ralph's processes and the server are all built to be ended that way. */
export async function endProcess(identity: Identity | null): Promise<void> {
  while (isAlive(identity)) {
    if (!signalPid(identity.pid, 'SIGKILL')) return;
    await sleep(5);
  }
}
