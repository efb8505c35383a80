import { expect, test } from 'vitest';
import { describeFacts } from '../../../../domain/reporting/text/facts.ts';
import { describeRedBase, describeTrialResults } from '../../../../domain/reporting/text/red-base.ts';

/** The sentences about new tests, for a suite that `passes` on the candidate and `passed` on the old code. */
function aboutNewTests({ passes = true, passed = false, fixedTests = [], ...names }) {
  const check = { kind: 'test', command: 'make', passesOnBase: passes, passes, flaky: false, testsRun: null };
  const runs = [{ command: 'make', passed }];
  return describeFacts({
    ownChecks: [],
    projectChecks: [check],
    newTests: { runs, failBefore: [], passBefore: [], notRunBefore: [], ...names },
    missingTests: [],
    newFailures: [],
    stillFailing: [],
    fixedTests,
    flakyTests: [],
    strayFiles: [],
    stubs: [],
  }).slice(1);
}

const WHOLE = "With the work's tests and the old code, `make`";

test('a suite that fails on the old code is no evidence if it fails on the new code too', () => {
  expect(aboutNewTests({})).toEqual([`${WHOLE} fails.`]);
  expect(aboutNewTests({ passes: false })).toEqual([
    `${WHOLE} fails. It fails with the new code too, so this does not show that the task was done.`,
  ]);
});

test('a failure on the old code is reported unless the named tests explain it', () => {
  const alwaysPassed = expect.stringContaining('pass on the old code too');

  expect(aboutNewTests({ passBefore: ['a'] })).toEqual([alwaysPassed, `${WHOLE} fails.`]);
  expect(aboutNewTests({ passBefore: ['a'], passed: true })).toEqual([alwaysPassed]);
  expect(aboutNewTests({ passBefore: ['a'], passes: false })).toEqual([alwaysPassed]);
  expect(aboutNewTests({ failBefore: ['a'] })).toEqual([expect.stringContaining('fail on the old code')]);
});

test('a test that already failed on the base is reported as fixed, not as new', () => {
  expect(aboutNewTests({ failBefore: ['old', 'new'], fixedTests: ['old'] })).toEqual([
    'New or changed tests that fail on the old code and pass now (1): "new".',
    'Existing tests that failed before the work and pass now (1): "old".',
  ]);
});

test('the warning about a red base names what the machine may be missing', () => {
  const warning = (context) =>
    describeRedBase(
      { kind: 'test', command: 'make' },
      { tests: null },
      { branch: 'main', reviewEnabled: true, ...context },
    );

  expect(warning({})).not.toMatch(/sandbox|worktreeinclude/);
  expect(warning({ fault: { kind: 'sandbox', name: 'the sandbox hides ~/.aws' } })).toBe(
    `${warning({})} The check may fail because the sandbox hides ~/.aws.`,
  );
  expect(warning({ fault: { kind: 'service', name: 'Redis on port 6379' } })).toContain(
    'cannot connect to Redis',
  );
  expect(warning({ envFiles: ['.env'] })).toContain('If the check needs .env, list that in .worktreeinclude');
});

test("a trial's summary counts what passed, even if a check failed", () => {
  const lint = { failure: { code: 'check' }, tests: null };
  const tests = { failure: null, tests: { tests: [{ name: 'adds', status: 'passed' }], errors: [] } };

  expect(describeTrialResults([lint, tests])).toBe(
    '1 of 2 checks passed in a fresh worktree, with 1 passing test',
  );
  expect(describeTrialResults([tests])).toBe('1 check passed in a fresh worktree, with 1 passing test');
});
