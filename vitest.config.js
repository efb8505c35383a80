import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/contracts/**', 'test/samples/**', 'test/team/**', 'test/views/**'],
    globalSetup: 'test/support/global-setup.js',
    // No test is timed. These limits only end one that hangs.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    // Most tests spend part of their time waiting on processes.
    maxWorkers: 3,
  },
});
