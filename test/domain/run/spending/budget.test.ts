import { expect, test } from 'vitest';
import {
  budgetLeft,
  budgetStop,
  deadlineOf,
  shareOf,
  withClock,
  withoutSleep,
} from '../../../../domain/run/spending/budget.ts';
import { addUsage } from '../../../../domain/run/spending/usage.ts';
import { HOUR, start } from '../../../support/reducers.ts';
import { stateOf } from '../../../support/state.ts';

const running = () => withClock(stateOf({ limits: { timeMs: 2 * HOUR } }), 0);

test('time spent waiting for a person is not counted', () => {
  const paused = withClock({ ...running(), paused: true }, HOUR);
  const resumed = withClock({ ...paused, paused: false }, 9 * HOUR);

  expect([deadlineOf(paused), deadlineOf(resumed)]).toEqual([null, 10 * HOUR]);
  expect([9.9, 10].map((hours) => budgetStop(resumed, hours * HOUR)?.reason)).toEqual([undefined, 'budget']);
});

test('during a pause, the clock runs until the last agent has ended', () => {
  expect(deadlineOf(withClock({ ...start(running()).state, paused: true }, HOUR))).toBe(2 * HOUR);
});

test('time that the machine slept is taken off the clock, and only once', () => {
  const awake = withoutSleep(running(), 0, 8 * HOUR, 9 * HOUR);

  expect(budgetLeft(awake, 9 * HOUR).timeMs).toBe(HOUR);
  expect(withoutSleep(awake, 0, 8 * HOUR, 9 * HOUR)).toBe(awake);
});

test('tokens with no reported cost are priced like the others', () => {
  const usage = addUsage(
    { inputTokens: 10, outputTokens: 0, costUsd: 1 },
    { inputTokens: 20, outputTokens: 0, costUsd: null },
  );
  const stopAt = (costUsd) => budgetStop(stateOf({ usage, limits: { costUsd } }), 0);

  expect(stopAt(3)).toEqual({ code: 'budget_spent', reason: 'budget', limit: 'costUsd', amount: 3 });
  expect(stopAt(3.1)).toBeUndefined();
});

test('new agents share only what is neither spent nor reserved by running agents', () => {
  const usage = { inputTokens: 60, outputTokens: 40, costUsd: 2 };
  const idle = stateOf({ usage, limits: { costUsd: 10, tokens: 1000 } });
  const beside = (allowance) => shareOf(start(idle, 'T1', { allowance }).state, 2, 0);

  expect(shareOf(idle, 2, 0)).toEqual({ costUsd: 4, tokens: 450, timeMs: null });
  expect(beside({ costUsd: 4, tokens: 449 })).toEqual({ costUsd: 2, tokens: 225, timeMs: null });
  expect(beside({ costUsd: 8, tokens: 1 })).toBeUndefined();
});
