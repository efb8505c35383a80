import { expect, test } from 'vitest';
import { describeChanges, flatten } from '../../../domain/config/changes.ts';

const changes = (before, now) => describeChanges(flatten(before), flatten(now));

test('tables become dotted names, a list stays one value, and an unset value is left out', () => {
  expect(flatten({ a: { b: { c: 1 }, list: ['x'], unset: undefined, off: null } })).toEqual({
    'a.b.c': '1',
    'a.list': '["x"]',
    'a.off': 'null',
  });
});

test('each setting that was changed, added or removed is named with both values', () => {
  expect(
    changes(
      { defaults: { verify: 'old', parallel: 2, model: 'big' } },
      { defaults: { verify: 'new', parallel: 2 }, review: { each: false } },
    ),
  ).toEqual([
    'verify is now "new" (was "old")',
    'model is now unset (was "big")',
    'review.each is now false (was unset)',
  ]);
});

test("a webhook's address and a file's digest are not shown", () => {
  const settings = (value) => ({ notify: { webhook: value }, 'the prompt file': value });

  expect(changes(settings('one'), settings('two'))).toEqual([
    'notify.webhook has changed',
    'the prompt file has changed',
  ]);
});
