import { expect, test } from 'vitest';
import { diagnosisStarted } from '../../../domain/recovery/remediation.ts';
import { withClock } from '../../../domain/run/spending/budget.ts';
import { NO_USAGE } from '../../../domain/run/spending/usage.ts';
import { lastAllowedAttempt, recordOf } from '../../../domain/run/state.ts';
import {
  agentEnded,
  checkFound,
  editsWritten,
  interrupted,
  projectChecked,
  withOutdatedAgentsCancelled,
  withSchedule,
} from '../../../domain/run/transitions.ts';
import { diagnose, HOUR, start, taskRef, withDeadLetter } from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const scheduleOf = (fields) => ({
  counts: null,
  ready: [],
  closed: [],
  rewritten: [],
  outdated: [],
  ...fields,
});

test("a closed task's record is dropped, but only once its agent has ended", () => {
  const state = start(withDeadLetter(), 'T2').state;

  expect(withSchedule(state, scheduleOf({ closed: ['T1', 'T2'] })).records).toMatchObject([{ taskId: 'T2' }]);
});

test('a dead letter that the user rewrites gets new attempts, without the old diagnosis', () => {
  const before = diagnose(withDeadLetter({ diagnoses: true }), 'retry');
  const state = withSchedule(before, scheduleOf({ rewritten: ['T1'] }));

  expect(state.records).toMatchObject([{ setAside: null, recovery: { remedy: null, diagnosis: null } }]);
  expect(lastAllowedAttempt(state, 'T1')).toBe(6);
});

test('a builder is cancelled if any of its tasks is outdated, and a diagnosis only if its task is closed', () => {
  const building = start(withDeadLetter(), 'T2', { batchedTasks: [taskRef('T3')] }).state;
  const { state } = diagnosisStarted(building, recordOf(building, 'T1'), { slot: 2 }, 0);
  const cancelled = (fields) =>
    withOutdatedAgentsCancelled(state, scheduleOf(fields)).active.map((agent) => agent.cancelRequested);

  expect(cancelled({ outdated: ['T1', 'T3'] })).toEqual([true, false]);
  expect(cancelled({ closed: ['T1'] })).toEqual([false, true]);
});

test('an edit that arrives during a sync is kept for the next one', () => {
  const edits = ['T1', 'T2'].map((taskId) => ({ taskId, status: 'skipped' }));

  expect(editsWritten(stateOf({ edits }), 1, []).edits).toEqual([edits[1]]);
});

test('a task whose remedy cannot be written into the plan is set aside again', () => {
  const split = diagnose(withDeadLetter({ diagnoses: true, autonomous: true }), 'split');

  expect(editsWritten(split, 1, []).records[0].setAside).toBeNull();
  expect(editsWritten(split, 1, ['T1']).records[0].setAside).toBe('dead_letter');
});

test("a project's first check counts as failing until it has run, and is found only once", () => {
  const found = checkFound(stateOf({ project: { check: 'none', checkedAt: null } }));

  expect(found.project).toEqual({ check: 'red', checkedAt: null });
  expect(checkFound(projectChecked(found, 'head', true)).project).toEqual({
    check: 'green',
    checkedAt: 'head',
  });
});

test('an agent that a person cancels stops the run; one that the run or its time limit cancels does not', () => {
  const state = withClock(stateOf({ limits: { timeMs: HOUR } }), 0);
  const stops = (cancelRequested, now) =>
    interrupted(state, { cancelRequested }, { kind: 'stopped' }, now).stopping;

  expect([stops(false, 0), stops(true, 0), stops(false, HOUR)]).toEqual([true, false, false]);
});

test('an agent that ends leaves the merge queue, and the others stay', () => {
  const first = start(stateOf());
  const state = { ...start(first.state, 'T2').state, queue: [{ sequence: 1 }, { sequence: 2 }] };

  expect(agentEnded(state, first.active, NO_USAGE)).toMatchObject({
    active: [{ slot: 2 }],
    queue: [{ sequence: 2 }],
  });
});
