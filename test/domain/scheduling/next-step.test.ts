import { expect, test } from 'vitest';
import { conflictIn } from '../../../domain/attempt/outcome.ts';
import { stopMessage } from '../../../domain/reporting/text/stop.ts';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import { withClock } from '../../../domain/run/spending/budget.ts';
import { NO_USAGE } from '../../../domain/run/spending/usage.ts';
import { STOP_REQUESTED } from '../../../domain/run/stop-reason.ts';
import { projectChecked, withUsage } from '../../../domain/run/transitions.ts';
import { branchIsReserved, nextStep } from '../../../domain/scheduling/next-step.ts';
import { providerRefused } from '../../../domain/scheduling/provider-backoff.ts';
import { BUSY, end, play, refused, start, taskRef, withDeadLetter } from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const GREEN = { check: 'green', checkedAt: 'head' };
const checked = (changes) => stateOf({ project: GREEN, ...changes });

/** The next step in a plan of three tasks, of which `ready` can start. */
function stepOf(state, ready = ['T2'], counts = {}) {
  const schedule = {
    counts: { total: 3, done: 0, skipped: 0, blocked: 0, ...counts },
    ready: ready.map((task) => ({ task: typeof task === 'string' ? taskRef(task) : task, batchedTasks: [] })),
  };
  return nextStep(state, schedule, 'head', 0);
}
const WAIT = { kind: 'wait', until: null };

test('the project check runs before the first attempt, and a failing one does not stop the run', () => {
  expect(stepOf(stateOf())).toEqual({ kind: 'try-project' });
  expect(stepOf(projectChecked(stateOf(), 'head', false))).toMatchObject({ kind: 'attempt', slot: 1 });
});

test.each([
  [GREEN, { stopReason: { code: 'plan_done', done: 2, skipped: 1 } }],
  [{ check: 'none', checkedAt: null }, { stopReason: { code: 'plan_done' } }],
  [{ check: 'red', checkedAt: 'head' }, { stopReason: { code: 'project_red' } }],
  [{ check: 'green', checkedAt: 'older' }, { kind: 'check-project' }],
])('a finished plan is done only if the check passes on its last commit: %j', (project, step) => {
  expect(stepOf(stateOf({ project }), [], { done: 2, skipped: 1 })).toMatchObject(step);
});

test.each([
  [[false, false, false], true],
  [[true, false, false], false],
  [[false, true, false], false],
])(
  'after the results %j, the ending says that the check failed before the run: %s',
  ([first, ...later], says) => {
    const started = {
      ...projectChecked(stateOf(), 'base', first),
      sequence: 1,
    };
    const ended = later.reduce((state, passed) => projectChecked(state, 'head', passed), started);

    expect(stopMessage(stepOf(ended, [], { done: 3 }).stopReason).includes('failed before this run')).toBe(
      says,
    );
  },
);

test('an agent starts only in a free slot, and never on a task that has one', () => {
  const withOne = (parallel) => start(checked({ limits: { parallel } })).state;

  expect(stepOf(withOne(1))).toEqual(WAIT);
  expect(stepOf(withOne(2), ['T1', 'T2'])).toMatchObject({ kind: 'attempt', task: { id: 'T2' }, slot: 2 });
});

test('a run stops only after its agents have ended', () => {
  const { state } = start(checked({ stopping: true, limits: { parallel: 2 } }));

  expect(stepOf(state)).toEqual(WAIT);
  expect(stepOf(end(state, refused())).stopReason).toEqual(STOP_REQUESTED);
});

test('a running attempt counts against the iteration limit', () => {
  const { state } = start(checked({ limits: { parallel: 2, iterations: 1 } }));

  expect(stepOf(state)).toEqual(WAIT);
  expect(stepOf(end(state, refused())).stopReason).toMatchObject({ code: 'iteration_limit', limit: 1 });
});

test('with nothing ready, the stop reason counts what is set aside, blocked and waiting', () => {
  expect(stepOf(withDeadLetter({ project: GREEN }), [], { blocked: 1 }).stopReason).toEqual({
    code: 'tasks_set_aside',
    reason: 'set_aside',
    taskIds: ['T1'],
    blocked: 1,
    waiting: 1,
    action: { code: 'requeue' },
  });
});

test('no agent of any role starts once the budget is spent', () => {
  const state = withDeadLetter({ project: GREEN, diagnoses: true, limits: { tokens: 10 } });

  expect(stepOf(state).kind).toBe('diagnose');
  expect(stepOf(withUsage(state, { ...NO_USAGE, inputTokens: 10 })).stopReason.code).toBe('budget_spent');
});

test('the budget is divided among the agents that are about to start', () => {
  const state = checked({ limits: { parallel: 3, costUsd: 6 } });

  expect([['T1'], ['T1', 'T2']].map((ready) => stepOf(state, ready).allowance.costUsd)).toEqual([6, 3]);
});

test('during a pause, only a diagnosis that a person asked for starts', () => {
  const state = withDeadLetter({ project: GREEN, diagnoses: true, paused: true });

  expect(stepOf(state)).toEqual(WAIT);
  expect(stepOf(applyCommand(state, { kind: 'diagnose', taskId: 'T1' })).kind).toBe('diagnose');
});

test('a stalled task is not diagnosed if no attempt could follow', () => {
  const stalled = (iterations) =>
    play(checked({ diagnoses: true, limits: { iterations } }), [refused(), refused()]);

  expect([stepOf(stalled(3)).kind, stepOf(stalled(2)).kind]).toEqual(['diagnose', 'stop']);
});

test('the circuit breaker stops the run before the next task starts', () => {
  const failAlike = (state, id) => play(state, [refused()], id);
  const state = ['A', 'B', 'C'].reduce(failAlike, checked({ limits: { attemptsPerTask: 1 } }));

  expect(stepOf(state).stopReason.code).toBe('same_failure');
});

test('a wait for the provider ends with its backoff, or with the time budget if that is sooner', () => {
  const waitWith = (timeMs) => stepOf(play(withClock(checked({ limits: { timeMs } }), 0), [BUSY]));

  expect([null, 2000].map(waitWith)).toEqual([5000, 2000].map((until) => ({ kind: 'wait', until })));
});

test("a crew's provider builds its task, and the run's provider replaces it during a backoff", () => {
  const ready = [taskRef('T2', { provider: 'codex' })];

  expect(stepOf(checked(), ready).provider).toBe('codex');
  expect(stepOf(providerRefused(checked(), 'codex', BUSY, 0), ready).provider).toBe('claude');
});

test('the branch is reserved only for a task that runs alone', () => {
  const reserved = (state) => branchIsReserved(start(state).state);
  const parallel = stateOf({ limits: { parallel: 2 } });
  const conflicted = play(parallel, [conflictIn(['a']), conflictIn(['a'])]);

  expect([stateOf(), parallel, conflicted].map(reserved)).toEqual([true, false, true]);
});
