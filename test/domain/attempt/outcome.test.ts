import { expect, test } from 'vitest';
import { failure } from '../../../domain/attempt/failure.ts';
import {
  afterBuild,
  afterRestore,
  outcomeOfBuild,
  outcomeOfError,
  outcomeOfRecheck,
} from '../../../domain/attempt/outcome.ts';
import { BUSY, landed, taskRef } from '../../support/reducers.ts';

const CHANGED = { commit: 'work', tree: 'tree', changed: true, fromCheckout: false };
const UNCHANGED = { ...CHANGED, changed: false };
const REFUSAL = { kind: 'refused', failure: failure('check', 'a') };
const buildOf = (fields = {}) => ({
  outcome: { kind: 'finished' },
  blocker: null,
  question: null,
  claimsDone: false,
  work: { candidate: CHANGED },
  touched: true,
  ...fields,
});
const crashed = (reason) => ({ kind: 'failed', reason });
const recheckOf = (why, fields) => ({ recheck: { why }, task: taskRef('T1', fields) });

test.each([{ kind: 'finished' }, crashed('timed out'), { kind: 'over_budget' }])(
  "a builder's changes are verified when it ends as $kind",
  (outcome) => {
    expect(afterBuild(buildOf({ outcome }))).toBe(CHANGED);
  },
);

test("a provider's refusal comes before a question, and a question before a blocker", () => {
  const report = { question: 'Which?', blocker: 'No key.' };

  expect(afterBuild(buildOf({ ...report, outcome: BUSY }))).toBe(BUSY);
  expect(afterBuild(buildOf(report))).toEqual({ kind: 'blocked', failure: failure('question', 'Which?') });
  expect(afterBuild(buildOf({ blocker: 'No key.' })).failure).toEqual(failure('blocked', 'No key.'));
});

test('a build with no changes is refused, unless the builder claims that the task is already done', () => {
  const work = { candidate: UNCHANGED };

  expect(afterBuild(buildOf({ work }))).toMatchObject({ failure: { code: 'no_changes' }, tree: null });
  expect(afterBuild(buildOf({ work, claimsDone: true }))).toBe(UNCHANGED);
});

test('files that git cannot commit are refused without verification', () => {
  const work = { failure: failure('unusable_files') };

  expect(afterBuild(buildOf({ work }))).toEqual({ kind: 'refused', ...work, tree: null, touched: true });
});

test('work that the budget cut short can land, and uses no attempt if it is refused', () => {
  const build = buildOf({ outcome: { kind: 'over_budget' } });

  expect(outcomeOfBuild(build, landed())).toEqual(landed());
  expect(outcomeOfBuild(build, REFUSAL)).toEqual({ kind: 'over_budget' });
});

test("a builder's error decides the signature only if it changed nothing, and numbers in it are ignored", () => {
  const signature = (reason, candidate) =>
    outcomeOfBuild(buildOf({ outcome: crashed(reason), work: { candidate } }), REFUSAL).failure.signature;

  expect(signature('idle for 3.5s', UNCHANGED)).toBe(signature('idle for 12s', UNCHANGED));
  expect(signature('idle', UNCHANGED)).not.toBe(signature('killed', UNCHANGED));
  expect(signature('idle', CHANGED)).toBe(REFUSAL.failure.signature);
});

test('an interrupted review leaves the build finished', () => {
  expect(outcomeOfBuild(buildOf(), BUSY)).toEqual({ ...BUSY, recheck: { why: 'finished' } });
});

test.each([
  ['finished', 'refused'],
  ['approved', 'refused'],
  ['submitted', 'refused'],
  ['may_pass', undefined],
  ['new_worktree', undefined],
])('a refused recheck of "%s" work has the outcome %s; with none, a builder continues', (why, kind) => {
  expect(outcomeOfRecheck(recheckOf(why), CHANGED, REFUSAL)?.kind).toBe(kind);
});

test.each([
  ['approved', 'approved'],
  ['submitted', 'submitted'],
  ['may_pass', 'finished'],
])('after an interrupted recheck of "%s" work, the next one is of "%s" work', (why, next) => {
  expect(outcomeOfRecheck(recheckOf(why), CHANGED, BUSY).recheck.why).toBe(next);
});

test('restored work goes to a builder if it conflicts, or if there is nothing to verify', () => {
  const restored = (input, candidate, fields) =>
    afterRestore(input, { candidate, found: true, conflicted: false, ...fields });

  expect(restored(recheckOf('may_pass'), CHANGED)).toBe(CHANGED);
  expect(restored(recheckOf('finished'), CHANGED, { conflicted: true })).toBeUndefined();
  expect(restored(recheckOf('may_pass'), UNCHANGED)).toBeUndefined();
  expect(restored(recheckOf('may_pass', { workAlreadyLanded: true }), UNCHANGED)).toBe(UNCHANGED);
  expect(restored(recheckOf('finished'), UNCHANGED)).toBe(UNCHANGED);
  expect(restored(recheckOf('finished'), UNCHANGED, { found: false })).toBeUndefined();
});

test('errors that differ only in paths and ids have the same signature', () => {
  const [a, b, other] = ['cannot read /a/x in T1', 'cannot read /b/y in T2', 'disk full'].map(
    (message) => outcomeOfError(message).failure.signature,
  );

  expect(a).toBe(b);
  expect(a).not.toBe(other);
});
