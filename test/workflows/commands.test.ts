import { randomUUID } from 'node:crypto';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { routeOf } from '../../domain/pipeline/pipeline.ts';
import { until } from '../support/sandbox.js';
import { failedCheck, WORKFLOW_BUNDLE, workflowBench } from '../support/workflows.ts';

const startLoop = workflowBench();

const signed = (command, more = {}) => ({ command, runId: 'run', id: randomUUID(), ...more });
/** Resolves to `accepted`, or to the code with which the run refused the Update. */
const update = (handle, name, payload) =>
  handle.executeUpdate(name, { args: [payload] }).then(
    () => 'accepted',
    (error) => error.cause.details[0],
  );
const send = (handle, command) => update(handle, command.kind, signed(command));

const pipelineOf = (choices) => ({
  id: 'p',
  job: 'pipeline',
  phase: 'open',
  log: [],
  fixRoundsLeft: 0,
  refillsLeft: 0,
  force: false,
  approved: null,
  unfinished: null,
  review: null,
  publication: null,
  route: routeOf('pipeline', {
    generates: false,
    autonomous: false,
    planApproved: false,
    approvePush: false,
    ...choices,
  }),
});

test('a refused command says why, and an accepted one is published before it returns', async () => {
  const { world, handle } = await startLoop(
    ['T1'],
    { checkCandidate: () => failedCheck() },
    { limits: { attemptsPerTask: 1 } },
  );
  await until(() => world.state?.stopReason);

  const refused = [{ kind: 'proceed' }, { kind: 'approve', taskId: 'T1' }, { kind: 'release', taskId: 'T1' }];
  expect(await Promise.all(refused.map((command) => send(handle, command)))).toEqual([
    'no_gate',
    'nothing_to_approve',
    'no_agent',
  ]);
  expect(world.state.stopReason.reason).toBe('set_aside');

  expect([await send(handle, { kind: 'pause' }), world.state.paused]).toEqual(['accepted', true]);
  expect(await send(handle, { kind: 'skip', taskId: 'T1' })).toBe('accepted');
  expect(world.tasks[0].status).toBe('skipped');
  expect(await handle.result()).toMatchObject({ reason: 'done' });
});

test('a signed command is valid once, for its own verb and its own run', async () => {
  const { world, handle } = await startLoop(['T1'], {}, { pipeline: pipelineOf({ approvePush: true }) });
  await until(() => world.state?.stopReason?.code === 'plan_approval');
  const proceed = signed({ kind: 'proceed' });

  expect([
    await update(handle, 'proceed', signed({ kind: 'pause' })),
    await update(handle, 'proceed', { ...proceed, runId: 'another' }),
    await update(handle, 'proceed', { unsigned: proceed }),
  ]).toEqual(['unsigned', 'other_run', 'unsigned']);
  await handle.signal('proceed', proceed);
  expect([await send(handle, { kind: 'wake' }), world.state.stopReason.code]).toEqual([
    'accepted',
    'plan_approval',
  ]);

  expect(await update(handle, 'proceed', proceed)).toBe('accepted');
  await until(() => world.state.stopReason?.code === 'push_approval');
  expect(await update(handle, 'proceed', proceed)).toBe('repeated');
  await send(handle, { kind: 'proceed' });
  expect(await handle.result()).toMatchObject({ reason: 'done', publication: { code: 'pushed' } });
});

test('a pipeline has one state, which shows a pause of its loop', async () => {
  let finish = false;
  const { world, handle } = await startLoop(
    ['T1', 'T2'],
    { build: () => until(() => finish).then(() => undefined) },
    { pipeline: pipelineOf({ autonomous: true }) },
  );
  await until(() => world.calls.includes('build T1'));
  await send(handle, { kind: 'pause' });

  const { currentDetails } = await handle.query('__temporal_workflow_metadata');
  expect(currentDetails).toMatch(/^\*\*paused\*\*.*working through the plan/s);
  const { raw } = await handle.describe();
  expect(raw.pendingChildren.map(({ workflowTypeName }) => workflowTypeName)).toEqual(['attempt']);

  finish = true;
  await send(handle, { kind: 'resume' });
  expect(await handle.result()).toMatchObject({ reason: 'done' });
  await Worker.runReplayHistory(
    { workflowBundle: WORKFLOW_BUNDLE },
    await handle.fetchHistory(),
    handle.workflowId,
  );
});

test('a submitted candidate is verified and lands with no builder', async () => {
  const { world, handle } = await startLoop(['T1', 'T2'], {}, { paused: true, limits: { iterations: 1 } });
  await send(handle, { kind: 'submit', taskId: 'T2', commit: 'c', alreadyCommitted: false });
  await send(handle, { kind: 'resume' });

  expect(await handle.result()).toMatchObject({ reason: 'iteration_limit' });
  expect(world.calls).toEqual(['restoreCandidate T2', 'inspectCandidate T2', 'checkCandidate T2', 'land T2']);
});
