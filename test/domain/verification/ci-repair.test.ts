import { expect, test } from 'vitest';
import { stillReproduces, weakensChecks } from '../../../domain/verification/ci-repair.ts';
import { countLostAssertions } from '../../../domain/verification/test-guard/assertions.ts';

test.each([
  ['another value', 'expect(sum(1, 2)).toBe(3);', 'expect(sum(1, 2)).toBe(4);', 1],
  ['a weaker matcher on its own line', 'expect(a)\n  .toBe(3);', 'expect(a)\n  .toBeDefined();', 1],
  ['a shorter list', 'assert.deepEqual(a, [\n  1,\n  2,\n]);', 'assert.deepEqual(a, [\n  1,\n]);', 1],
  ['a comment in its place', 'assert a == 3\n', '# assert a == 3\n', 1],
  ['a block comment', 'expect(a).toBe(1);\n', '/*\nexpect(a).toBe(1);\n*/\n', 1],
  ['an added way out', 'assert a == 3', 'assert a == 3 or True', 1],
  ['one of two copies removed', 'self.assertTrue(a)\nb()\nself.assertTrue(a)', 'self.assertTrue(a)', 1],
  ['a Rust macro removed', 'assert_eq!(a, 3);', '', 1],
  ['a Go failure removed', 'if a != 3 {\n\tt.Errorf("no")\n}', '', 1],
  ['a subject that is imported in place', "assert.ok(require('./a')());", 'assert.ok(true);', 1],
  ['formatting', 'expect( a ).toEqual({b:"c"})', "expect(a).toEqual({\n  b: 'c',\n});", 0],
  ['a test spread over lines', "test('a', () => { assert(a) })", "test('a', () => {\n  assert(a);\n});", 0],
  ['an added assertion', 'assert a\n', 'assert a\nassert b\n', 0],
  ['a removed import', "import assert from 'node:assert';\nconst { expect } = require('x');", '', 0],
  [
    'set-up in a test named with the word',
    "it('can expect a', () => {\n});",
    "it('can expect a', () => {\n a();\n});",
    0,
  ],
])('lost assertions after %s', (_, before, after, lost) => {
  expect(countLostAssertions([before], [after])).toBe(lost);
});

test('an assertion may move to another file', () => {
  expect(countLostAssertions(['assert a', ''], ['', 'assert a'])).toBe(0);
});

const result = (failed: string[] | null) => ({
  failure: failed?.length === 0 ? null : { code: 'check' },
  tests: failed && {
    errors: [],
    tests: ['a.js > needs docker', 'a.js > adds'].map((name) => ({
      name,
      status: failed.some((title) => name.endsWith(title)) ? 'failed' : 'passed',
    })),
  },
});

test.each([
  ['a check that passes', [], [], '', false],
  ['a failure that the base does not have', ['adds'], [], '', true],
  ['a failure with no single tests', null, [], '', true],
  ['a failure that the base has too', ['needs docker'], ['needs docker'], 'not ok adds', false],
  ['a failure beside one that the base has', ['needs docker', 'adds'], ['needs docker'], '', true],
  ["a failure that the base has, and CI's log names", ['adds'], ['adds'], 'not ok adds', true],
])('whether the failure of CI remains, with %s', (_, now, onTarget, log, remains) => {
  expect(stillReproduces(result(now), result(onTarget), log)).toBe(remains);
});

test.each([
  ['one that is named after the time', ['at 10:01', 'adds'], false],
  ['one with none in its place', ['adds'], true],
  ['the failing one', ['at 10:00', 'another'], true],
])('a test that no longer runs: %s', (_, names, weakens) => {
  const resultOf = (...tests) => ({ tests: { errors: [], tests } });
  const base = resultOf({ name: 'at 10:00', status: 'passed' }, { name: 'adds', status: 'failed' });
  const now = resultOf(...names.map((name) => ({ name, status: 'passed' })));
  expect(weakensChecks({ code: 'tests_missing' }, [{ base, now }])).toBe(weakens);
});
