export default {
  test: {
    include: ['test/upgrade/*.test.ts'],
    globalSetup: ['test/support/global-setup.js', 'test/upgrade/build-release.js'],
    testTimeout: 360_000,
    hookTimeout: 240_000,
    maxWorkers: 3,
  },
};
