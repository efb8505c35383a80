// Temporal does not retry an activity that is being cancelled, so its worker's death reaches the workflow as a failure.
import { ApplicationFailure, Context } from '@temporalio/activity';
import { expect, test } from 'vitest';
import { until } from '../support/sandbox.js';
import { buildOf, failedCheck, workflowBench } from '../support/workflows.ts';

const startLoop = workflowBench();

/** Works until it is cancelled, and then fails as a new worker makes its predecessor's activities fail. */
async function dieWhenCancelled() {
  const context = Context.current();
  const beating = setInterval(() => context.heartbeat(), 20);
  await context.cancelled.catch(() => clearInterval(beating));
  throw ApplicationFailure.create({ message: 'Its worker died.' });
}

test('a stop spends no attempt if the worker dies before the agent has been stopped', async () => {
  const { world, handle } = await startLoop(['T1'], { build: dieWhenCancelled });
  await until(() => world.calls.length > 0);
  await handle.cancel();

  await expect(handle.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
  expect(world.calls).toEqual(['build T1', 'keepWork T1']);
  expect(world.state.records).toMatchObject([{ attempts: 0 }]);
});

test('a candidate is not built again if the worker dies before its outdated check has been stopped', async () => {
  let isCheckingBoth = false;
  const activities = {
    async build({ input: { key } }, world) {
      if (key.taskId === 'T2') await until(() => world.calls.includes('checkCandidateOnce T1'));
      return buildOf(`${key.taskId}#${key.number}`);
    },
    async checkCandidateOnce({ input }) {
      if (input.base.includes('T1#1')) {
        isCheckingBoth = true;
        await dieWhenCancelled();
      }
      if (input.candidate.tree !== 'T1#1') return undefined;
      await until(() => isCheckingBoth);
      return { kind: 'unconfirmed', command: 'test', resultId: 'T1#1' };
    },
    confirmFailure: () => ({ refusal: failedCheck() }),
  };
  const { world, handle } = await startLoop(['T1', 'T2'], activities, { limits: { parallel: 2 } });
  await handle.result();

  expect(world.state.stopReason.reason).toBe('done');
  expect(world.calls.filter((call) => call.startsWith('build')).sort()).toEqual([
    'build T1',
    'build T1',
    'build T2',
  ]);
});
