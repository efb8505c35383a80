import { expect, test } from 'vitest';
import {
  criteriaOf,
  describeObjections,
  evidenceFor,
  parseReview,
  readReview,
  rejectionReason,
} from '../../../../domain/verification/review/review.ts';

const LOGIN = {
  description: '',
  id: 'a',
  title: 'Add login',
  acceptance: ['Accepts a valid token', 'Refuses an expired token'],
};
const LOGOUT = { description: '', id: 'b', title: 'Add logout', acceptance: [] };

const approval = (criteria) => JSON.stringify({ verdict: 'approve', findings: [], criteria });
const met = (criterion, evidence, taskId?) => ({ taskId, criterion, met: true, evidence });

test.each([
  [
    'Fine.\n```json\n{"verdict": "approve", "findings": [{"severity": "P3", "title": "x", "line": "?"}]}\n```',
    'approve',
  ],
  ['{"verdict": "approve", "findings": [{"severity": "P1", "title": "x"}]}', 'reject'],
  ['{"verdict": "approve", "findings": []} On second thought, no.', undefined],
  ['{"verdict": "approve"}', undefined],
  ['I approve.', undefined],
])('the answer %j is the verdict %s', (answer, verdict) => {
  expect(readReview(answer)?.verdict).toBe(verdict);
});

test('a task without acceptance criteria is judged by its title', () => {
  expect([LOGIN, LOGOUT].map(criteriaOf)).toEqual([LOGIN.acceptance, ['Add logout']]);
});

test.each([undefined, null])(
  'an approval whose criteria are %s is valid, and names no evidence',
  (criteria) => {
    const { review } = parseReview(approval(criteria), [LOGIN]);

    expect(review).toEqual({ verdict: 'approve', findings: [] });
    expect(evidenceFor([LOGIN], review)).toEqual([[null, null]]);
  },
);

test.each([
  [[{ criterion: 'Refuses an expired token', met: false, evidence: 'No check' }]],
  [[{ text: 'refuses an expired token.', met: 'No', reason: 'No check', taskId: null }]],
  [[{ name: 'Refuses an expired token', status: 'not_met', evidence: ['No check'] }]],
  [[{ criterion: 2, met: 'partially', evidence: 'No check' }, 'unreadable', null]],
  [[met('1', 'x'), { met: false, evidence: 'No check' }]],
  [[met('1', 'x'), { criterion: '2', met: true, status: 'failed', evidence: 'No check' }]],
  [{ criterion: 'AC2', met: false, evidence: 'No check' }],
  [{ 'Accepts a valid token': true, 'Refuses an expired token': { met: false, evidence: 'No check' } }],
])('the unmet criterion in %j turns an approval into a rejection', (criteria) => {
  const { review } = parseReview(approval(criteria), [LOGIN]);

  expect(review.verdict).toBe('reject');
  expect(rejectionReason(review)).toBe('"Refuses an expired token" is not met');
  expect(describeObjections(review)).toEqual(['Not met: "Refuses an expired token". No check']);
});

test('an unmet criterion that the task does not list rejects the work too', () => {
  const criteria = [met('Add logout', 'x'), { criterion: 'Clears the cookie', met: false }];

  expect(rejectionReason(parseReview(approval(criteria), [LOGOUT]).review)).toBe(
    '"Clears the cookie" is not met',
  );
});

test.each([[{ met: null }], [{ met: 'yes, but only in part' }], [{ met: 0 }], [{}], ['not met'], [null]])(
  'an approval with the unreadable entry %j is no verdict',
  (entry) => {
    expect(parseReview(approval([met('Add logout', 'x'), entry]), [LOGOUT])).toEqual({
      problem: 'its approval has an entry in `criteria` whose `met` is neither true nor false',
    });
  },
);

test.each([
  [[], '"Accepts a valid token", "Refuses an expired token", "Add logout"'],
  [[met('Accepts a valid token', 'x'), met('Add logout', 'x')], '"Refuses an expired token"'],
  [[met('1', 'x'), met('Accepts a valid token', 'x'), met('Add logout', 'x')], '"Refuses an expired token"'],
  [[met('p', 'x', 'a'), met('q', 'x', 'a'), met('z', 'x', 'a')], '"Add logout"'],
])('an approval with only the answers %j is no verdict', (criteria, missing) => {
  expect(parseReview(approval(criteria), [LOGIN, LOGOUT])).toEqual({
    problem: `its approval did not answer for ${missing}`,
  });
});

test('a rejection need not answer for every criterion', () => {
  const answer = {
    verdict: 'reject',
    findings: [{ severity: 'P1', title: 'A stub', file: null }],
    criteria: [7],
  };

  expect(rejectionReason(parseReview(JSON.stringify(answer), [LOGIN]).review)).toBe('A stub');
});

test.each([
  [
    'text',
    [met('Add logout', 'z'), met('Refuses an `expired` token', 'y'), met('accepts a valid token', 'x')],
  ],
  ['part of the text', [met('logout', 'z'), met('expired token', 'y'), met('valid token', 'x')]],
  ['number within a task', [met(1, 'z', 'b'), met('#2', 'y', 'a'), met('1. Valid ones work', 'x', 'a')]],
  ['number across the tasks', [met(3, 'z'), met(1, 'x'), met(2, 'y')]],
  ['order', [met('Good tokens work', 'x'), met('Old tokens fail', 'y'), met('Users can leave', 'z')]],
  ['order within a task', [met(null, 'z', 'b'), met(null, 'x', 'a'), met(null, 'y', 'a')]],
])('answers are matched to criteria by %s', (_, criteria) => {
  const { review } = parseReview(approval(criteria), [LOGIN, LOGOUT]);

  expect(review.verdict).toBe('approve');
  expect(evidenceFor([LOGIN, LOGOUT], review)).toEqual([['x', 'y'], ['z']]);
  expect(evidenceFor([LOGOUT], review)).toEqual([['z']]);
});

test('batched tasks with the same criterion each get their own answer', () => {
  const tasks = ['a', 'b'].map((id) => ({ id, title: id, description: '', acceptance: ['Tests pass'] }));
  const { review } = parseReview(approval([met('Tests pass', 'y', 'b'), met('Tests pass', 'x')]), tasks);

  expect(evidenceFor(tasks, review)).toEqual([['x'], ['y']]);
  expect(evidenceFor(tasks.slice(0, 1), review)).toEqual([['x']]);
});
