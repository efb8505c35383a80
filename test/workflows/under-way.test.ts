// What a run does while its agents work: it starts the next builders, and continues as new.
import { randomUUID } from 'node:crypto';
import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { expect, test } from 'vitest';
import { LEASE_LOST } from '../../domain/remote/lease.ts';
import { childrenOf, describeOpen, endLeftoverChildren, isStillOpen } from '../../worker/local/open-run.ts';
import { until } from '../support/sandbox.js';
import { failedCheck, workflowBench } from '../support/workflows.ts';

const startLoop = workflowBench();
const ids = (count) => Array.from({ length: count }, (_, index) => `T${index}`);
const count = (world, call) => world.calls.filter((one) => one.startsWith(call)).length;

/** Waits inside an activity, and ends if that is cancelled. */
async function holdUntil(isOver) {
  while (!isOver()) {
    await Context.current().sleep(50);
    Context.current().heartbeat();
  }
}

test('builders go on while earlier work is checked, up to twice their number of tasks, within the budget', async () => {
  const allowances = [];
  const { world, handle } = await startLoop(
    ids(6),
    {
      build: ({ input }) => void allowances.push(input.allowance.tokens),
      checkCandidate: (_, world) => holdUntil(() => world.released),
    },
    { limits: { parallel: 2, tokens: 1000 } },
  );
  await until(() => world.state?.queue.length === 4);

  expect(world.state.active.map(({ slot, verifying }) => [slot, verifying])).toEqual(
    [1, 2, 3, 4].map((slot) => [slot, true]),
  );
  expect(allowances).toEqual([250, 250, 250, 250]);
  world.released = true;
  expect(await handle.result()).toMatchObject({ reason: 'done' });
});

test('with one agent, each task starts from the one before it', async () => {
  const bases = [];
  const { handle } = await startLoop(ids(3), { build: ({ input }) => void bases.push(input.base) });
  await handle.result();

  expect(bases).toEqual(['c0', 'c1', 'c2']);
});

const SHORT_HISTORY = { eventsPerHistory: 150 };

/** Starts a run whose T0 is held in its build, and returns once the other tasks have landed. */
async function withHeldTask(tasks, { ending = () => undefined, hosts = false } = {}) {
  const started = await startLoop(
    ids(tasks),
    {
      build: ({ input }, world) =>
        input.key.sequence === 1 ? holdUntil(() => world.released).then(ending) : undefined,
    },
    { limits: { parallel: 3 } },
    hosts,
    SHORT_HISTORY,
  );
  for (let landed = 1; landed < tasks; landed++) await until(() => started.world.state?.landed >= landed);
  expect((await started.handle.describe()).runId).not.toBe(started.handle.firstExecutionRunId);
  return started;
}

test('a task that does not end holds up no other, and every history stays short', async () => {
  const { world, handle, client } = await withHeldTask(25);
  world.released = true;

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect([count(world, 'build'), count(world, 'land'), world.state.usage.inputTokens]).toEqual([25, 25, 250]);
  const lengths = [];
  for (let runId = handle.firstExecutionRunId; runId; ) {
    const { events } = await client.workflow.getHandle(handle.workflowId, runId).fetchHistory();
    lengths.push(events.length);
    runId = events.at(-1).workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  }
  expect(lengths.length).toBeGreaterThan(3);
  expect(Math.max(...lengths)).toBeLessThan(1600);
});

test('the merge queue carries over to the next history', async () => {
  const { world, handle } = await startLoop(
    ids(3),
    {
      checkCandidate: ({ input }, world) =>
        holdUntil(() => world.released).then(() => (input.key.sequence === 1 ? failedCheck() : undefined)),
    },
    { limits: { parallel: 3 } },
    false,
    SHORT_HISTORY,
  );
  await until(() => world.state?.queue.length === 3);
  while ((await handle.describe()).runId === handle.firstExecutionRunId)
    await handle.executeUpdate('wake', {
      args: [{ command: { kind: 'wake' }, runId: 'run', id: randomUUID() }],
    });
  world.released = true;

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect([count(world, 'build'), count(world, 'land'), world.state.iterations]).toEqual([4, 3, 4]);
});

test('cancelling stops an agent that an earlier history started, and keeps its work', async () => {
  const { world, handle } = await withHeldTask(6);
  await handle.cancel();

  await expect(handle.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
  expect(world.calls.at(-1)).toBe('keepWork T0');
  expect(world.state).toMatchObject({ active: [], records: [{ taskId: 'T0', attempts: 0 }] });
});

test('skipping a task stops an agent that an earlier history started', async () => {
  const { world, handle } = await withHeldTask(6);
  await handle.signal('skip', { taskId: 'T0' });

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect(world.calls).toContain('keepWork T0');
});

test("the failure of an earlier history's child keeps its type and advice", async () => {
  const ending = () => Promise.reject(ApplicationFailure.nonRetryable('No disk.', 'UserError', 'Free some.'));
  const { world, handle } = await withHeldTask(6, { ending });
  world.released = true;

  await expect(handle.result()).rejects.toMatchObject({ cause: { message: 'No disk.' } });
  expect(world.events.at(-1)).toMatchObject({ event: 'failed', next: 'Free some.' });
});

test("a team's lease outlasts the history that got it, and the loss of its host is noticed", async () => {
  const ending = () => Promise.reject(ApplicationFailure.nonRetryable('Gone', LEASE_LOST));
  const { world, handle, client } = await withHeldTask(6, { ending, hosts: true });
  const first = { workflowId: handle.workflowId, runId: handle.firstExecutionRunId };
  expect(await isStillOpen(client, first)).toBe(true);
  world.released = true;

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect([count(world, 'revokeAttempt'), world.state.iterations]).toEqual([1, 6]);
  expect(await isStillOpen(client, first)).toBe(false);
});

test('the children of a terminated run are found and ended', async () => {
  const { handle, client } = await withHeldTask(6);
  const child = `${handle.workflowId}/T0/attempt-1`;
  await expect.poll(async () => childrenOf(await handle.describe()), { timeout: 30_000 }).toEqual([child]);
  await handle.terminate();
  await endLeftoverChildren(client, handle.workflowId);

  expect(await describeOpen(client, child)).toBeUndefined();
});

test("a new run ends a terminated run's child that has the id it needs", async () => {
  const { world, handle, client } = await startLoop(['T0'], {
    build: (_, world) => holdUntil(() => count(world, 'build') > 1),
  });
  await until(() => count(world, 'build') === 1);
  await handle.terminate();
  const state = { ...world.state, active: [], records: [] };
  const { workflowId } = handle;
  const args = [{ state, revision: 0, project: null }];

  expect(await client.workflow.execute('loop', { workflowId, taskQueue: workflowId, args })).toMatchObject({
    reason: 'done',
  });
});
