import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { recordEndedAttempts } from '../../activities/reporting/ended-attempts.ts';
import { Ledger } from '../../activities/reporting/ledger.ts';
import { failure } from '../../domain/attempt/failure.ts';
import {
  inheritedEntries,
  otherEntriesFor,
  totalsOf,
  withOldEntriesSummed,
} from '../../domain/ledger/entries.ts';
import { planTotals, summarise, taskViews } from '../../domain/reporting/status.ts';
import { snapshotSchema } from '../../domain/run/snapshot.ts';
import { RunFiles } from '../../workspace/store/run-files/layout.ts';
import { removeRun } from '../../workspace/store/run-files/retention.ts';
import { attempt, call } from '../support/ledger.ts';
import { scratchFolder } from '../support/scratch.ts';
import { stateOf } from '../support/state.ts';

const IDLE = { sequence: 99, active: [], stopReason: null };
const task = (id, title = `Do ${id}`) => ({ id, title, status: 'todo', blocker: null });
const usage = (costUsd) => ({ inputTokens: 91, outputTokens: 10, costUsd });

/** One run's ledger, which starts from the `last` snapshot. */
function runOf(runId, plan, last = { tasks: [], otherEntries: [] }) {
  const layout = new RunFiles({ root: scratchFolder() }, { project: '', runId });
  let snapshot = { ...last, tasks: summarise(plan, last.tasks) };
  const run = { layout, spec: { runId }, ledger: new Ledger(layout, runId, snapshot) };
  const key = (sequence, taskId) => ({ runId, sequence, taskId, number: sequence });
  const begin = (folder, at, role = 'build') =>
    run.ledger.beginCall(folder, at, { role, provider: 'claude', model: 'sonnet' });
  return Object.assign(run, {
    key,
    begin,
    spend(folder, at, role, costUsd) {
      begin(folder, at, role);
      run.ledger.endCall(folder, { usage: usage(costUsd) });
    },
    attempt(sequence, taskId, costUsd, ended = {}, after = []) {
      const folder = layout.attempt(key(sequence, taskId));
      run.spend(folder, key(sequence, taskId), 'build', costUsd);
      mkdirSync(folder, { recursive: true });
      writeFileSync(
        join(folder, 'result.json'),
        JSON.stringify({ outcome: { commit: `${runId}-${sequence}` } }),
      );
      const event = {
        n: sequence,
        taskId,
        attempt: sequence,
        outcome: 'landed',
        failure: null,
        landed: [taskId],
      };
      recordEndedAttempts(run, [{ event: 'attempt_ended', ...event, durationMs: 5000, ...ended }, ...after]);
    },
    publish({ progress = IDLE, tasks = snapshot.tasks } = {}) {
      snapshot = run.ledger.apply(tasks, progress, Date.now());
      return snapshot;
    },
    restart() {
      run.ledger = new Ledger(layout, runId, snapshot);
    },
  });
}

const REFUSED = { outcome: 'refused', landed: [], failure: failure('no_changes') };
const costs = ({ tasks }) => taskViews(tasks, null).map(({ costUsd }) => costUsd);
const total = ({ tasks, otherEntries }) => planTotals(tasks, otherEntries).total.costUsd;
const done = ({ tasks }) => tasks.map((one) => ({ ...one, status: 'done', proof: 'tested' }));

test('a task has the sum of every role and run, and its latest commit, even after the folders are pruned', () => {
  const plan = [task('T1'), task('T2')];
  const first = runOf('a', plan);
  first.attempt(1, 'T1', 0.22, REFUSED);
  first.spend(first.layout.diagnosis(first.key(2, 'T1')), first.key(2, 'T1'), 'diagnose', 0.1);
  first.attempt(3, 'T1', 0.22);
  first.spend(join(first.layout.attempt(first.key(3, 'T1')), 'review-1'), first.key(3, 'T1'), 'review', 0.12);
  const last = first.publish();
  removeRun(first.layout.run);
  const second = runOf('b', plan, last);
  second.attempt(1, 'T1', 0.22);
  const [redone, untried] = taskViews(second.publish({ tasks: done(second.publish()) }).tasks, null);

  expect(existsSync(first.layout.run)).toBe(false);
  expect(redone).toMatchObject({ costUsd: 0.88, tokens: 505, commit: 'b-1', estimated: false });
  expect(redone.durationMs).toBeGreaterThanOrEqual(15_000);
  expect(redone.ledger).toMatchObject([
    { outcome: 'refused', cause: 'no_changes', commit: null, costUsd: 0.22 },
    { kind: 'diagnosis', costUsd: 0.1 },
    { outcome: 'landed', commit: 'a-3', costUsd: 0.34, calls: [{ role: 'build' }, { role: 'review' }] },
    { outcome: 'landed', commit: 'b-1' },
  ]);
  expect(untried).toMatchObject({ costUsd: null, tokens: null, durationMs: null, commit: null });
});

test('a repeated activity or a new worker counts nothing twice, and a rebased commit stays', () => {
  const run = runOf('a', [task('T1')]);
  run.attempt(1, 'T1', 1);
  run.ledger.followLandings([{ commit: 'rebased', evidence: { name: 'a/001-T1-attempt-1' } }]);
  const before = run.publish();
  run.restart();
  run.attempt(1, 'T1', 1);

  expect(run.publish()).toEqual(before);
  expect(before.tasks[0].ledger).toMatchObject([{ commit: 'rebased' }]);
});

function interrupt(run, folder, key) {
  run.begin(folder, key);
  mkdirSync(folder, { recursive: true });
  const message = { id: '1', model: 'claude-haiku-4-5', usage: { input_tokens: 1e6 }, content: [] };
  writeFileSync(join(folder, 'invocation.json'), '{"provider": "claude"}');
  writeFileSync(join(folder, 'transcript.log'), `${JSON.stringify({ type: 'assistant', message })}\n`);
}

test('an interrupted agent is counted from its transcript, but not while it runs', () => {
  const run = runOf('a', [task('T1')]);
  const key = run.key(1, 'T1');
  interrupt(run, run.layout.attempt(key), key);
  interrupt(run, join(run.layout.run, '002-plan-call'), run.key(2, 'plan'));

  expect(total(run.publish({ progress: { ...IDLE, sequence: 0 } }))).toBeNull();
  expect(total(run.publish({ progress: { ...IDLE, active: [{ key }] } }))).toBeNull();
  expect(total(run.publish())).toBe(1);
  expect(run.publish({ progress: { ...IDLE, stopReason: {} } })).toMatchObject({
    tasks: [
      {
        ledger: [{ outcome: 'stopped', calls: [{ model: 'claude-haiku-4-5', usage: { estimated: true } }] }],
      },
    ],
    otherEntries: [{ kind: 'call', calls: [{ usage: { costUsd: 1 } }] }],
  });
});

test("another host counts what a lost host had sent of its agent's usage", () => {
  const [lost, other] = [runOf('a', [task('T1')]), runOf('a', [task('T1')])];
  const key = lost.key(1, 'T1');
  lost.ledger.onWrite = (path) => cpSync(path, path.replace(lost.layout.run, other.layout.run));
  interrupt(lost, lost.layout.attempt(key), key);
  lost.ledger.updateCall(lost.layout.attempt(key));

  expect(costs(other.publish())).toEqual([1]);
});

test('the tasks of a batch share its figures', () => {
  const run = runOf('a', [task('T1'), task('T2'), task('T3')]);
  const failed = { event: 'batched_task_failed', taskId: 'T3', failure: failure('check', 'its check fails') };
  run.attempt(1, 'T1', 0.9, { landed: ['T1', 'T2'] }, [failed]);
  const { tasks } = run.publish();

  expect(
    taskViews(tasks, null).map(({ ledger: [one] }) => [one.costUsd, one.tokens, one.commit, one.cause]),
  ).toEqual([
    [0.3, 35, 'a-1', null],
    [0.3, 33, 'a-1', null],
    [0.3, 33, null, 'check'],
  ]);
});

test('a new task with an old id inherits nothing; the plan keeps that cost unless it is wholly new', () => {
  const run = runOf('a', [task('T1'), task('T2')]);
  run.attempt(1, 'T1', 1);
  run.attempt(2, 'T2', 2);
  const last = run.publish();
  const edited = summarise([task('T1'), task('T2', 'Something else')], last.tasks);
  const rewritten = summarise([task('T1', 'New'), task('T2', 'Newer')], last.tasks);

  expect([costs({ tasks: edited }), totalsOf(otherEntriesFor(edited, last)).usage.costUsd]).toEqual([
    [1, null],
    2,
  ]);
  expect([costs({ tasks: rewritten }), otherEntriesFor(rewritten, last)]).toEqual([[null, null], []]);
  run.publish({ tasks: edited });
  run.restart();
  expect([costs(run.publish()), total(run.publish())]).toEqual([[1, null], 3]);
});

test("a task that only the run's branch has gets its entries back, and one that stays away is summed", () => {
  const plan = [task('T1'), task('T2')];
  const first = runOf('a', plan);
  first.attempt(1, 'T1', 1);
  first.attempt(2, 'T2', 2);
  const last = first.publish();
  const tasks = summarise([task('T1')], last.tasks);
  const second = runOf('b', [task('T1')], { tasks, otherEntries: inheritedEntries(tasks, last) });

  expect(inheritedEntries(tasks, second.publish())).toMatchObject([{ kind: 'sum' }]);
  expect(second.publish({ tasks: summarise(plan, tasks) })).toEqual(last);
});

test("a task's ledger is bounded, and keeps its totals", () => {
  const ledger = Array(200).fill(attempt('busy', [call('build', 0.5)]));
  const bounded = withOldEntriesSummed({ ...task('T1'), ledger }).ledger;

  expect([bounded.length, totalsOf(bounded)]).toEqual([31, totalsOf(ledger)]);
});

test('a snapshot without a ledger keeps its total, and one with a ledger keeps the mark of an estimate', () => {
  const stored = { version: 2, revision: 1, updatedAt: 1, announcing: false, planDigest: '' };
  const tasks = [{ ...task('T1'), attempts: 1, proof: 'tested' }];
  const read = snapshotSchema.parse({
    ...stored,
    tasks,
    state: stateOf({ usage: { ...usage(2), estimated: true } }),
  });

  expect([costs(read), total(read), read.state.usage.estimated]).toEqual([[null], 2, true]);
  expect(snapshotSchema.parse(read)).toEqual(read);
});
