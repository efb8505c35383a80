import { randomUUID } from 'node:crypto';
import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { expect, test } from 'vitest';
import { LEASE_LOST } from '../../domain/remote/lease.ts';
import { until } from '../support/sandbox.js';
import { buildOf, workflowBench } from '../support/workflows.ts';

const startLoop = workflowBench();
const THREE = { candidates: { count: 3, lastAttemptOnly: false } };
const ownTree = ({ input }) => buildOf(`t${input.key.sequence}`);
const count = (world, call) => world.calls.filter((one) => one.startsWith(call)).length;
const outcomes = (world) =>
  world.events
    .filter(({ event }) => event === 'iteration_done')
    .sort((a, b) => a.n - b.n)
    .map(({ outcome }) => outcome);

async function holdUntil(isOver) {
  while (!isOver()) {
    await Context.current().sleep(50);
    Context.current().heartbeat();
  }
}

test('the candidates carry over to the next history, while they are built and once one is chosen', async () => {
  const { world, handle } = await startLoop(
    ['T1'],
    {
      build: (request, world) => holdUntil(() => world.built).then(() => ownTree(request)),
      land: (_, world) => holdUntil(() => world.released),
    },
    THREE,
    false,
    { eventsPerHistory: 150 },
  );
  const continueAsNew = async () => {
    const { runId } = await handle.describe();
    while ((await handle.describe()).runId === runId)
      await handle.executeUpdate('wake', {
        args: [{ command: { kind: 'wake' }, runId: 'run', id: randomUUID() }],
      });
  };
  await until(() => count(world, 'build') === 3);
  await continueAsNew();
  world.built = true;
  await until(() => count(world, 'land') === 1 && world.state.active.length === 1);
  await continueAsNew();
  world.released = true;

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect([count(world, 'build'), count(world, 'pickCandidate'), world.state.iterations]).toEqual([3, 1, 1]);
  expect(outcomes(world)).toEqual(['not_chosen', 'landed', 'not_chosen']);
});

test.each([
  ['fails', 'Error', false, ['landed', 'not_chosen', 'not_chosen']],
  ['loses its host', LEASE_LOST, true, ['lost', 'landed', 'not_chosen']],
])('a candidate still lands if the pick %s', async (_, type, hosts, expected) => {
  const { world, handle } = await startLoop(
    ['T1'],
    {
      build: (request, world) => holdUntil(() => count(world, 'build') === 3).then(() => ownTree(request)),
      pickCandidate({ input }) {
        if (input.key.sequence === 1) throw ApplicationFailure.nonRetryable('Gone', type);
      },
    },
    THREE,
    hosts,
  );

  expect(await handle.result()).toMatchObject({ reason: 'done' });
  expect(outcomes(world)).toEqual(expected);
});

test('cancelling during the pick uses no attempt, and keeps every candidate as finished work', async () => {
  const { world, handle } = await startLoop(
    ['T1'],
    { build: ownTree, pickCandidate: () => holdUntil(() => false) },
    THREE,
  );
  await until(() => count(world, 'pickCandidate') === 1);
  await handle.cancel();
  await handle.result().catch(() => {});
  const [{ attempts, candidates }] = world.state.records;

  expect([attempts, ...candidates.map(({ recheck }) => recheck.why)]).toEqual([
    0,
    ...Array(3).fill('finished'),
  ]);
});
