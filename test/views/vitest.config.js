export default {
  test: { include: ['test/views/*.test.ts'], testTimeout: 240_000, hookTimeout: 120_000, maxWorkers: 1 },
};
