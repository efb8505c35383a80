export default {
  test: {
    include: ['test/upgrade/*.test.ts'],
    globalSetup: ['test/support/global-setup.js', 'test/upgrade/build-release.js'],
    testTimeout: 180_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
  },
};
