import { spawnSync } from 'node:child_process';
import { ROOT, temporalBinary } from './sandbox.js';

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
  const env = { ...process.env, RALPH_TEMPORAL_BIN: temporalBinary(), ISOLATED: isolation ? '1' : '' };
  process.exit(spawnSync(file, args, { cwd: ROOT, env, stdio: 'inherit' }).status ?? 1);
}
