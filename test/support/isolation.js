import { execFileSync, spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, temporalBinary } from './sandbox.js';

/** Installs a folder's own packages, unless they are up to date. */
export function install(folder) {
  const modified = (file) => statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified('package-lock.json') > modified('node_modules/.package-lock.json') + 2000)
    execFileSync('npm', ['ci', '--prefix', folder], { stdio: ['ignore', 2, 2] });
}

/** Runs a command where nothing but loopback can be reached, and exits with its status. */
export function runIsolated(command) {
  const withLoopback = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  const isolation = [
    ['unshare', '--net'],
    ['unshare', '--map-root-user', '--net'],
  ]
    .map((unshare) => [...unshare, ...withLoopback])
    .find(([file, ...args]) => spawnSync(file, [...args, 'true']).status === 0);
  if (!isolation)
    console.warn(
      'No network namespace can be made here. Programs still get made-up keys and an empty environment.',
    );

  const [file, ...args] = [...(isolation ?? []), ...command];
  const env = { ...process.env, RALPH_TEMPORAL_BIN: temporalBinary() };
  process.exit(spawnSync(file, args, { cwd: ROOT, env, stdio: 'inherit' }).status ?? 1);
}
