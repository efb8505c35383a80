import { expect, test } from 'vitest';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { workflowBench } from '../support/workflows.ts';

const startLoop = workflowBench();
const DONE = [{ id: 'T1', status: 'done', verify: 'true' }];
const regression = { taskId: 'T1', commit: 'c', brokenBy: ['T2'], alsoCheck: [], runId: 'run', head: 'c0' };
const found = { regression, checkId: 'id', fingerprint: 'same', attempts: 1, landedInThisRun: false };
const checkDoneTasks = ({ replaced }) => (replaced.length > 0 ? { failing: null } : { found });
const usage = { ...NO_USAGE, inputTokens: 10 };

test('a reviewer that meets a rate limit is replaced by the fallback, and both are paid for', async () => {
  const busy = { kind: 'busy', cause: 'limit', reason: 'limit', retryAt: Date.now() + 3_600_000 };
  const reviewRegression = ({ input }) => ({
    outcome: input.provider === 'claude' ? busy : { kind: 'replaced' },
    usage,
  });
  const providers = ['claude', 'codex'];
  const { world, handle } = await startLoop(DONE, { checkDoneTasks, reviewRegression }, { providers });

  expect(await handle.result()).toMatchObject({ code: 'plan_done' });
  expect([world.calls, world.state.usage.inputTokens]).toEqual([Array(2).fill('reviewRegression T1'), 20]);
});

test('if the reviewer spends the budget, the run stops with the task open', async () => {
  const reviewRegression = () => ({ outcome: { kind: 'over_budget' }, usage });
  const limits = { tokens: 10 };
  const { world, handle } = await startLoop(DONE, { checkDoneTasks, reviewRegression }, { limits });

  expect(await handle.result()).toMatchObject({ code: 'budget_spent' });
  expect([world.calls, world.tasks[0].status]).toEqual([['reviewRegression T1'], 'todo']);
});
