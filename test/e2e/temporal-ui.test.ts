// What a person sees in Temporal's UI, read through the Temporal CLI.
import { expect, test } from 'vitest';
import { diagnosesWith, plan, runAll, sharedSandbox, until } from '../support/e2e.ts';

const sandbox = sharedSandbox();

test('refused work, a dead letter and an ignored signal can each be seen', async () => {
  const project = sandbox.project(plan('T1', { id: 'T2', title: 'Mend the gate' }, 'T3'));
  diagnosesWith(project, { category: 'implementation_error', summary: 'The hinge is wrong' });
  await project.ralph([...runAll('case $id in T1) work;; T2) touch broken;; esac'), '--max-attempts', '1']);
  const [{ address }, { workflowId }] = await Promise.all([sandbox.engine(), project.status()]);
  const temporal = (command, ...args) => sandbox.temporal('workflow', command, '--address', address, ...args);
  const listed = async (query) =>
    JSON.parse(await temporal('list', '--query', query, '-o', 'json'))
      .map(({ execution }) => execution.workflowId.slice(workflowId.length + 1))
      .sort();
  const details = () => temporal('metadata', '-w', workflowId);

  await expect
    .poll(() => listed('ExecutionStatus = "Failed"'), { timeout: 30_000 })
    .toEqual(['T2/verification-1', 'T3/attempt-1']);
  expect(await listed('RalphPhase = "landed"')).toEqual(['T1/verification-1']);
  expect(await details()).toMatch(/Set aside: T2 Mend the gate\n- Why: .*\n- Diagnosis: The hinge is wrong/);

  const signals = [
    [['--name', 'skip', '--input', '"T2"'], 'its input must be like'],
    [['--name', 'retry'], 'The signals are pause'],
    [['--name', 'requeue', '--input', '{"taskId": "T9"}'], 'The plan has no task T9'],
  ];
  for (const [args, notice] of signals) {
    await temporal('signal', '-w', workflowId, ...args);
    await until(async () => (await project.ralph(['logs'])).stdout.includes(notice), notice);
    expect(await details()).toContain(notice);
  }
  expect((await project.status()).deadLetters.map(({ taskId }) => taskId)).toEqual(['T2', 'T3']);
});
