export default {
  test: { include: ['test/toolchains/*.test.ts'], testTimeout: 300_000, hookTimeout: 300_000, maxWorkers: 2 },
};
