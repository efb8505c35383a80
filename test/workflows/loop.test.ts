import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { expect, test } from 'vitest';
import { LEASE_LOST } from '../../domain/remote/lease.ts';
import { NO_USAGE } from '../../domain/run/usage.ts';
import { until } from '../support/sandbox.js';
import { workflowBench, workOn } from '../support/workflows.ts';

const startLoop = workflowBench();
const agentSays = (outcome, work = workOn('base', { changed: false })) => ({
  outcome,
  work,
  usage: NO_USAGE,
  blocker: null,
  question: null,
  touched: work.inspection.changed,
});
const failing =
  (taskId) =>
  ({ input }) =>
    input.key.taskId === taskId ? { passed: false, refusal: { reason: 'red', signature: 'red' } } : undefined;

test('F1: nothing is checked or landed for an agent that changed nothing', async () => {
  const { world, handle } = await startLoop(['T1'], { runAgent: () => agentSays({ kind: 'finished' }) });
  await until(() => world.state?.ending);

  expect(world.calls).toEqual(Array(3).fill(['runAgent T1', 'keepWork T1']).flat());
  await handle.signal('stop');
  expect(await handle.result()).toMatchObject({ reason: 'stopped' });
});

test('F2, F10: a task whose check fails never lands, the others do, and the run stays open for it', async () => {
  const { world, handle } = await startLoop(['T1', 'T2'], { runCheck: failing('T1') });
  await until(() => world.state?.ending);

  expect(world.calls.filter((call) => call.startsWith('land'))).toEqual(['land T2']);
  expect(world.state).toMatchObject({
    ending: { reason: 'set_aside' },
    records: [{ taskId: 'T1', attempts: 3, setAside: 'dead_letter' }],
  });
  expect((await handle.describe()).status.name).toBe('RUNNING');
  await handle.signal('skip', { taskId: 'T1' });
  expect(await handle.result()).toMatchObject({ reason: 'done' });
});

test('F5: an activity that is lost is retried without spending an attempt', async () => {
  const { world, handle } = await startLoop(['T1'], {
    runAgent() {
      if (Context.current().info.attempt < 3) throw new Error('the worker died');
    },
  });

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect(world.state.iterations).toBe(1);
});

test('F6: the work of an agent that timed out is checked, and lands', async () => {
  const timedOut = agentSays({ kind: 'failed', reason: 'timed out' }, workOn('t'));
  const { world, handle } = await startLoop(['T1'], { runAgent: () => timedOut });
  await handle.result();

  expect(world.calls).toEqual(['runAgent T1', 'runCheck T1', 'land T1']);
});

test('a hook that rewrites the code every time never gets it landed', async () => {
  const limits = { iterations: 1, attemptsPerTask: 3 };
  const { world, handle } = await startLoop(
    ['T1'],
    { land: ({ tree }) => ({ kind: 'rewritten', inspection: workOn(`${tree}+`).inspection }) },
    { limits },
  );

  expect(await handle.result()).toMatchObject({ reason: 'iteration_limit' });
  expect(world.calls.filter((call) => call === 'runCheck T1')).toHaveLength(3);
  expect(world.state.records[0].history[0].reason).toContain('rewrites the code');
});

test('cancelling stops the agent, keeps its work and spends no attempt', async () => {
  const { world, handle } = await startLoop(['T1'], {
    async runAgent() {
      for (;;)
        await Context.current()
          .sleep(20)
          .then(() => Context.current().heartbeat());
    },
  });
  await until(() => world.calls.length > 0);
  await handle.cancel();

  expect(await handle.result()).toMatchObject({ reason: 'stopped' });
  expect(world.calls).toEqual(['runAgent T1', 'keepWork T1']);
  expect(world.state.records).toMatchObject([{ attempts: 0 }]);
});

test('an error that retries cannot cure ends the run with its cause and next step', async () => {
  const land = () =>
    Promise.reject(ApplicationFailure.nonRetryable('The disk is full.', 'UserError', 'Free some space.'));
  const { handle } = await startLoop(['T1'], { land });

  expect(await handle.result()).toEqual({
    reason: 'error',
    message: 'The disk is full.',
    next: 'Free some space.',
  });
});

test('a long run continues as new, and loses neither its state nor a signal', async () => {
  const ids = Array.from({ length: 90 }, (_, index) => `T${index}`);
  const { world, handle } = await startLoop(ids, { runCheck: failing('T0') });
  const sent = [];
  // Signals keep arriving, so some fall around the change of history.
  while (!world.state?.ending) {
    const taskId = `late-${sent.length}`;
    sent.push(taskId);
    world.tasks.push({ ...world.tasks[0], id: taskId, status: 'blocked' });
    await handle.signal('skip', { taskId });
    await until(() => world.state?.sequence > sent.length || world.state?.ending);
  }
  await handle.signal('skip', { taskId: 'T0' });

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect(world.state).toMatchObject({
    landed: 89,
    iterations: 92,
    usage: { inputTokens: 920 },
    counts: { skipped: sent.length + 1 },
  });
  const { runId, historyLength } = await handle.describe();
  expect(runId).not.toBe(handle.firstExecutionRunId);
  expect(historyLength).toBeLessThan(1100);
});

test('a lost host spends no attempt until it is the third, and a landing that it had made counts', async () => {
  const gone = () => Promise.reject(ApplicationFailure.nonRetryable('Gone', LEASE_LOST));
  const { world } = await startLoop(
    ['T1', 'T2'],
    {
      runAgent: ({ input }) => (input.key.taskId === 'T2' ? gone() : undefined),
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
  await until(() => world.state?.ending);

  const outcomes = world.events.flatMap(({ event, outcome }) => (event === 'iteration_done' ? outcome : []));
  expect(outcomes).toEqual(['landed', 'lost', 'lost', 'lost']);
  expect(world.state).toMatchObject({
    landed: 1,
    records: [{ taskId: 'T2', attempts: 1, setAside: 'dead_letter' }],
  });
});
