import { ApplicationFailure } from '@temporalio/common';
import { expect, test } from 'vitest';
import { TROUBLE } from '../../domain/follow/polling.ts';
import { PULL_STEPS, startPolling } from '../support/polling.ts';
import { until } from '../support/sandbox.js';
import { workflowBench } from '../support/workflows.ts';

workflowBench();
const [WAIT] = PULL_STEPS;
const trouble = (waitMs = 0) => ApplicationFailure.nonRetryable('GitHub is down', TROUBLE, waitMs);

test('polls that find nothing add nothing to the history, and a cancellation stops in good order', async () => {
  const { world, handle } = await startPolling('pullRequest', []);
  await until(() => world.polls > 0);
  const { historyLength } = await handle.describe();
  const before = world.polls;
  await until(() => world.polls > before + 5);

  expect((await handle.describe()).historyLength).toBe(historyLength);
  await handle.cancel();
  expect([(await handle.result()).state.stage, world.calls]).toEqual(['stopped', ['endFollow']]);
});

test('a long history continues as new, with its state', async () => {
  const { world, handle } = await startPolling('pullRequest', [PULL_STEPS[3], ...Array(110).fill(WAIT)]);
  await until(() => world.polls > 111, 'the polls');

  const { runId, historyLength } = await handle.describe();
  expect([
    runId === handle.firstExecutionRunId,
    historyLength < 1000,
    world.saved.state.round.number,
  ]).toEqual([false, true, 1]);
});

test('failures in a row cause one notice, and a rate limit is waited out unless a person starts it again', async () => {
  const { world, handle, input } = await startPolling('pullRequest', [
    ...Array(6).fill(trouble()),
    trouble(3_600_000),
    WAIT,
  ]);
  await until(() => world.saved?.state.trouble?.polls === 7);
  await handle.signal('restart', { ...input, spec: 'replayed' });
  await handle.query('input');
  expect([world.polls, world.calls, world.saved.state]).toEqual([
    7,
    ['reportTrouble'],
    { ...input.state, trouble: { message: 'GitHub is down', polls: 7 } },
  ]);

  await handle.signal('restart', { ...input, revision: 2, spec: 'second' });
  await until(() => world.polls > 8);
  expect(world.saved).toMatchObject({ spec: 'second', state: { trouble: null } });
});

test("one issue's failure holds up no other, and the backlog stops while the forge is down", async () => {
  const steps = [1, 2].map((number) => ({ kind: 'work', number }));
  const { world, handle } = await startPolling('backlog', [steps], {
    workOnIssue: ({ number }) =>
      number === 1
        ? Promise.reject(trouble())
        : { number, stage: 'working', branch: 'b', usage: { inputTokens: 0, outputTokens: 0, costUsd: 0 } },
    showProgress: () => Promise.reject(trouble()),
  });
  await until(() => world.saved?.state.trouble);
  await handle.signal('stop');

  expect((await handle.result()).state).toMatchObject({
    stopped: true,
    items: [{ number: 2, stage: 'queued' }],
  });
});
