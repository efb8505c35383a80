import { expect, test } from 'vitest';
import { proofOf, reasonsToReview, reviewFailure } from '../../../domain/verification/proof.ts';

/** A changed candidate whose own check and project check pass, with these differences. */
function judge(
  { hasOwnCheck = true, workAlreadyLanded = false, changed = true, ...differences },
  approval = null,
) {
  const facts = {
    task: { hasOwnCheck, workAlreadyLanded },
    candidate: { changed },
    projectCheck: 'green',
    reviewEach: false,
    concerns: [],
    rewritesTests: false,
    documentationOnly: false,
    projectPassed: true,
    failsWithBaseTests: false,
    ...differences,
  };
  return {
    reasons: reasonsToReview(facts, facts, facts).map(({ code }) => code),
    proof: proofOf(facts, facts, approval),
  };
}
const UNCHECKED = { hasOwnCheck: false, projectPassed: null };

test.each([
  ['its own check', { projectCheck: 'none', projectPassed: null }],
  ['the project check', { hasOwnCheck: false }],
  ['a check, after rewriting tests in a passing project', { rewritesTests: true }],
  ['a check, after its subtasks did all the work', { changed: false, workAlreadyLanded: true }],
])('a task that passes %s is tested, and needs no reviewer', (_, facts) => {
  expect(judge(facts)).toEqual({ reasons: [], proof: 'tested' });
});

test.each([
  ['gate', { concerns: ['a test was skipped'] }],
  ['fails_with_base_tests', { failsWithBaseTests: true }],
  ['tests_rewritten', { rewritesTests: true, projectPassed: false }],
  ['no_changes', { changed: false }],
  ['no_check', UNCHECKED],
  ['review_each', { reviewEach: true }],
])('a reviewer must decide because of %s', (code, facts) => {
  expect(judge(facts).reasons).toEqual([code]);
});

test('a project check that the candidate itself adds proves nothing', () => {
  expect(judge({ hasOwnCheck: false, projectCheck: 'none' }, 'reviewed')).toEqual({
    reasons: ['no_check'],
    proof: 'reviewed',
  });
});

test('documentation lands without a review only in a project that has a check', () => {
  const documentation = { ...UNCHECKED, documentationOnly: true };

  expect(judge(documentation)).toEqual({ reasons: [], proof: 'documentation' });
  expect(judge({ ...documentation, projectCheck: 'none' }).reasons).toEqual(['no_check']);
});

test("a person's approval is the proof only if no check is", () => {
  expect([judge(UNCHECKED, 'approved').proof, judge({}, 'approved').proof]).toEqual(['approved', 'tested']);
});

test('rejections of different tasks have different causes, but missing verdicts have the same one', () => {
  const signatures = (kind) =>
    new Set(
      ['T1', 'T2'].map((id) => reviewFailure(id, { code: 'no_check' }, { kind, reason: id }).signature),
    );

  expect([signatures('rejected').size, signatures('failed').size]).toEqual([2, 1]);
});
