export default {
  test: { include: ['test/team/*.test.ts'], testTimeout: 300_000, hookTimeout: 60_000, maxWorkers: 2 },
};
