import { expect, test } from 'vitest';
import { learnConvention, learnFromRefusal } from '../../../domain/commit/convention.ts';
import { subjectOf, topicOfBookkeeping, topicOfTasks } from '../../../domain/commit/subject.ts';

const learned = (configuration, subjects = []) =>
  learnConvention({ configuration, subjects, signOff: false });
const STOCK = learned("export default { extends: ['@commitlint/config-conventional'] }");
const subject = (title, convention, more = {}) =>
  subjectOf(topicOfTasks([{ id: 'T1', title }], ['T1: ']), { convention, template: null, ...more });

test.each([
  ['Add a cart.', 'feat: add a cart'],
  ['Fix the total', 'fix: fix the total'],
  ['S3 upload', 'feat: `S3` upload'],
  ['Update the README', 'docs: update the README'],
  ['OAuth login', 'feat: `OAuth` login'],
  ['fix(cart)!: Drop coupons', 'fix(cart)!: drop coupons'],
  ['note: keep this', 'feat: note: keep this'],
  ['添加购物车', 'feat: 添加购物车'],
])('under stock commitlint, %s becomes %s', (title, expected) => {
  expect(subject(title, STOCK)).toBe(expected);
});

test('the log decides where there is no configuration', () => {
  const styleOf = (...subjects) => subject('Add a cart', learned(null, subjects));

  expect(styleOf()).toBe('T1: Add a cart');
  expect(styleOf('cart: add a row', 'docs: one', 'Start')).toBe('T1: Add a cart');
  expect(styleOf('fix: one', 'feat(a): two', 'Start')).toBe('feat: add a cart');
  expect(styleOf('fix: One', 'feat: Two')).toBe('feat: Add a cart');
});

test("a configuration's types, scopes and length apply, also to the builder's suggestion and to the plan", () => {
  const convention = learned(`rules: {
    'type-enum': [2, 'always', ['add', // new things
      'misc']],
    "scope-empty": [2, "never"], 'scope-enum': [2, 'always', ['web', 'api']],
    'header-max-length': [2, 'always', 30], }`);

  expect(subject('Add a cart', convention, { suggested: 'feat(api): A cart' })).toBe('add(api): a cart');
  expect(subject('x'.repeat(50), convention)).toHaveLength(30);
  expect(subjectOf(topicOfBookkeeping('Update the plan'), { convention, template: null })).toBe(
    'add(web): update the plan',
  );
});

test("a hook's complaints are applied", () => {
  const output = `✖   type must be one of [feature, bugfix] [type-enum]
✖   scope must be one of [ui, db] [scope-enum]
✖   subject must be sentence-case [subject-case]`;

  expect(subject('add a cart', learnFromRefusal(learned(null), output))).toBe('feature(ui): Add a cart');
});

test("a template overrides the builder's suggestion", () => {
  expect(subject('Add $& {id}', learned(null), { template: '[{id}] {title}', suggested: 'x' })).toBe(
    '[T1] Add $& {id}',
  );
});
