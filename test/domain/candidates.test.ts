import { expect, test } from 'vitest';
import { attemptEnded } from '../../domain/attempt/end.ts';
import { failure } from '../../domain/attempt/failure.ts';
import {
  allowanceLeft,
  candidateChosen,
  finalists,
  withContender,
} from '../../domain/candidates/standings.ts';
import { candidatesStarted } from '../../domain/candidates/start.ts';
import { applyCommand } from '../../domain/run/apply-command.ts';
import { recordOf } from '../../domain/run/state.ts';
import { freeSlotCount } from '../../domain/scheduling/capacity.ts';
import { branchIsReserved } from '../../domain/scheduling/next-step.ts';
import { BUSY, play, refused, taskRef } from '../support/reducers.ts';
import { stateOf } from '../support/state.ts';

const ALLOWANCE = { costUsd: 6, tokens: null, timeMs: null };
const USAGE = { inputTokens: 1, outputTokens: 0, costUsd: 1 };
const three = (changes = {}) => stateOf({ candidates: { count: 3, lastAttemptOnly: false }, ...changes });
const start = (state, more = {}) =>
  candidatesStarted(
    state,
    {
      task: taskRef('T1'),
      batchedTasks: [],
      base: 'head',
      provider: 'claude',
      slot: 1,
      allowance: ALLOWANCE,
      ...more,
    },
    0,
  );
const inputs = (state, more?) => start(state, more).candidates.map(({ input }) => input);
const standing = (...all) =>
  all.reduce(
    (state, one, index) => withContender(state, state.active[index].key, { standing: one }),
    start(three()).state,
  );
const endAll = (before, ...outcomes) =>
  outcomes.reduce(
    (state, outcome) =>
      attemptEnded(state, { ...state.active[0], cancelRequested: true }, { outcome, usage: USAGE }, 0),
    before,
  );
const passed = (doubts = 0) => ({ is: 'passed', tasks: 1, doubts });
const failed = (code) => ({ is: 'failed', failure: failure(code) });

test('candidates share the allowance, and take turns among the providers that are free', () => {
  const backoffs = [{ provider: 'gemini', until: 99, since: 0, times: 1, reason: '' }];
  const state = three({ providers: ['claude', 'gemini', 'codex'], backoffs });

  expect(
    inputs(state).map(({ provider, slot, allowance, key }) => [
      provider,
      slot,
      allowance.costUsd,
      key.number,
    ]),
  ).toEqual([
    ['claude', 1, 2, 1],
    ['codex', 2, 2, 1],
    ['claude', 3, 2, 1],
  ]);
  expect(inputs(state, { provider: 'opencode' }).map(({ provider }) => provider)).toEqual(
    Array(3).fill('opencode'),
  );
});

test('they count as one task, and a command stops them all', () => {
  const { state } = start(three());
  const released = applyCommand(state, { kind: 'release', taskId: 'T1' });

  expect([branchIsReserved(state), freeSlotCount(start(three({ limits: { parallel: 2 } })).state)]).toEqual([
    true,
    1,
  ]);
  expect(released.active.map(({ cancelRequested }) => cancelRequested)).toEqual([true, true, true]);
});

test('there is one candidate before the last attempt if the setting says so, for submitted work, and in an editor', () => {
  const lastOnly = three({ candidates: { count: 3, lastAttemptOnly: true } });
  const submit = { kind: 'submit', taskId: 'T1', commit: 'work', alreadyCommitted: false };

  expect([0, 1, 2].map((used) => inputs(play(lastOnly, Array(used).fill(refused()))).length)).toEqual([
    1, 1, 3,
  ]);
  expect([inputs(applyCommand(three(), submit)).length, inputs(three(), { provider: 'ide' }).length]).toEqual(
    [1, 1],
  );
});

test.each([
  ['one is still being built', [passed(), { is: 'building' }, failed('check')], []],
  ['two have passed', [passed(1), failed('check'), passed()], [3, 1]],
  ['one has passed, and the others have no slot', [{ is: 'waiting' }, passed(), { is: 'waiting' }], [2]],
  ['none has passed, and one has no slot yet', [failed('check'), failed('check'), { is: 'waiting' }], []],
  ['all have failed', [failed('no_changes'), failed('blocked'), failed('check')], [3]],
])('the finalists when %s', (_, standings, numbers) => {
  expect(finalists(standing(...standings), 'T1').map(({ candidate }) => candidate.number)).toEqual(numbers);
});

test('only the chosen candidate uses an attempt, and all are paid for', () => {
  const decided = standing(failed('gate'), failed('check'), failed('gate'));
  const chosen = candidateChosen(decided, finalists(decided, 'T1')[0]);
  const state = endAll(chosen, { kind: 'not_chosen', why: 'not_picked' }, refused(), BUSY);

  expect([state.iterations, state.usage.costUsd, state.backoffs.length]).toEqual([1, 3, 1]);
  expect(recordOf(state, 'T1')).toMatchObject({ attempts: 1, earlier: [{ sequence: 2 }] });
  expect(inputs(state).map(({ earlier }) => earlier.map(({ sequence }) => sequence))).toEqual([
    [2],
    [2],
    [2],
  ]);
});

test('the runners-up are verified in turn, and the attempt is used only when the last is refused', () => {
  const decided = standing(passed(2), passed(), passed(1));
  const loser = { kind: 'not_chosen', why: 'not_picked' };
  let state = endAll(candidateChosen(decided, finalists(decided, 'T1')[0]), loser, refused(), loser);
  const verified = [];
  while (recordOf(state, 'T1').attempts === 0) {
    const { state: started, candidates } = start(state);
    verified.push(candidates.map(({ input }) => [input.earlier[0].sequence, input.recheck.why]));
    state = endAll(started, refused());
  }

  expect(verified).toEqual([[[3, 'finished']], [[1, 'finished']]]);
  expect([state.iterations, inputs(state).length]).toEqual([1, 3]);
});

test.each([
  ['all are still there', 6, 0, 3],
  ['one that dropped out has overspent', 6, 2.5, 0.5],
  ['the run has more than this attempt may use', 60, 2.5, 3],
])('the pick and the chosen candidate get what the attempt has left, if %s', (_, limit, spent, left) => {
  const built = standing(passed(), passed(), passed());
  const state = {
    ...built.active.reduce((state, { key }) => withContender(state, key, { usage: USAGE }), built),
    limits: { ...built.limits, costUsd: limit },
    usage: { ...USAGE, costUsd: spent },
  };
  const [first] = finalists(state, 'T1');

  expect(allowanceLeft(state, first).costUsd).toBe(left);
  // A candidate's allowance includes what its own builder has used.
  expect(candidateChosen(state, first).active[0].allowance.costUsd).toBe(left + USAGE.costUsd);
});

test('after a stop each continues from its own work, even without the setting, and a finished one needs no builder', () => {
  const stopped = (recheck = null) => ({ kind: 'stopped', recheck });
  const state = endAll(start(three()).state, stopped(), stopped({ why: 'finished' }), stopped());

  expect(
    inputs({ ...state, candidates: undefined }).map(({ earlier, recheck }) => [
      earlier[0].sequence,
      recheck?.why,
    ]),
  ).toEqual([
    [1, undefined],
    [2, 'finished'],
    [3, undefined],
  ]);
});

test('a task whose candidates keep losing their hosts uses an attempt in the end', () => {
  const loseAll = (state) => endAll(start(state).state, ...Array(3).fill({ kind: 'lost' }));
  const twice = loseAll(loseAll(three()));

  expect([twice, loseAll(twice)].map((state) => recordOf(state, 'T1').attempts)).toEqual([0, 1]);
});

test('an interrupted attempt goes back to its slot, where its session is', () => {
  const interrupted = endAll(start(stateOf(), { slot: 3 }).state, BUSY);

  expect(inputs(interrupted)[0].slot).toBe(3);
});
