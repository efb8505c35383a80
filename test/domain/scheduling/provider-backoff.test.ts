import { expect, test } from 'vitest';
import {
  freeProvider,
  providerAccepted,
  providerRefused,
  waitingFor,
} from '../../../domain/scheduling/provider-backoff.ts';
import { BUSY, HOUR, start, UNUSABLE } from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const withFallback = (changes) => stateOf({ providers: ['claude', 'codex'], ...changes });
const limited = (state, provider, retryAt) => providerRefused(state, provider, { ...BUSY, retryAt }, 0);

test('with no reset time, the wait doubles up to a quarter of an hour, and a person is asked after six hours', () => {
  const waits = [];
  let now = 0;
  let state = providerRefused(stateOf(), 'claude', BUSY, now);
  while (!state.stopReason && waits.length < 100) {
    waits.push(waitingFor(state).until - now);
    now = waitingFor(state).until;
    state = providerRefused(state, 'claude', BUSY, now);
  }

  expect([waits.slice(0, 3), waits.at(-1), Math.floor(now / HOUR)]).toEqual([
    [5000, 10_000, 20_000],
    HOUR / 4,
    6,
  ]);
  expect(state.stopReason.code).toBe('provider_busy');
});

test('agents that are refused during the same backoff count as one refusal', () => {
  const state = providerRefused(stateOf(), 'claude', BUSY, 0);

  expect(providerRefused(state, 'claude', BUSY, 4999)).toBe(state);
});

test('a reset time is believed for up to eight days', () => {
  const until = (hours) => waitingFor(limited(stateOf(), 'claude', hours * HOUR)).until / HOUR;

  expect([100, 9999].map(until)).toEqual([100, 8 * 24]);
});

test('a fallback takes the work, which returns to the first provider when its backoff ends', () => {
  const state = limited(withFallback(), 'claude', HOUR);

  expect([waitingFor(state), freeProvider(state, HOUR - 1), freeProvider(state, HOUR)]).toEqual([
    undefined,
    'codex',
    'claude',
  ]);
});

test('the run waits for the earliest builder, but always for its reviewer', () => {
  const builders = limited(limited(withFallback({ reviewer: 'gemini' }), 'claude', 2 * HOUR), 'codex', HOUR);
  const all = limited(builders, 'gemini', 3 * HOUR);

  expect([waitingFor(builders).provider, waitingFor(all).provider]).toEqual(['codex', 'gemini']);
  expect([freeProvider(all, 2 * HOUR), freeProvider(all, 3 * HOUR)]).toEqual([undefined, 'claude']);
});

test("a fallback's bad key leaves the run waiting for the first provider's reset", () => {
  const state = providerRefused(limited(withFallback(), 'claude', 50 * HOUR), 'codex', UNUSABLE, 9 * HOUR);

  expect([state.stopReason, waitingFor(state).until, freeProvider(state, 50 * HOUR)]).toEqual([
    null,
    50 * HOUR,
    'claude',
  ]);
});

test("the first provider's bad key stops the run, once the other agents have ended", () => {
  const stop = { code: 'provider_unusable', detail: 'bad key', fix: 'key' };
  const refuse = (state) => providerRefused(state, 'claude', UNUSABLE, 0);

  expect(refuse(withFallback())).toMatchObject({ stopReason: stop, pendingStop: null });
  expect(refuse(start(withFallback()).state)).toMatchObject({ stopReason: null, pendingStop: stop });
});

test('the success of an agent that started before a backoff ended does not clear that backoff', () => {
  const state = limited(stateOf(), 'claude', HOUR);

  expect([HOUR - 1, HOUR].map((since) => providerAccepted(state, 'claude', since).backoffs.length)).toEqual([
    1, 0,
  ]);
});
