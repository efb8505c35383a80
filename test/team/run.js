// Runs the tests of several hosts, in a network of their own.
import { join } from 'node:path';
import { installGitHubDescription } from '../support/github-description/install.js';
import { runIsolated } from '../support/isolation.js';
import { ROOT } from '../support/sandbox.js';

await installGitHubDescription();
const vitest = [process.execPath, join(ROOT, 'node_modules/vitest/vitest.mjs')];
runIsolated([
  ...vitest,
  'run',
  '--config',
  join(ROOT, 'test/team/vitest.config.js'),
  ...process.argv.slice(2),
]);
