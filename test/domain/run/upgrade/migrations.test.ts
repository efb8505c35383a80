import { expect, test } from 'vitest';
import { snapshotSchema } from '../../../../domain/run/snapshot.ts';
import { migrateSnapshot, migrateSpec } from '../../../../domain/run/upgrade/migrations.ts';
import { stateForRestart } from '../../../../domain/run/upgrade/restart.ts';

const NO_BUDGET = { costUsd: null, tokens: null, timeMs: null };
const key = (taskId, sequence, number = 1) => ({ runId: 'run', sequence, taskId, number });
const usage = (costUsd) => ({ inputTokens: 100, outputTokens: 10, costUsd });
const ENDING = { reason: 'set_aside', message: 'T1 is set aside.', next: 'Requeue it.' };

const record = (taskId, changes = {}) => ({
  taskId,
  fingerprint: 'a.b',
  attempts: 0,
  forgiven: 0,
  clashes: 0,
  contested: [],
  earlier: [],
  history: [],
  setAside: null,
  question: null,
  hint: null,
  splittable: true,
  recheck: null,
  recovery: { due: null, tried: [], diagnosedAt: 0, count: 0, diagnosis: null, failure: null, remedy: null },
  ...changes,
});

const agent = (role, taskId, sequence) => ({
  role,
  key: key(taskId, sequence),
  slot: sequence,
  origin: 'abc',
  allowance: NO_BUDGET,
  provider: 'claude',
  title: taskId,
  companions: [],
  since: 1000,
  released: false,
});

/** A snapshot in format 1, with these changes to its state. */
const stored = (changes = {}) => ({
  version: 1,
  revision: 7,
  updatedAt: 5000,
  announcing: false,
  planDigest: '',
  tasks: [],
  state: {
    runId: 'run',
    startedAt: 0,
    providers: ['claude'],
    reviewer: null,
    reviewEach: false,
    preludes: ['approach'],
    autonomous: false,
    diagnoses: true,
    hooks: [],
    notifies: false,
    limits: { ...NO_BUDGET, iterations: null, attemptsPerTask: 3, parallel: 3 },
    clock: { spentMs: 500, since: 1000 },
    sequence: 3,
    iterations: 2,
    landed: 0,
    tasksDone: 0,
    fruitless: 2,
    usage: usage(1),
    counts: null,
    active: [],
    queue: [{ sequence: 1 }],
    records: [],
    edits: [{ taskId: 'T9', status: 'skipped' }],
    project: { check: 'green', checkedAt: 'abc' },
    undelivered: null,
    holds: [],
    deaths: [],
    flaky: [],
    pipeline: null,
    paused: true,
    stopping: false,
    halt: null,
    ending: null,
    ...changes,
  },
});

const read = (changes) => snapshotSchema.parse(stored(changes)).state;

test('a snapshot keeps its counts, pause and pending edits, and is marked as migrated', () => {
  expect(snapshotSchema.parse(stored({ undelivered: 'The checkout is dirty.' }))).toMatchObject({
    version: 2,
    migratedFrom: 1,
    revision: 7,
    state: {
      preparationSteps: ['approach'],
      attemptsSinceLanding: 2,
      paused: true,
      edits: [{ taskId: 'T9', status: 'skipped' }],
      undelivered: { code: 'blocked', detail: 'The checkout is dirty.' },
      queue: [],
    },
  });
});

test('a dead letter keeps its attempts and the words of its failure', () => {
  const history = [{ key: key('T1', 1), class: 'failed', reason: 'it is red', signature: 'red', tree: null }];
  const changes = {
    attempts: 4,
    forgiven: 1,
    clashes: 2,
    contested: ['a'],
    history,
    setAside: 'dead_letter',
  };

  expect(read({ records: [record('T1', changes)], deaths: ['T1'], ending: ENDING })).toMatchObject({
    recentDeadLetters: ['T1'],
    stopReason: { code: 'migrated', ...ENDING },
    records: [
      {
        attempts: 4,
        attemptsBeforeRequeue: 1,
        conflicts: 2,
        conflictFiles: ['a'],
        hostsLost: 0,
        setAside: 'dead_letter',
        history: [{ failure: { code: 'migrated', detail: 'it is red', signature: 'red' } }],
      },
    ],
  });
});

test.each([
  ['plain', 'may_pass'],
  ['setup', 'new_worktree'],
  ['review', 'finished'],
  ['approved', 'approved'],
])('the recheck %s becomes %s', (recheck, why) => {
  expect(read({ records: [record('T1', { recheck })] }).records[0].recheck).toEqual({ why });
});

test('a pipeline keeps its phase and its pull requests', () => {
  const pipeline = {
    id: 'run',
    job: 'pipeline',
    route: ['loop', 'scm', 'end'],
    phase: 'end',
    log: [],
    fixRoundsLeft: 1,
    refillsLeft: 0,
    approved: null,
    force: false,
    unfinished: ENDING,
    review: null,
    delivery: { urls: ['https://example.invalid/1'], message: 'Opened.' },
  };

  expect(read({ pipeline }).pipeline).toMatchObject({
    phase: 'end',
    unfinished: { code: 'migrated', ...ENDING },
    publication: { urls: ['https://example.invalid/1'], detail: 'Opened.' },
  });
});

test('data in any other format is left as it is', () => {
  for (const data of [null, { version: 2 }, { version: 3, state: stored().state }, { version: 1 }]) {
    expect(migrateSnapshot(data)).toBe(data);
    expect(migrateSpec(data)).toBe(data);
  }
});

test("a spec keeps its options, and a hand-in's spec gets those of the run before it", () => {
  const options = { cwd: '/p', provider: 'ide', verify: 'make' };
  const handedIn = { earlier: { cwd: '/p', provider: 'claude', maxCost: 5 } };

  expect(migrateSpec({ version: 1, budget: 3, options })).toEqual({
    version: 2,
    batchPoints: 3,
    reviewEnabled: true,
    verifyOnly: false,
    options,
  });
  expect(migrateSpec({ version: 1, budget: 3, options: { ...options, handedIn } })).toMatchObject({
    verifyOnly: true,
    options: { provider: 'claude', maxCost: 5, verify: 'make' },
  });
});

test('a restart counts what the interrupted agents spent, and uses none of their attempts', () => {
  const before = read({
    active: [agent('build', 'T1', 1), agent('build', 'T2', 2), agent('diagnose', 'T3', 3)],
    records: ['T1', 'T2', 'T3'].map((id) => record(id)),
  });
  const interrupted = before.active.map((one, index) => ({
    agent: one,
    usage: usage(2),
    recheck: index === 0 ? ({ why: 'finished' } as const) : null,
  }));

  expect(stateForRestart(before, interrupted, 5000)).toEqual({
    ...before,
    active: [],
    usage: { inputTokens: 400, outputTokens: 40, costUsd: 7 },
    clock: { spentMs: 4500, since: null },
    records: [{ ...before.records[0], recheck: { why: 'finished' } }, ...before.records.slice(1)],
  });
});
