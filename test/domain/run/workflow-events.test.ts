import { expect, test } from 'vitest';
import { NO_STATS } from '../../../domain/attempt/attempt.ts';
import { conflictIn } from '../../../domain/attempt/outcome.ts';
import { ANY_LOCAL_RUN } from '../../../domain/reporting/advice.ts';
import { runEventSchema } from '../../../domain/reporting/events.ts';
import { toRunEvent } from '../../../domain/reporting/text/event.ts';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import {
  agentStartedEvent,
  attemptEndedEvents,
  commandEvents,
  diagnosisEndedEvents,
} from '../../../domain/run/workflow-events.ts';
import {
  BUSY,
  diagnose,
  diagnosisOf,
  end,
  landed,
  refused,
  start,
  withDeadLetter,
} from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

function eventsOf(before, outcome) {
  const { state, active } = start(before);
  return attemptEndedEvents(active, end(state, outcome), { outcome, stats: NO_STATS }, 0);
}
const names = (events) => events.map(({ event }) => event);

test("an attempt's first event names its provider only if that is a fallback", () => {
  const eventOn = (provider) => {
    const { state, active } = start(stateOf({ providers: ['claude', 'codex'] }), 'T1', { provider });
    return agentStartedEvent(state, active);
  };

  expect(eventOn('claude')).toMatchObject({ event: 'iteration', attempt: 1, lastAttempt: 3, fallback: null });
  expect(eventOn('codex').fallback).toBe('codex');
});

test.each([
  [landed(), { outcome: 'landed', class: 'complete', landed: ['T1'], proof: 'tested', reason: null }],
  [refused(), { outcome: 'refused', class: 'partial_progress', landed: [], proof: null }],
  [conflictIn(['a.js']), { outcome: 'clashed', class: 'partial_progress' }],
  [{ kind: 'stale_base' }, { outcome: 'outrun', class: null }],
  [BUSY, { outcome: 'busy', class: null, reason: 'down' }],
])('the outcome $kind is reported in the documented form', (outcome, expected) => {
  const event = toRunEvent(eventsOf(stateOf(), outcome)[0], ANY_LOCAL_RUN);

  expect(runEventSchema.parse(event)).toMatchObject({ event: 'iteration_done', ...expected });
});

test('a task is reported as set aside only after the diagnosis that might put it back', () => {
  const limits = { attemptsPerTask: 1 };
  expect(names(eventsOf(stateOf({ limits }), refused()))).toEqual(['attempt_ended', 'task_set_aside']);
  expect(names(eventsOf(stateOf({ limits, diagnoses: true }), refused()))).toEqual(['attempt_ended']);

  const afterSplit = (autonomous) => {
    const after = diagnose(withDeadLetter({ diagnoses: true, autonomous }), 'split');
    const outcome = { kind: 'diagnosed', diagnosis: diagnosisOf(), remedy: 'split' };
    return diagnosisEndedEvents({ key: { taskId: 'T1' } }, after, outcome, 0);
  };
  expect(afterSplit(true)).toMatchObject([{ event: 'diagnosis', applied: true }]);
  expect(afterSplit(false)).toMatchObject([
    { event: 'diagnosis', applied: false },
    { event: 'task_set_aside', action: { code: 'approve_remedy', remedy: 'split' } },
  ]);
});

test('a busy provider is reported as a fallback if another is free, as a wait if not, and not when stopping', () => {
  const after = (changes) => eventsOf(stateOf(changes), BUSY).slice(1);

  expect(after({ providers: ['claude', 'codex'] })).toMatchObject([
    { event: 'fallback', from: 'claude', to: 'codex' },
  ]);
  expect(after({})).toEqual([
    { event: 'waiting', until: new Date(5000).toISOString(), reason: 'down', tries: 1 },
  ]);
  expect(after({ stopping: true })).toEqual([]);
});

test('a pause, a stop or a resume is reported only if it changes the state', () => {
  let state = stateOf();
  const reported = ['pause', 'pause', 'stop', 'resume', 'resume'].map((kind) => {
    const before = state;
    state = applyCommand(state, { kind });
    return names(commandEvents(before, state));
  });

  expect(reported).toEqual([['paused'], [], ['stopping'], ['resumed'], []]);
});
