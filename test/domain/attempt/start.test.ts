import { expect, test } from 'vitest';
import { failure } from '../../../domain/attempt/failure.ts';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import { recordOf } from '../../../domain/run/state.ts';
import {
  BUSY,
  diagnose,
  end,
  play,
  refused,
  start,
  taskRef,
  withDeadLetter,
} from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const SUBMIT = { kind: 'submit', taskId: 'T1', commit: 'work', alreadyCommitted: false };
const stalled = () => play(stateOf({ diagnoses: true }), [refused('a'), refused('a')]);

test('the next attempt gets the next number, the earlier work and the last failure', () => {
  const first = { runId: 'run', sequence: 1, taskId: 'T1', number: 1 };
  const { input, promptContext } = start(play(stateOf(), [refused('a')]));

  expect(input.key).toEqual({ ...first, sequence: 2, number: 2 });
  expect(input.earlier).toEqual([first]);
  expect(input.recheck).toBeNull();
  expect(promptContext.last).toEqual({ key: first, failure: failure('check', 'a') });
});

test('an attempt that is interrupted many times keeps its number, its first start and its latest', () => {
  const { input } = start(play(stateOf(), Array(6).fill(BUSY)));

  expect(input.key.number).toBe(1);
  expect(input.earlier.map(({ sequence }) => sequence)).toEqual([1, 5, 6]);
});

test('a task with a new title starts from nothing but its hint; one with a new description continues', () => {
  const state = applyCommand(play(stateOf(), [refused()]), { kind: 'requeue', taskId: 'T1', hint: 'Try X.' });
  const [retitled, reworded] = ['other.text', 'title.other'].map((fingerprint) =>
    start(state, taskRef('T1', { fingerprint })),
  );

  expect(retitled.input).toMatchObject({ key: { number: 1 }, earlier: [] });
  expect(retitled.promptContext).toMatchObject({ last: null, hint: 'Try X.' });
  expect(reworded.input.key.number).toBe(2);
});

test('finished work is verified again only if its task still reads the same', () => {
  const state = play(stateOf(), [{ kind: 'stale_base' }]);

  expect(start(state).input.recheck).toEqual({ why: 'finished' });
  expect(start(state, taskRef('T1', { fingerprint: 'title.other' })).input.recheck).toBeNull();
});

test('submitted work is verified once, even for a task that the run has never tried', () => {
  const { state, input } = start(applyCommand(stateOf(), { ...SUBMIT, alreadyCommitted: true }));

  expect(input.recheck).toEqual({ why: 'submitted', commit: 'work', alreadyCommitted: true });
  expect(input.task.workAlreadyLanded).toBe(true);
  expect(start(end(state, refused())).input.recheck).toBeNull();
});

test.each([
  ['retry', 'implementation_error', null, 2],
  ['retry', 'transient', { why: 'may_pass' }, 2],
  ['redo_setup', 'environment_issue', { why: 'new_worktree' }, 2],
  ['restart', 'implementation_error', null, 0],
])('the remedy %s for %s shapes the next attempt, and is then used up', (remedy, category, recheck, kept) => {
  const { state, input, promptContext } = start(diagnose(stalled(), remedy, { category, guidance: 'Do X.' }));

  expect([input.recheck, input.earlier.length]).toEqual([recheck, kept]);
  expect(promptContext.guidance).toBe('It is wrong.\n\nDo X.');
  expect(recordOf(state, 'T1').recovery).toMatchObject({ remedy: null, tried: [remedy] });
});

test('a parent whose subtasks have landed is checked before its first builder only', () => {
  const parent = taskRef('T1', { workAlreadyLanded: true });
  const first = start(stateOf(), parent);

  expect(first.input.recheck).toEqual({ why: 'may_pass' });
  expect(start(end(first.state, refused()), parent).input.recheck).toBeNull();
});

test('a subtask from a split cannot be split again', () => {
  const split = diagnose(withDeadLetter({ diagnoses: true, autonomous: true }), 'split');
  const splittable = (parentId) => recordOf(start(split, taskRef('T2', { parentId })).state, 'T2').splittable;

  expect([splittable('T1'), splittable(null)]).toEqual([false, true]);
});

test('the approach is prepared only for a first attempt, and the summary only in slot 1', () => {
  const state = stateOf({ preparationSteps: ['summary', 'approach'] });

  expect(start(state).input.preparationSteps).toEqual(['summary', 'approach']);
  expect(start(state, 'T1', { slot: 2 }).input.preparationSteps).toEqual(['approach']);
  expect(start(play(state, [refused()])).input.preparationSteps).toEqual(['summary']);
});
