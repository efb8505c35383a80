// The dashboard in Chromium and the extension in VS Code, where nothing but loopback can be reached.
import { join } from 'node:path';
import { runIsolated } from '../support/isolation.js';
import { ROOT } from '../support/sandbox.js';

const vitest = [process.execPath, join(ROOT, 'node_modules/vitest/vitest.mjs')];
runIsolated([
  ...vitest,
  'run',
  '--config',
  join(import.meta.dirname, 'vitest.config.js'),
  ...process.argv.slice(2),
]);
