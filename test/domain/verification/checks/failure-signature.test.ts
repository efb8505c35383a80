import { expect, test } from 'vitest';
import { normalizeFailure } from '../../../../domain/verification/checks/failure-signature.ts';

test.each([
  ['FAIL /tmp/a1/x.test.js:3:9 (12 ms)', 'FAIL /tmp/b2/x.test.js:7:1 (340 ms)', true],
  [
    '2026-01-02T03:04:05Z error at 0x7ffe12 in 9f8e7d6c',
    '2026-02-03T04:05:06Z error at 0x55aa in 1a2b3c4d',
    true,
  ],
  ['not ok 1 - adds\n  duration_ms: 1.25', 'not ok 1 - adds\n  duration_ms: 0.9', true],
  [
    'ok 1 - a\nFile "x.py", line 3\nAssertionError',
    'ok 1 - a\nok 2 - b\nFile "x.py", line 9\nAssertionError',
    true,
  ],
  ['AssertionError: 3 == 4', 'AssertionError: 5 == 4', false],
  ['FAIL a.test.js', 'FAIL b.test.js', false],
])('%j and %j are one failure: %s', (a, b, same) => {
  expect(normalizeFailure('t', '', a, 'T1') === normalizeFailure('t', '', b, 'T1')).toBe(same);
});
