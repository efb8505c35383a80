import { join } from 'node:path';
import { CLIS } from './clis.ts';

const PROVIDERS = 'test/contracts/providers.test.ts';
const project = (test) => ({
  test: { root: join(import.meta.dirname, '../..'), testTimeout: 240_000, hookTimeout: 60_000, ...test },
});

export default {
  test: {
    // The tests spend much of their time waiting for a CLI's retries and timeouts.
    maxWorkers: 2,
    projects: [
      // One file runs on one worker, so the longest file is run separately for each CLI.
      ...Object.keys(CLIS).map((cli) => project({ name: cli, include: [PROVIDERS], provide: { cli } })),
      project({ name: 'others', include: ['test/contracts/*.test.ts'], exclude: [PROVIDERS] }),
    ],
  },
};
