// Installs the agent CLIs, then runs the contract tests where nothing but loopback can be reached.
import { execFileSync, spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, temporalBinary } from '../support/sandbox.js';

const here = join(ROOT, 'test/contracts');
const modified = (file) => statSync(join(here, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (modified('package-lock.json') > modified('node_modules/.package-lock.json') + 2000) {
  execFileSync('npm', ['ci', '--prefix', here], { stdio: 'inherit' });
}

const withLoopback = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
const isolation = [
  ['unshare', '--net'],
  ['unshare', '--map-root-user', '--net'],
]
  .map((unshare) => [...unshare, ...withLoopback])
  .find(([file, ...args]) => spawnSync(file, [...args, 'true']).status === 0);
if (!isolation)
  console.warn('No network namespace can be made here. The CLIs still get made-up keys and a local model.');

const vitest = [
  process.execPath,
  join(ROOT, 'node_modules/vitest/vitest.mjs'),
  'run',
  '--config',
  join(here, 'vitest.config.js'),
];
const [file, ...args] = [...(isolation ?? []), ...vitest, ...process.argv.slice(2)];
const env = { ...process.env, RALPH_TEMPORAL_BIN: temporalBinary() };
process.exit(spawnSync(file, args, { cwd: ROOT, env, stdio: 'inherit' }).status ?? 1);
