export default { test: { include: ['test/samples/*.test.ts'], testTimeout: 120_000 } };
