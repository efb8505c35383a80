import { expect, test } from 'vitest';
import { newRecord, withRecovery } from '../../domain/attempt/task-record.ts';
import { readDiagnosis } from '../../domain/recovery/diagnosis.ts';
import { chooseRemedy } from '../../domain/recovery/playbook.ts';
import { budgetStop, withClock } from '../../domain/run/budget.ts';
import { addUsage } from '../../domain/run/usage.ts';
import { circuitBreaker } from '../../domain/scheduling/circuit-breaker.ts';
import { freeProvider, providerRefused, waitingFor } from '../../domain/scheduling/provider-backoff.ts';
import { normalizeFailure } from '../../domain/verification/failure-signature.ts';
import { stateOf } from '../support/state.ts';

const HOUR = 3_600_000;
const diagnosisOf = (fields) => readDiagnosis(JSON.stringify({ summary: 'So.', ...fields }));
const PARTS = [{ title: 'a' }, { title: 'b' }];

test.each([
  ['FAIL /tmp/a1/x.test.js:3:9 (12 ms)', 'FAIL /tmp/b2/x.test.js:7:1 (340 ms)', true],
  [
    '2026-01-02T03:04:05Z error at 0x7ffe12 in 9f8e7d6c',
    '2026-02-03T04:05:06Z error at 0x55aa in 1a2b3c4d',
    true,
  ],
  ['not ok 1 - adds\n  duration_ms: 1.25', 'not ok 1 - adds\n  duration_ms: 0.9', true],
  [
    'ok 1 - a\nFile "x.py", line 3\nAssertionError',
    'ok 1 - a\nok 2 - b\nFile "x.py", line 9\nAssertionError',
    true,
  ],
  ['AssertionError: 3 == 4', 'AssertionError: 5 == 4', false],
  ['FAIL a.test.js', 'FAIL b.test.js', false],
])('%j and %j are one failure: %s', (a, b, same) => {
  expect(normalizeFailure('t', '', a, 'T1') === normalizeFailure('t', '', b, 'T1')).toBe(same);
});

test.each([
  [{ category: 'transient' }, {}, 'retry'],
  [{ category: 'implementation_error', parts: PARTS }, { hasAttemptsLeft: false }, 'split'],
  [
    { category: 'implementation_error', parts: PARTS },
    { hasAttemptsLeft: false, splittable: false },
    'retry',
  ],
  [
    { category: 'implementation_error', parts: [...PARTS, ...PARTS] },
    { tried: ['retry', 'restart'] },
    'give_up',
  ],
  [{ category: 'validation_mismatch', question: 'Which?' }, { tried: ['retry'] }, 'ask'],
  [{ category: 'task_ambiguity', clarification: 'So.' }, { tried: ['reframe'] }, 'retry'],
  [{ category: 'dependency_missing' }, {}, 'block'],
  [{ category: 'dependency_missing', confidence: 'low' }, {}, 'retry'],
  [{ category: 'environment_issue' }, { tried: ['redo_setup'] }, 'give_up'],
])('for %j in %j the playbook says %s', (fields, situation, remedy) => {
  expect(
    chooseRemedy(diagnosisOf(fields), { tried: [], hasAttemptsLeft: true, splittable: true, ...situation }),
  ).toBe(remedy);
});

test('an answer of no known category is no diagnosis', () => {
  expect(diagnosisOf({ category: 'gremlins' })).toBeUndefined();
});

test('with no reset stated, the wait doubles to a quarter of an hour, and a person is asked after six', () => {
  const busy = { kind: 'busy', cause: 'outage', reason: 'down', retryAt: null };
  const waits = [];
  let [state, now] = [stateOf(), 0];
  for (
    state = providerRefused(state, 'claude', busy, now);
    !state.stopReason;
    state = providerRefused(state, 'claude', busy, now)
  ) {
    waits.push(waitingFor(state).until - now);
    now = waitingFor(state).until;
  }

  expect([waits.slice(0, 3), waits.at(-1), Math.floor(now / HOUR)]).toEqual([
    [5000, 10_000, 20_000],
    HOUR / 4,
    6,
  ]);
});

test("a fallback's bad key leaves the run waiting for the first provider's reset", () => {
  const limited = providerRefused(
    stateOf({ providers: ['claude', 'codex'] }),
    'claude',
    { kind: 'busy', retryAt: 50 * HOUR },
    0,
  );
  const state = providerRefused(limited, 'codex', { kind: 'unusable' }, 9 * HOUR);

  expect([state.stopReason, waitingFor(state).until, freeProvider(state, 50 * HOUR)]).toEqual([
    null,
    50 * HOUR,
    'claude',
  ]);
});

test('time spent waiting for a person is not counted, and unpriced tokens cost what the others did', () => {
  const running = withClock(stateOf({ limits: { timeMs: 2 * HOUR } }), 0);
  const resumed = withClock({ ...withClock({ ...running, paused: true }, HOUR), paused: false }, 9 * HOUR);
  expect([9.9, 10].map((hours) => budgetStop(resumed, hours * HOUR)?.reason)).toEqual([undefined, 'budget']);

  const usage = addUsage(
    { inputTokens: 10, outputTokens: 0, costUsd: 1 },
    { inputTokens: 20, outputTokens: 0, costUsd: null },
  );
  expect([3, 3.1].map((costUsd) => budgetStop(stateOf({ usage, limits: { costUsd } }), 0)?.reason)).toEqual([
    'budget',
    undefined,
  ]);
});

test.each([
  ['environment_issue', 'alarm'],
  ['implementation_error', undefined],
])(
  'three tasks set aside for different failures of the category %s stop the run with %s',
  (category, reason) => {
    const recentDeadLetters = ['a', 'b', 'c'];
    const records = recentDeadLetters.map((id) =>
      withRecovery(
        { ...newRecord({ id }), setAside: 'dead_letter', history: [{ failure: { signature: id } }] },
        { diagnosis: diagnosisOf({ category }) },
      ),
    );

    expect(circuitBreaker(stateOf({ recentDeadLetters, records }))?.reason).toBe(reason);
  },
);
