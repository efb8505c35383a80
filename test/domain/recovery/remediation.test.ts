import { expect, test } from 'vitest';
import { withRecovery } from '../../../domain/attempt/task-record.ts';
import { personActionFor } from '../../../domain/recovery/dead-letter.ts';
import {
  approvalOf,
  diagnosed,
  diagnosisStarted,
  withNewAttempts,
} from '../../../domain/recovery/remediation.ts';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import {
  diagnose,
  diagnosisOf,
  play,
  refused,
  THREE_REFUSALS,
  withDeadLetter,
} from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const exhausted = (changes) => withDeadLetter({ diagnoses: true, ...changes });
const stalled = (changes) => play(stateOf({ diagnoses: true, ...changes }), [refused(), refused()]);
const send = (state, kind) => applyCommand(state, { kind, taskId: 'T1' });
const EDITS = [
  ['split', { parts: diagnosisOf().parts }, null],
  ['reframe', { clarification: 'This one.' }, null],
  ['block', { status: 'blocked' }, 'blocked'],
];

test.each(EDITS)(
  'the remedy %s changes the plan only with approval, or in an autonomous run',
  (remedy, edit, setAside) => {
    const proposed = diagnose(stalled(), remedy);
    expect(proposed).toMatchObject({ edits: [], records: [{ setAside: 'dead_letter' }] });
    expect(approvalOf(proposed.records[0])).toEqual({ proposal: remedy });

    for (const state of [send(proposed, 'approve'), diagnose(stalled({ autonomous: true }), remedy)]) {
      expect(state.edits).toEqual([{ taskId: 'T1', ...edit }]);
      expect(state.records).toMatchObject([{ setAside, recovery: { remedy: null, tried: [remedy] } }]);
    }
  },
);

test('a remedy gives no attempt beyond the limit, and waits for a requeue', () => {
  const state = diagnose(exhausted({ autonomous: true }), 'restart');

  expect(state.records).toMatchObject([{ setAside: 'dead_letter', recovery: { due: null } }]);
  expect(send(state, 'requeue').records).toMatchObject([{ setAside: null, recovery: { remedy: 'restart' } }]);
});

test('a requeue drops a proposed change of the plan', () => {
  expect(send(diagnose(exhausted(), 'split'), 'requeue').records[0].recovery.remedy).toBeNull();
});

test('after a requeue, remedies can be tried again, except those that changed the task', () => {
  const record = withRecovery(exhausted().records[0], { tried: ['retry', 'split', 'restart', 'reframe'] });

  expect(withNewAttempts(record).recovery.tried).toEqual(['split', 'reframe']);
});

test("a diagnosis's question blocks the task until a person answers", () => {
  const [record] = diagnose(stalled(), 'ask').records;

  expect(record).toMatchObject({ setAside: 'blocked', question: 'Which one?' });
  expect(personActionFor(record)).toEqual({ code: 'answer' });
});

test('a diagnosis that a person asked for never changes the plan or sets an open task aside', () => {
  const asked = (state) => diagnose(send(state, 'diagnose'), 'split');

  expect(asked(stalled({ autonomous: true }))).toMatchObject({ edits: [], records: [{ setAside: null }] });
  expect(asked(exhausted({ autonomous: true }))).toMatchObject({
    edits: [],
    records: [{ setAside: 'dead_letter' }],
  });
});

test('a task that is requeued during its diagnosis stays open', () => {
  expect(diagnose(send(exhausted(), 'requeue'), 'give_up').records[0].setAside).toBeNull();
});

test('recover always reopens the task, even if the diagnosis fails or would block it', () => {
  const state = send(withDeadLetter(), 'recover');
  const failed = diagnosed(state, state.records[0], { kind: 'failed', reason: 'no answer' });

  expect(failed.records[0].setAside).toBeNull();
  expect(diagnose(state, 'block')).toMatchObject({
    edits: [{ status: 'todo' }],
    records: [{ setAside: null }],
  });
});

test("approval prefers the last attempt's work, then a proposal, then earlier work", () => {
  const approvalWith = (number, remedy) => {
    const outcomes = THREE_REFUSALS.map((outcome, index) => ({
      ...outcome,
      approvable: index + 1 === number,
    }));
    return approvalOf(diagnose(play(stateOf({ diagnoses: true }), outcomes), remedy).records[0]);
  };

  expect(approvalWith(3, 'split')).toMatchObject({ work: { key: { number: 3 } } });
  expect(approvalWith(1, 'split')).toEqual({ proposal: 'split' });
  expect(approvalWith(1, 'give_up')).toMatchObject({ work: { key: { number: 1 } } });
});

test('a task can be split only while the project check passes, because subtasks have no checks', () => {
  const contextWith = (check) => {
    const state = exhausted({ project: { check, checkedAt: 'head' } });
    return diagnosisStarted(state, state.records[0], { slot: 1 }, 0).context;
  };

  expect(contextWith('green')).toEqual({ tried: [], hasAttemptsLeft: false, splittable: true });
  expect([contextWith('red').splittable, contextWith('none').splittable]).toEqual([false, false]);
});
