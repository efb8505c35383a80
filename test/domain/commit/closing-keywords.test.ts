import { expect, test } from 'vitest';
import { withoutClosingKeywords } from '../../../domain/commit/closing-keywords.ts';
import { learnConvention } from '../../../domain/commit/convention.ts';
import { subjectOf, topicOfTasks } from '../../../domain/commit/subject.ts';

test.each([
  ['Fixes #7, closed GH-8', 'Fixes issue #7, closed issue GH-8'],
  ['RESOLVE: me/app#7', 'RESOLVE: issue me/app#7'],
  ['fix https://github.com/me/app/issues/7', 'fix issue https://github.com/me/app/issues/7'],
  ['Fix the prefix #7 (see #8)', 'Fix the prefix #7 (see #8)'],
])('%s becomes %s', (text, safe) => expect(withoutClosingKeywords(text)).toBe(safe));

test.each([
  ["the user's own title", { isUsers: true }, {}, 'T1: Fix #7'],
  ["a planner's title", {}, {}, 'T1: Fix issue #7'],
  ["a builder's suggestion", { isUsers: true }, { suggested: 'Closes #8' }, 'Closes issue #8'],
  ['a template', {}, { template: '{title}, closes #9' }, 'Fix issue #7, closes #9'],
  [
    'a type before a number',
    { title: '#7 is a bug' },
    { configuration: 'commitlint' },
    'fix: issue #7 is a bug',
  ],
])('the subject from %s', (_, topic, { configuration = null, ...choice }, subject) => {
  const convention = learnConvention({ subjects: [], configuration, signOff: false });
  const own = { ...topicOfTasks([{ id: 'T1', title: 'Fix #7' }], ['T1: ']), ...topic };

  expect(subjectOf(own, { convention, template: null, ...choice })).toBe(subject);
});
