import { defineConfig } from 'vitest/config';

/** What is beside the loop and the pipeline. With these, `npm test` would take over ten minutes on two cores. */
const EXTRAS = [
  'test/e2e/cheats/*.test.ts',
  'test/e2e/{agent,agent-models,agent-runs,handoff,views,maintenance}.test.ts',
];
const CORE = [
  'test/*.test.ts',
  'test/{domain,workspace,activities,workflows,worker,client,e2e}/**/*.test.ts',
];

// No test is timed. These limits only end one that hangs.
const limits = { testTimeout: 120_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.js',
    // Most tests spend part of their time waiting on processes.
    maxWorkers: 3,
    projects: [
      { test: { name: 'core', include: CORE, exclude: EXTRAS, ...limits } },
      { test: { name: 'extras', include: EXTRAS, ...limits } },
    ],
  },
});
