import { expect, test } from 'vitest';
import {
  compareResults,
  failsAnew,
  testsWith,
  union,
  withRepeat,
} from '../../../../domain/verification/checks/check-result.ts';
import { concernsOf, newTestsOf } from '../../../../domain/verification/checks/comparison.ts';
import { checkResult as result } from '../../../support/check-results.ts';

const SAME = { regressed: false, broken: [], newFailures: [], missing: [], unexplained: false };

test.each([
  ['green stays green', '+a', '+a +b', {}],
  ['green turns red', '+a', '-a', { regressed: true, broken: ['a'] }],
  ['green turns red without naming a test', 'green', 'red', { regressed: true }],
  ['a new test fails on a green base', '+a', '+a -b', { regressed: true, newFailures: ['b'] }],
  ['a test is skipped', '+a +b', '+a ~b', { missing: ['b'] }],
  ['the runner exits early', '+a +b', 'green', { missing: ['a', 'b'] }],
  ['one of two tests with one name goes', '+a +a', '+a', { missing: ['a'] }],
  ['a red base keeps its failure', '+a -b', '+a -b', { stillFailing: ['b'] }],
  ['a red base is fixed', '+a -b', '+a +b', { fixed: ['b'] }],
  ['a failing test is deleted', '+a -b', '+a', { missing: ['b'], fixed: [] }],
  ['one failure is swapped for another', '+a -b', '-a +b', { regressed: true, broken: ['a'] }],
  [
    'a passing file stops loading',
    '+a -b',
    '!file -b',
    { regressed: true, broken: ['a'], missing: ['a'], newFailures: ['file'] },
  ],
  [
    'nothing compiles any more',
    '+a -b',
    'red',
    { regressed: true, broken: ['a'], missing: ['a', 'b'], unexplained: true },
  ],
  ['a passing test is removed from a red base', '+a -b', '-b', { missing: ['a'] }],
  ['a repair lets a failing test run', '+a !file', '+a -b', { newFailures: ['b'] }],
  ['nothing compiles, before or after', '!crate', '!crate', { unexplained: true }],
  ['red stays red without naming a test', 'red', 'red', { unexplained: true }],
  ['the tests pass, and something after them fails', '+a red', '+a red', { unexplained: true }],
])('%s', (_, base, now, expected) => {
  expect(compareResults(result(base), result(now))).toMatchObject({ ...SAME, ...expected });
});

test('a test that moves to another file is not missing, but one that shares its title with an old test is', () => {
  const passing = (...names) => ({
    ...result('green'),
    tests: { tests: names.map((name) => ({ name, status: 'passed' })), errors: [] },
  });
  const base = passing('a.js > adds', 'b.js > adds');

  expect(compareResults(base, passing('c.js > adds', 'b.js > adds')).missing).toEqual([]);
  expect(compareResults(base, passing('b.js > adds')).missing).toEqual(['a.js > adds']);
});

test('only a failure that the base does not have is repeated', () => {
  const repeated = (base, now) => failsAnew(base && result(base), result(now));

  expect([repeated('+a', '-a'), repeated('-a', '-a -b'), repeated(null, 'red')]).toEqual([true, true, true]);
  expect([repeated('-a', '-a'), repeated('red', 'red'), repeated('+a', '+a')]).toEqual([false, false, false]);
});

test.each([
  ['+a -b', '+a +b', { passes: true, flakyTests: ['b'] }],
  ['red', 'green', { passes: true, flakyTests: [] }],
  ['-a +b', '+a -b', { passes: true, flakyTests: ['a', 'b'] }],
  ['-a -b', '-a +b', { passes: false, flakyTests: ['b'] }],
  ['-a +b', '-a -b', { passes: false, flakyTests: ['b'] }],
  ['-a', '+a -b', { passes: false, flakyTests: ['a'] }],
  ['+a -a', '+a -a', { passes: false, flakyTests: [] }],
  ['+a red', '-a', { passes: false, flakyTests: ['a'] }],
])('a run of "%s" and its repeat "%s" give %j', (first, second, expected) => {
  const merged = withRepeat(result(first), result(second));

  expect({ passes: !merged.failure, flakyTests: merged.flakyTests }).toEqual(expected);
  expect(testsWith(merged, 'failed').filter((name) => merged.flakyTests.includes(name))).toEqual([]);
});

test("new and changed tests are sorted by how they do on the base's code", () => {
  const [base, now, before] = [
    '+old +changed -red',
    '+old +changed -red +real +idle +import',
    '+old -changed -red -real +idle !file',
  ].map(result);

  expect(newTestsOf([{ base, now, before }])).toEqual({
    runs: [{ command: 'test', passed: false }],
    failBefore: ['changed', 'real'],
    passBefore: ['idle'],
    notRunBefore: ['import'],
  });
});

test('a removed check, a failing new check and missing tests each need a reviewer', () => {
  const facts = {
    missingTests: ['a'],
    newFailures: [],
    projectChecks: [{ kind: 'build', command: 'build', passesOnBase: null, passes: false }],
  };
  const findings = { gateFindings: [], guardsTests: true, baseChecks: [{ kind: 'lint', command: 'lint' }] };

  expect(concernsOf(facts, findings)).toEqual([
    { code: 'tests_missing', detail: '1' },
    { code: 'check_removed', detail: 'lint' },
    { code: 'new_check_fails', detail: 'build' },
  ]);
  expect(concernsOf(facts, { ...findings, guardsTests: false })).toHaveLength(2);
});

test('tests that share a name each count, and a test that two checks run counts once', () => {
  expect(
    union([
      ['a', 'b'],
      ['a', 'a', 'c'],
    ]),
  ).toEqual(['a', 'b', 'a', 'c']);
});

test("the failure of a flaky test on the base's code is not evidence", () => {
  const base = { ...result('+a'), flakyTests: ['a'] };

  expect(newTestsOf([{ base, now: result('+a +b'), before: result('-a -b') }]).failBefore).toEqual(['b']);
});
