import { expect, test } from 'vitest';
import { attemptEnded } from '../../../domain/attempt/end.ts';
import { failure } from '../../../domain/attempt/failure.ts';
import { conflictIn } from '../../../domain/attempt/outcome.ts';
import { lastFailure, mustRunAlone, stallOf } from '../../../domain/attempt/task-record.ts';
import { diagnosed } from '../../../domain/recovery/remediation.ts';
import { recordOf } from '../../../domain/run/state.ts';
import {
  BUSY,
  end,
  landed,
  play,
  refused,
  start,
  THREE_REFUSALS,
  taskRef,
  UNUSABLE,
} from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const recordAfter = (outcomes, changes) => recordOf(play(stateOf(changes), outcomes), 'T1');

test('a landing frees the slot, drops the record, adds the usage and notes the project check', () => {
  const { state, active } = start(play(stateOf(), [refused()]));
  const usage = { inputTokens: 5, outputTokens: 7, costUsd: 2 };

  expect(attemptEnded(state, active, { outcome: landed(['T1'], { flaky: true }), usage }, 0)).toMatchObject({
    active: [],
    records: [],
    iterations: 2,
    landed: 1,
    tasksDone: 1,
    attemptsSinceLanding: 0,
    flaky: ['T1'],
    usage,
    project: { check: 'green', checkedAt: 'new-head' },
  });
});

test('a landing that did not run the project check says nothing about it', () => {
  expect(play(stateOf(), [landed(['T1'], { projectGreen: null })]).project).toEqual(stateOf().project);
});

test('a task is set aside when its last attempt is refused, and not before', () => {
  expect(recordAfter(THREE_REFUSALS.slice(0, 2)).setAside).toBeNull();
  expect(recordAfter(THREE_REFUSALS)).toMatchObject({ attempts: 3, setAside: 'dead_letter' });
});

test.each([
  { kind: 'stopped' },
  { kind: 'lost' },
  { kind: 'over_budget' },
  { kind: 'stale_base' },
  BUSY,
  UNUSABLE,
])('the outcome $kind uses no attempt', (outcome) => {
  const state = play(stateOf(), [outcome]);

  expect(state).toMatchObject({ iterations: 0, active: [], records: [{ attempts: 0, history: [] }] });
});

test('conflicts do not count against the limit or trigger a diagnosis, and two make the task run alone', () => {
  const conflicts = [conflictIn(['a.js']), conflictIn(['a.js'])];
  const record = recordAfter(conflicts, { diagnoses: true });

  expect([stallOf(record), record.conflictFiles]).toEqual([null, ['a.js']]);
  expect([mustRunAlone(recordAfter(conflicts.slice(1))), mustRunAlone(record)]).toEqual([false, true]);
  expect(recordAfter([...conflicts, refused('a'), refused('b')]).setAside).toBeNull();
  expect(recordAfter([...conflicts, ...THREE_REFUSALS]).setAside).toBe('dead_letter');
});

test.each([
  ['question', 'needs_person', 'Why?'],
  ['blocked', 'blocked', null],
])('a builder that reports "%s" sets its task aside at once', (code, attemptClass, question) => {
  expect(recordAfter([{ kind: 'blocked', failure: failure(code, 'Why?') }])).toMatchObject({
    setAside: 'blocked',
    question,
    history: [{ class: attemptClass }],
  });
});

test('the third host in a row to be lost uses an attempt, and the count starts again', () => {
  const losses = (count) => recordAfter(Array(count).fill({ kind: 'lost' }));

  expect([2, 3, 5, 6].map((count) => losses(count).attempts)).toEqual([0, 1, 1, 2]);
  expect(lastFailure(losses(3)).code).toBe('hosts_lost');
});

test.each([{ kind: 'stopped' }, { kind: 'lost' }, BUSY])(
  'a finished build is not paid for again after the outcome $kind',
  (outcome) => {
    expect(recordAfter([{ ...outcome, recheck: { why: 'finished' } }]).recheck).toEqual({ why: 'finished' });
    expect(recordAfter([outcome]).recheck).toBeNull();
  },
);

test("a refusal during the review backs off the reviewer's provider, not the builder's", () => {
  const backedOff = (outcome) => play(stateOf({ reviewer: 'codex' }), [outcome]).backoffs[0].provider;

  expect([backedOff({ ...BUSY, recheck: { why: 'finished' } }), backedOff(BUSY)]).toEqual([
    'codex',
    'claude',
  ]);
});

test('a batched task whose check fails uses one attempt of its own, while the others land', () => {
  const { state, active } = start(stateOf(), 'T1', { batchedTasks: [taskRef('T2'), taskRef('T3')] });
  const failedTasks = [{ task: taskRef('T3'), failure: failure('check') }];

  expect(end(state, landed(['T1', 'T2'], { failedTasks }))).toMatchObject({
    iterations: 1,
    tasksDone: 2,
    records: [{ taskId: 'T3', attempts: 1, setAside: null, earlier: [active.key] }],
  });
});

test('a diagnosis is due after a stall or the last attempt, unless diagnoses are off or one has failed', () => {
  const due = (outcomes, diagnoses = true) => recordAfter(outcomes, { diagnoses }).recovery.due;
  expect(due([refused('a'), refused('b')])).toBeNull();
  expect(due([refused('a'), refused('a')])).toBe('same_failure');
  expect(due(THREE_REFUSALS)).toBe('exhausted');
  expect(due(THREE_REFUSALS, false)).toBeNull();

  const stalled = play(stateOf({ diagnoses: true }), [refused('a'), refused('a')]);
  const failed = diagnosed(stalled, recordOf(stalled, 'T1'), { kind: 'failed', reason: 'no answer' });
  expect(recordOf(play(failed, [refused('a')]), 'T1').recovery.due).toBeNull();
});
