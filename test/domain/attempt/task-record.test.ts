import { expect, test } from 'vitest';
import { outcomeOfError } from '../../../domain/attempt/outcome.ts';
import { classify, stallOf, withRecovery } from '../../../domain/attempt/task-record.ts';
import { recordOf } from '../../../domain/run/state.ts';
import { play, refused } from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const recordAfter = (outcomes) =>
  recordOf(play(stateOf({ limits: { attemptsPerTask: 99 } }), outcomes), 'T1');
const untouched = (cause) => refused(cause, { touched: false });

test.each([
  ['new files and a new failure', refused('b'), 'partial_progress'],
  ['new files and the same failure', refused('a', { tree: 'other' }), 'failed'],
  ['the files of an earlier attempt', refused('b', { tree: 'tree-a' }), 'no_progress'],
  ['untouched files', untouched('b'), 'no_progress'],
  ['a crash and untouched files', { ...untouched('b'), failure: { agentError: 'killed' } }, 'failed'],
  ["an error in one of ralph's steps", outcomeOfError('disk full'), 'failed'],
])('an attempt with %s is classified by what it did', (_, outcome, expected) => {
  expect(classify(recordAfter([refused('a')]).history, outcome)).toBe(expected);
});

test('a task stalls after two attempts in a row with no progress or with the same failure', () => {
  expect(stallOf(recordAfter([untouched('a')]))).toBeNull();
  expect(stallOf(recordAfter([untouched('a'), untouched('b')]))).toBe('no_progress');
  expect(stallOf(recordAfter([refused('a'), refused('a')]))).toBe('same_failure');
  expect(stallOf(recordAfter([refused('a'), refused('b'), refused('a')]))).toBeNull();
});

test('attempts before a requeue or a diagnosis do not count toward a stall', () => {
  const record = recordAfter([refused('a'), refused('a')]);

  expect(stallOf({ ...record, attemptsBeforeRequeue: 1 })).toBeNull();
  expect(stallOf(withRecovery(record, { diagnosedAt: 1 }))).toBeNull();
});

test('a record counts every attempt but keeps only the latest, so that the state stays small', () => {
  const { attempts, history, earlier } = recordAfter(Array(20).fill(refused()));

  expect(attempts).toBe(20);
  expect(history.map(({ key }) => key.number)).toEqual([15, 16, 17, 18, 19, 20]);
  expect(earlier.map(({ number }) => number)).toEqual([17, 18, 19, 20]);
});
