// Installs the agent CLIs, then runs the contract tests where nothing but loopback can be reached.
import { join } from 'node:path';
import { install } from '../../scripts/install.js';
import { installGitHubDescription } from '../support/github-description/install.js';
import { runIsolated } from '../support/isolation.js';
import { ROOT } from '../support/sandbox.js';

const here = join(ROOT, 'test/contracts');
install(here);
await installGitHubDescription();
const vitest = [process.execPath, join(ROOT, 'node_modules/vitest/vitest.mjs')];
runIsolated([...vitest, 'run', '--config', join(here, 'vitest.config.js'), ...process.argv.slice(2)]);
