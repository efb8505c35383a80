// Which checks and tests run, in which order, and how often.
import { expect, test } from 'vitest';
import { cheapestFirst } from '../../../../domain/verification/checks/check-order.ts';
import { failsAnew, withRepeat } from '../../../../domain/verification/checks/check-result.ts';
import { failAlike, flakyFailuresIn, needsRepeat } from '../../../../domain/verification/checks/flakiness.ts';
import { unaffectedFiles, withLeftOutFiles } from '../../../../domain/verification/checks/test-selection.ts';
import { checkResult as result } from '../../../support/check-results.ts';

test.each([
  ['a first failure', '+a', '-a', 1, [], true],
  ['a second failure', '+a', '-a', 2, [], false],
  ['a flaky test', '+a', '-a', 5, ['a'], true],
  ['a flaky test that always fails now', '+a', '-a', 6, ['a'], false],
  ['a flaky test beside a broken one', '+a +b', '-a -b', 2, ['a'], false],
  ['a flaky test beside one that the base fails', '+a -b', '-a -b', 2, ['a'], true],
  ['what the base fails too', '-a', '-a', 1, ['a'], false],
  ['an output that was chance before', 'green', 'red', 2, ['red'], true],
  ['another output', 'green', 'red again', 2, ['red'], false],
])('whether to repeat %s', async (_name, base, now, runs, known, expected) => {
  const isUnexpected = (failed) => failsAnew(result(base), failed);

  expect(await needsRepeat(result(now), runs, isUnexpected, () => new Set(known))).toBe(expected);
});

test.each([
  ['+a -b', '-b', true],
  ['-a +b', '+a -b', false],
  ['-a', '-a -b', false],
  ['red', 'red again', true],
  ['red', '-a', false],
  ['red', 'green', false],
])('whether "%s" on merged code and "%s" alone are one failure, repeated', (merged, alone, expected) => {
  expect(failAlike(result(merged), result(alone))).toBe(expected);
});

test('a timeout is repeated only once', async () => {
  const timedOut = { ...result('red'), timedOut: true };

  expect(
    await needsRepeat(
      timedOut,
      2,
      () => true,
      () => new Set(['red']),
    ),
  ).toBe(false);
});

test.each([
  ['-a +b', '+a +b', ['a']],
  ['-a -b', '+a -b', ['a']],
  ['red', 'green', ['red']],
  ['red', 'red', []],
])('"%s" and then "%s" show %j to be chance', (first, second, expected) => {
  expect(flakyFailuresIn(result(first), withRepeat(result(first), result(second)))).toEqual(expected);
});

test.each([
  [{ format: 0, lint: 0, build: 0, test: 0 }, 'format lint build test'],
  [{ format: 4, lint: 1, test: 0.1 }, 'format lint test'],
  [{ lint: 90, typecheck: 12, test: 6 }, 'test typecheck lint'],
  [{ format: 1, lint: 90, build: 20, test: 1 }, 'format build test lint'],
  [{ lint: 30, build: 6, test: 300 }, 'lint build test'],
])('checks that took %j seconds run as: %s', (seconds, expected) => {
  const checks = Object.keys(seconds).map((kind) => ({ kind }));
  const onBase = ({ kind }) => ({ failure: null, run: { durationMs: seconds[kind] * 1000 } });

  expect(cheapestFirst(checks, onBase).map(({ kind }) => kind)).toEqual(expected.split(' '));
});

test.each([
  ['a new file', '+a>1 +b>1', '+a>1 +b>1 +c>1', [], ['a', 'b']],
  ['an edited file', '+a>1 +b>1', '+a>1 +b>1', ['b'], ['a']],
  ['an edited helper', '+a>1 +b>1', '+a>1 +b>1', ['helper'], []],
  ['a test that new data adds to an old file', '+a>1 +b>1', '+a>1 +b>1 +b>2', [], ['a']],
  ['a file that no longer runs', '+a>1 +b>1', '+a>1', [], ['a']],
  ['a failure', '+a>1 -b>1 +c>1 !c', '+a>1 -b>1 +c>1 !c', [], ['a']],
])('the files that need not run after %s', (_name, base, now, edited, expected) => {
  expect(unaffectedFiles(result(base), result(now), edited)).toEqual(expected);
});

test('a partial run gets the known results of the other files, unless it fails for no test', () => {
  const known = result('+a>1 +a>2 +b>1');

  expect(withLeftOutFiles(result('~a -b>1'), known).tests).toEqual(result('+a>1 +a>2 -b>1').tests);
  expect(withLeftOutFiles(result('~a +b>1 red'), known)).toBeNull();
  expect(withLeftOutFiles(result('red'), known)).toEqual(result('red'));
});
