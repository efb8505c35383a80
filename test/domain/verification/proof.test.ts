import { expect, test } from 'vitest';
import { newTask } from '../../../domain/plan/task.ts';
import { proofOf, reasonsToReview, reviewFailure, whyUnproved } from '../../../domain/verification/proof.ts';
import { taskProofsOf } from '../../../domain/verification/task-proof.ts';

const ownCheck = (taskId, more = {}) => ({
  taskId,
  command: 'check',
  failsOnBase: true,
  passesWithoutBuildersTests: true,
  flaky: false,
  ...more,
});

function judge(
  { ownChecks = [ownCheck('T1')], ids = ['T1'], onlyChanges = null, concerns = [], reviewEach = false },
  approval = null,
) {
  const facts = { ownChecks, onlyChanges };
  const reasons = reasonsToReview({ reviewEach }, ids, facts, concerns);
  const tested = ids.every((id) => !whyUnproved(facts, id));
  return { reasons: reasons.map(({ code }) => code), proof: proofOf({ tested, reasons }, approval) };
}

test("a check that fails on the base and passes without the builder's tests proves its task, with no reviewer", () => {
  expect(judge({})).toEqual({ reasons: [], proof: 'tested' });
});

test.each([
  [['no_check'], { ownChecks: [] }],
  [['no_changes', 'no_check'], { ownChecks: [], onlyChanges: 'nothing' }],
  [['check_passed_before'], { ownChecks: [ownCheck('T1', { failsOnBase: false })] }],
  [['check_needs_new_tests'], { ownChecks: [ownCheck('T1', { passesWithoutBuildersTests: false })] }],
  [['check_flaky'], { ownChecks: [ownCheck('T1', { flaky: true })] }],
  [['no_check'], { ids: ['T1', 'T2'] }],
])('%j needs an approval, and is unproved without one', (reasons, facts) => {
  expect(judge(facts)).toEqual({ reasons, proof: 'unproved' });
  expect([judge(facts, 'reviewed').proof, judge(facts, 'approved').proof]).toEqual(['reviewed', 'approved']);
});

test.each([
  ['tests_missing', { concerns: [{ code: 'tests_missing' }] }],
  ['review_each', { reviewEach: true }],
])('a task that its check proves is tested only once %s has been judged', (code, facts) => {
  expect(judge(facts)).toEqual({ reasons: [code], proof: 'unproved' });
  expect(judge(facts, 'reviewed').proof).toBe('tested');
});

test('rejections of different tasks or for different reasons have different causes, but missing verdicts have the same one', () => {
  const signatures = (kind) =>
    new Set(
      [
        ['T1', 'a'],
        ['T2', 'a'],
        ['T2', 'b'],
      ].map(([id, reason]) => reviewFailure(id, { code: 'no_check' }, { kind, reason }).signature),
    );

  expect([signatures('rejected').size, signatures('failed').size]).toEqual([3, 1]);
});

test('each task of a commit keeps its own proof, and each criterion what showed it', () => {
  const tasks = [
    newTask({ id: 'T1', title: 'One', line: 1, verify: 'check' }),
    newTask({ id: 'T2', title: 'Two', line: 2, acceptance: ['It adds'] }),
  ];
  const criteria = [{ taskId: 'T2', criterion: 'It adds', met: true, evidence: 'add.js:3' }];
  const verdicts = [{ by: 'reviewer', passed: true, review: { verdict: 'approve', findings: [], criteria } }];
  const facts = { ownChecks: [ownCheck('T1')] };

  expect(taskProofsOf(tasks, 'reviewed', facts, verdicts)).toEqual([
    {
      taskId: 'T1',
      proof: 'tested',
      criteria: [{ criterion: 'One', evidence: '`check` fails before the work and passes after it.' }],
    },
    { taskId: 'T2', proof: 'reviewed', criteria: [{ criterion: 'It adds', evidence: 'add.js:3' }] },
  ]);
  expect(taskProofsOf(tasks.slice(1), 'unproved', facts, [])[0].criteria).toEqual([
    { criterion: 'It adds', evidence: null },
  ]);
});
