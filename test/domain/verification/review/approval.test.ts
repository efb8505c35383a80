import { expect, test } from 'vitest';
import { isUnrelated } from '../../../../domain/verification/review/approval.ts';

const review = {
  verdict: 'approve',
  findings: [],
  criteria: [{ criterion: 'It adds', met: true, evidence: 'src/main.js:4 calls it' }],
};
const holds = (changedSince, code = 'no_check') =>
  isUnrelated({ reviewed: ['src/add.js', 'ahead.js'], changedSince }, review, [{ code }]);

test('an approval outlasts changes to other files, but not to one that was reviewed or cited', () => {
  expect(holds(['docs/other.md'])).toBe(true);
  expect([holds(['src/add.js']), holds(['ahead.js']), holds(['src/main.js'])]).toEqual([false, false, false]);
});

test('a judgement of failing checks, or that nothing had to change, holds only for the same code', () => {
  for (const code of ['fails_on_both', 'no_changes'])
    expect([holds([], code), holds(['docs/other.md'], code)]).toEqual([true, false]);
});
