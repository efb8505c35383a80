import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { ROOT } from '../support/sandbox.js';

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Usage: npm run test:plans -- FOLDER');
const args = [
  join(ROOT, 'node_modules/vitest/vitest.mjs'),
  'run',
  '--config',
  'test/samples/vitest.config.js',
];
const env = { ...process.env, PLANS_FOLDER: resolve(process.env.INIT_CWD ?? '.', folder) };
process.exit(spawnSync(process.execPath, args, { cwd: ROOT, env, stdio: 'inherit' }).status ?? 1);
