import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { expect, test } from 'vitest';
import { LEASE_LOST } from '../../domain/remote/lease.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { until } from '../support/sandbox.js';
import { buildOf, failedCheck, inspectionOf, passedChecks, workflowBench } from '../support/workflows.ts';

const startLoop = workflowBench();
const failing =
  (taskId) =>
  ({ input }) =>
    input.key.taskId === taskId ? failedCheck() : undefined;

test('F1: nothing is checked or landed for an agent that changed nothing', async () => {
  const { world, handle } = await startLoop(['T1'], { build: () => buildOf('base', { changed: false }) });
  await until(() => world.state?.stopReason);

  expect(world.calls).toEqual(Array(3).fill(['build T1', 'keepWork T1']).flat());
  await handle.signal('stop');
  expect(await handle.result()).toMatchObject({ reason: 'stopped' });
});

test('F2, F10: a task whose check fails never lands, the others do, and the run stays open for it', async () => {
  const { world, handle } = await startLoop(['T1', 'T2'], { checkCandidate: failing('T1') });
  await until(() => world.state?.stopReason);

  expect(world.calls.filter((call) => call.startsWith('land'))).toEqual(['land T2']);
  expect(world.state).toMatchObject({
    stopReason: { reason: 'set_aside' },
    records: [{ taskId: 'T1', attempts: 3, setAside: 'dead_letter' }],
  });
  expect((await handle.describe()).status.name).toBe('RUNNING');
  await handle.signal('skip', { taskId: 'T1' });
  expect(await handle.result()).toMatchObject({ reason: 'done' });
});

test('F5: an activity that is lost is retried without spending an attempt', async () => {
  const { world, handle } = await startLoop(['T1'], {
    build() {
      if (Context.current().info.attempt < 3) throw new Error('the worker died');
    },
  });

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect(world.state.iterations).toBe(1);
});

test('F6: the work of an agent that timed out is checked, and lands', async () => {
  const timedOut = buildOf('t', { outcome: { kind: 'failed', reason: 'timed out' } });
  const { world, handle } = await startLoop(['T1'], { build: () => timedOut });
  await handle.result();

  expect(world.calls).toEqual(['build T1', 'inspectCandidate T1', 'checkCandidate T1', 'land T1']);
});

test('when the reviewer gives no verdict, the review is tried again without paying a builder', async () => {
  const { world } = await startLoop(
    ['T1'],
    {
      checkCandidate: (request) => passedChecks(request, { tested: false, reasons: [{ code: 'no_check' }] }),
      review: () => ({ outcome: { kind: 'failed', reason: 'it crashed' }, usage: NO_USAGE }),
    },
    { diagnoses: true },
  );
  await until(() => world.state?.stopReason);

  expect(world.calls.filter((call) => /^(?:build|diagnose|land)/.test(call))).toEqual(['build T1']);
  expect(world.state.records).toMatchObject([{ attempts: 3, setAside: 'dead_letter', recheck: null }]);
});

test('a hook that rewrites the code every time never gets it landed', async () => {
  const limits = { iterations: 1, attemptsPerTask: 3 };
  const { world, handle } = await startLoop(
    ['T1'],
    { land: ({ tree }) => ({ kind: 'rewritten', inspection: inspectionOf(`${tree}+`) }) },
    { limits },
  );

  expect(await handle.result()).toMatchObject({ reason: 'iteration_limit' });
  expect(world.calls.filter((call) => call === 'checkCandidate T1')).toHaveLength(3);
  expect(world.state.records[0].history[0].failure.code).toBe('hook_rewrites');
});

test('cancelling stops the agent, keeps its work and spends no attempt', async () => {
  const { world, handle } = await startLoop(['T1'], {
    async build() {
      for (;;)
        await Context.current()
          .sleep(20)
          .then(() => Context.current().heartbeat());
    },
  });
  await until(() => world.calls.length > 0);
  await handle.cancel();
  await expect(handle.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
  expect([(await handle.describe()).status.name, world.state.stopReason.reason]).toEqual([
    'CANCELLED',
    'stopped',
  ]);
  expect(world.calls).toEqual(['build T1', 'keepWork T1']);
  expect(world.state.records).toMatchObject([{ attempts: 0 }]);
});

test('a fault that only the user can fix fails the run, with its cause and next step', async () => {
  const land = () =>
    Promise.reject(ApplicationFailure.nonRetryable('The disk is full.', 'UserError', 'Free some space.'));
  const { handle, world } = await startLoop(['T1'], { land });

  await expect(handle.result()).rejects.toMatchObject({ cause: { message: 'The disk is full.' } });
  expect((await handle.describe()).status.name).toBe('FAILED');
  expect(world.events.at(-1)).toMatchObject({
    event: 'failed',
    reason: 'error',
    message: 'The disk is full.',
    next: 'Free some space.',
  });
});

test.each(['build', 'inspectCandidate', 'checkCandidate', 'land'])(
  'a persistent error in %s counts against that task, even if its work cannot be saved, and the others land',
  async (step) => {
    const broken = ({ input }) =>
      input.key.taskId === 'T1' ? Promise.reject(ApplicationFailure.nonRetryable('Broken.')) : undefined;
    const { handle, world } = await startLoop(
      ['T1', 'T2'],
      { [step]: broken, keepWork: broken },
      { limits: { attemptsPerTask: 2 } },
    );
    await until(() => world.state?.stopReason);

    expect(world.state).toMatchObject({
      landed: 1,
      stopReason: { reason: 'set_aside' },
      records: [
        { taskId: 'T1', attempts: 2, history: [{}, { failure: { code: 'error', detail: 'Broken.' } }] },
      ],
    });
    await handle.signal('stop');
    await handle.result();
  },
);

test('tasks whose ids differ only at the end, or only in punctuation, run at the same time', async () => {
  const ids = [`${'long-'.repeat(20)}a`, `${'long-'.repeat(20)}b`, 'a.b', 'a/b', 'a-b'];
  let started = 0;
  const build = async () => {
    started++;
    await until(() => started >= ids.length);
  };
  const { handle, world } = await startLoop(ids, { build }, { limits: { parallel: ids.length } });

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect(world.state.iterations).toBe(ids.length);
});

test('a signed result of another call is refused', async () => {
  const { handle, world } = await startLoop(['T1'], {
    checkCandidate: (request) => passedChecks(request, { callId: 'earlier' }),
  });

  await expect(handle.result()).rejects.toMatchObject({
    cause: { message: expect.stringContaining('another call') },
  });
  expect(world.calls).not.toContain('land T1');
});

test('time that the machine slept does not count against the time budget', async () => {
  let asked = 0;
  const { handle, world } = await startLoop(
    ['T1'],
    {
      // The whole run is spent asleep, and the agent ends only after the budget's timer has fired.
      timeAsleep({ since }, { calls }) {
        if (calls.length > 0) asked++;
        return { ms: Date.now() - since + 60_000 };
      },
      build: () => until(() => asked >= 2).then(() => undefined),
    },
    { limits: { timeMs: 300 } },
  );

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect(world.calls.filter((call) => call === 'build T1')).toHaveLength(1);
});

test('a long run continues as new, and loses neither its state nor a signal', async () => {
  const ids = Array.from({ length: 30 }, (_, index) => `T${index}`);
  const { world, handle } = await startLoop(ids, { checkCandidate: failing('T0') }, {}, false, {
    eventsPerHistory: 300,
  });
  const sent = [];
  // Signals keep arriving, so some fall around the change of history.
  while (!world.state?.stopReason) {
    const taskId = `late-${sent.length}`;
    sent.push(taskId);
    world.tasks.push({ ...world.tasks[0], id: taskId, status: 'blocked' });
    await handle.signal('skip', { taskId });
    await until(() => world.state?.sequence > sent.length || world.state?.stopReason);
  }
  await handle.signal('skip', { taskId: 'T0' });

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect(world.state).toMatchObject({
    landed: 29,
    iterations: 32,
    usage: { inputTokens: 320 },
    counts: { skipped: sent.length + 1 },
  });
  const { runId, historyLength } = await handle.describe();
  expect(runId).not.toBe(handle.firstExecutionRunId);
  expect(historyLength).toBeLessThan(400);
});

test('a lost host spends no attempt until it is the third, and a landing that it had made counts', async () => {
  const gone = () => Promise.reject(ApplicationFailure.nonRetryable('Gone', LEASE_LOST));
  const { world } = await startLoop(
    ['T1', 'T2'],
    {
      build: ({ input }) => (input.key.taskId === 'T2' ? gone() : undefined),
      land(_, { tasks }) {
        tasks[0].status = 'done';
        return gone();
      },
      revokeAttempt: ({ input }) =>
        input.key.taskId === 'T1' ? { commit: 'c1', usage: NO_USAGE } : undefined,
    },
    { limits: { attemptsPerTask: 1 } },
    true,
  );
  await until(() => world.state?.stopReason);

  const outcomes = world.events.flatMap(({ event, outcome }) => (event === 'iteration_done' ? outcome : []));
  expect(outcomes).toEqual(['landed', 'lost', 'lost', 'lost']);
  expect(world.state).toMatchObject({
    landed: 1,
    records: [{ taskId: 'T2', attempts: 1, setAside: 'dead_letter' }],
  });
});
