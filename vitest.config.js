import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/**
 * End-to-end tests of rare faults, and of features beyond a plain run. With them, `npm test` would take
 * over ten minutes on two cores.
 */
const EXTRAS = [
  'test/e2e/{agent,agent-models,agent-runs,handoff,views,maintenance,temporal-ui}.test.ts',
  'test/e2e/{pipeline,github,spec,plans,evidence,memory,engine,worker}.test.ts',
  'test/e2e/{proof,check-runs,clean-checkout,task-trouble,dropped-commits,regressions}.test.ts',
  'test/e2e/{trial,morning-after,remediation,limits,several-plans,plan-formats,crashes,footprint}.test.ts',
  'test/e2e/{named-runs,repair,repair-setup,follow,backlog,demo-exit,candidates,tutorial}.test.ts',
  'test/e2e/{checkout,parallel}.test.ts',
  'test/e2e/{safety,cheats}/*.test.ts',
];
/** The code under test has no state, so these files share a process and load their imports once. */
const DOMAIN = ['test/domain/**/*.test.ts'];
const CORE = [
  'test/*.test.ts',
  'test/{workspace,activities,workflows,worker,client,editor,e2e}/**/*.test.ts',
];

/** Starting the slowest files first keeps every core busy until the end. The slowest is listed first. */
const SLOWEST = [
  'e2e/backlog.',
  'e2e/cheats/',
  'e2e/proof.',
  'e2e/pipeline.',
  'e2e/remediation.',
  'e2e/parallel.',
  'e2e/checkout.',
  'e2e/loop.',
  'workflows/loop.',
  'e2e/',
  'workflows/',
  '',
];

class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) =>
      SLOWEST.findIndex((prefix) => moduleId.startsWith(`${import.meta.dirname}/test/${prefix}`));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

// No test is timed. These limits only end one that hangs.
const limits = { testTimeout: 360_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.js',
    // Most tests spend part of their time waiting on processes.
    maxWorkers: 3,
    sequence: { sequencer: SlowestFirst },
    projects: [
      { test: { name: 'domain', include: DOMAIN, isolate: false, ...limits } },
      { test: { name: 'core', include: CORE, exclude: EXTRAS, ...limits } },
      { test: { name: 'extras', include: EXTRAS, ...limits } },
    ],
  },
});
