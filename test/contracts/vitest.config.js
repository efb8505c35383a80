export default { test: { include: ['test/contracts/*.test.ts'], testTimeout: 240_000, hookTimeout: 60_000 } };
