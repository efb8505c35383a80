import { expect, test } from 'vitest';
import { lessonOf } from '../../../domain/attempt/learning.ts';

const modified = (path) => ({ path, kind: 'modified' });
const repair = (more) => ({
  feedback: '$ npm test\nError: unknown column "vat"\n',
  changedBefore: ['src/invoice.ts'],
  changes: [modified('src/invoice.ts')],
  ...more,
});
const USEFUL = { problem: 'Invoices were a cent off', cause: 'Floats', fix: 'Count in integers' };

test("a builder's lesson is kept, but only once", () => {
  const reworded = { ...USEFUL, problem: 'An invoice was a cent off' };

  expect(lessonOf(repair({ reported: USEFUL }), [{ problem: 'A stale cache', fix: 'Hash it' }])).toEqual(
    USEFUL,
  );
  expect(lessonOf(repair({ reported: USEFUL }), [reworded])).toBe(null);
  expect(lessonOf(repair({ reported: USEFUL, changes: [] }), [])).toBe(null);
});

test.each([
  undefined,
  { problem: '…', cause: '…', fix: '…' },
  { problem: 'Invoices were a cent off' },
  { problem: 'The tests failed', fix: 'Fixed the failing test' },
  { problem: 'A syntax error', fix: 'Rewrote invoice.ts' },
  { problem: 'invoice.ts did not parse', cause: 'A missing closing brace', fix: 'Close the function' },
])("a repair of the builder's own work teaches nothing, given %j", (reported) => {
  expect(lessonOf(repair({ reported }), [])).toBe(null);
});

test('a file that must change along with the work is a lesson, unless the failure names it', () => {
  const changes = [modified('db/schema.sql')];

  expect(lessonOf(repair({ changes }), [])).toMatchObject({
    problem: 'After a change to src/invoice.ts, a check failed: Error: unknown column "vat"',
    fix: 'Also update db/schema.sql.',
  });
  for (const more of [
    { feedback: '$ npm test\nError: schema.sql lacks "vat"' },
    { feedback: '$ npm test\n' },
    { changedBefore: [] },
    { changes: [{ path: 'db/schema.sql', kind: 'added' }] },
  ])
    expect(lessonOf(repair({ changes, ...more }), [])).toBe(null);
});
