import { expect, test } from 'vitest';
import { finalStop } from '../../../domain/pipeline/pipeline.ts';
import { buildGraph } from '../../../domain/plan/graph.ts';
import { newTask } from '../../../domain/plan/task.ts';
import { doneChecks } from '../../../domain/regressions/done-checks.ts';
import {
  behaviourReplaced,
  doneTasksChecked,
  inheritedRegressions,
  regressionReviewStarted,
  taskReopened,
} from '../../../domain/regressions/regression.ts';
import { deadLetterOf } from '../../../domain/reporting/dead-letter-view.ts';
import { stopMessage } from '../../../domain/reporting/text/stop.ts';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import { NO_USAGE } from '../../../domain/run/spending/usage.ts';
import { recordOf } from '../../../domain/run/state.ts';
import { withSchedule } from '../../../domain/run/transitions.ts';
import { nextStep } from '../../../domain/scheduling/next-step.ts';
import { providerRefused } from '../../../domain/scheduling/provider-backoff.ts';
import { BUSY, landed, play, start } from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const regression = {
  taskId: 'T1',
  commit: 'abcdef012',
  brokenBy: ['T2'],
  alsoCheck: ['T2'],
  runId: 'run',
  head: 'head',
};
const found = { regression, checkId: 'id', fingerprint: 'title.text', attempts: 2, landedInThisRun: true };
const failing = { total: 7, listed: [{ taskId: 'T1', cause: 'never_passed', commit: 'abcdef012' }] };

const finished = (changes = {}) => stateOf({ project: { check: 'green', checkedAt: 'head' }, ...changes });
const withFound = (changes) => doneTasksChecked(finished(changes), 'head', { found });
const stepOf = (state, hasDoneChecks = true) =>
  nextStep(
    state,
    { counts: { total: 2, done: 2, skipped: 0, blocked: 0 }, hasDoneChecks, ready: [] },
    'head',
    0,
  );

test('each distinct check of a landed, done task runs once, for the task that landed last', () => {
  const tasks = [
    { id: 'first', verify: 'shared' },
    { id: 'twice', verify: 'own' },
    { id: 'last', verify: 'shared' },
    { id: 'unchecked' },
    { id: 'ticked by hand', verify: 'a' },
    { id: 'skipped', verify: 'b', status: 'skipped' },
  ].map((task) => newTask({ title: task.id, line: 1, status: 'done', ...task }));
  const landings = [['twice'], ['last', 'skipped'], ['deleted'], ['unchecked'], ['twice'], ['first']].map(
    (taskIds, age) => ({ taskIds, age }),
  );
  expect(
    doneChecks(buildGraph(tasks).byId, landings).map(({ task, landing }) => [task.id, landing.age]),
  ).toEqual([
    ['last', 1],
    ['twice', 0],
  ]);
});

test('a plan is done only once its checks have run on the last commit, or if it has none', () => {
  const checkedAt = (commit) => doneTasksChecked(finished(), commit, { failing: null });
  const done = { kind: 'stop', stopReason: { code: 'plan_done', reason: 'done', done: 2, skipped: 0 } };
  expect([stepOf(finished(), false), stepOf(checkedAt('head'))]).toEqual([done, done]);
  for (const state of [finished(), checkedAt('older'), doneTasksChecked(finished(), 'older', { found })])
    expect(stepOf(state)).toEqual({ kind: 'check-done-tasks' });
});

const SPENT = { limits: { tokens: 5 }, usage: { ...NO_USAGE, inputTokens: 5 } };

test.each([
  [{}, { kind: 'review-regression', provider: 'claude' }],
  [{ reviewer: 'codex' }, { kind: 'review-regression', provider: 'codex' }],
  [{ limits: { iterations: 2 }, iterations: 2 }, { kind: 'review-regression' }],
  [{ reviewEnabled: false }, { kind: 'reopen' }],
  [SPENT, { kind: 'reopen' }],
  [{ paused: true }, { kind: 'wait' }],
  [{ stopping: true }, { stopReason: { code: 'stop_requested' } }],
])('a regression in a run with %j leads to %j', (changes, step) => {
  expect(stepOf(withFound(changes))).toMatchObject(step);
});

test('the checks run on a spent token budget, but not after the time is up', () => {
  expect(stepOf(finished(SPENT)).kind).toBe('check-done-tasks');
  const late = finished({ limits: { timeMs: 5 }, clock: { spentMs: 5, since: null } });
  expect(stepOf(late)).toMatchObject({ stopReason: { code: 'budget_spent' } });
});

test('the review waits for a provider in backoff, and starts only once', () => {
  expect(stepOf(providerRefused(withFound(), 'claude', BUSY, 0))).toEqual({ kind: 'wait', until: 5000 });
  const state = withFound({ limits: { parallel: 2 } });
  expect(stepOf(regressionReviewStarted(state, found, stepOf(state), 0).state).kind).toBe('wait');
});

test('a replaced behaviour is remembered by the next run, and the other checks still run', () => {
  const state = behaviourReplaced(withFound(), found);
  expect([stepOf(state).kind, state.edits, state.records]).toEqual(['check-done-tasks', [], []]);
  expect(inheritedRegressions(state.regressions).replaced).toEqual(['id']);
});

test("a reopened task gets new attempts, which must pass the later task's check too", () => {
  const state = taskReopened(withFound({ tasksDone: 2 }), found);
  expect([state.edits, state.tasksDone]).toEqual([[{ taskId: 'T1', reopen: true }], 1]);
  // Until the edit is written, the plan still says that the task is done.
  expect(start(withSchedule(state, { closed: ['T1'], rewritten: [] }))).toMatchObject({
    input: { key: { number: 3 }, alsoCheck: ['T2'] },
    promptContext: { regression },
  });
});

test('a task that is broken again after two repairs is set aside', () => {
  const repaired = (state) => play(taskReopened(state, found), [landed()]);
  const record = recordOf(taskReopened(repaired(repaired(finished())), found), 'T1');
  expect([record.setAside, deadLetterOf(record, '').cause]).toEqual([
    'dead_letter',
    'T2 broke the check of T1 in commit abcdef0, after earlier repairs of that check were undone too',
  ]);
});

test("a hand-in of another task does not raise the limit for a reopened task's builder", () => {
  const state = taskReopened(withFound({ limits: { iterations: 1 } }), found);
  const submit = { kind: 'submit', taskId: 'T3', commit: 'c', alreadyCommitted: false };
  expect(applyCommand(state, submit).limits.iterations).toBe(1);
});

test('the final message of a run and of a pipeline names the checks that no task broke', () => {
  const note =
    "The check of T1 fails, and does not pass on the task's own commit abcdef0 either. In all, 7 checks of done tasks fail.";
  const { stopReason } = stepOf(doneTasksChecked(finished(), 'head', { failing }));
  expect(stopMessage(stopReason)).toBe(`The plan is done: 2 tasks finished. ${note}`);
  expect(stopMessage(finalStop({ job: 'pipeline' }, failing))).toContain(note);
});
