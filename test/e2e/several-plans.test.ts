import { mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Checkout } from '../../workspace/store/checkout.ts';
import { Home } from '../../workspace/store/home.ts';
import { agent, calls, plan, sharedSandbox } from '../support/e2e.ts';

const sandbox = sharedSandbox();

const planOf = (...tasks) => plan(...tasks)['.ralph/tasks.json'];
const FAILS_A2 = agent('work; [ $id != A2 ] || echo no > broken');

/** Plan A lands A1 and leaves A2 as a dead letter. Then plan B runs. */
async function afterTwoPlans() {
  const project = sandbox.project({
    'a.json': planOf('A1', 'A2'),
    'b.json': planOf('B1'),
    '.ralph.toml': '[defaults]\nkeep_runs = 1\n',
  });
  const run = (name) => project.ralph(['run', name, '--all', '--max-attempts', '1', ...FAILS_A2]);
  const tasksOfA = async () =>
    (await project.ralph(['task', 'list', '--plan', 'a.json', '--json'])).json().tasks;
  await run('a.json');
  const before = await tasksOfA();
  expect(before).toMatchObject([
    { status: 'done', attempts: 1, proof: expect.any(String) },
    { status: 'dead_letter', attempts: 1 },
  ]);
  const { runId } = await project.status();
  expect((await run('b.json')).code).toBe(0);
  return { project, run, tasksOfA, before, runId };
}

test("a plan's attempts, dead letters and proofs outlast a run of another plan, and retention", async () => {
  const { project, run, tasksOfA, before, runId } = await afterTwoPlans();
  await project.ralph(['clean']);
  expect(project.has(`.ralph/history/${runId}/events.jsonl`)).toBe(true);
  expect(await tasksOfA()).toEqual(before);

  // Version 0.1 stored the same format under another name.
  const folder = new Checkout(new Home(sandbox.env), project.dir).privatePath();
  mkdirSync(join(folder, 'pipelines'));
  renameSync(
    join(folder, 'plans', readdirSync(join(folder, 'plans'))[0]),
    join(folder, 'pipelines/old.json'),
  );

  await run('a.json');
  expect(calls(project)).toEqual(['A1', 'A2', 'B1']);
  expect(await tasksOfA()).toEqual(before);
  expect((await project.status()).deadLetters).toMatchObject([{ taskId: 'A2' }]);
});

test('reset forgets the attempts of every plan', async () => {
  const { project, tasksOfA } = await afterTwoPlans();
  expect((await project.ralph(['reset'])).code).toBe(0);
  expect(await tasksOfA()).toMatchObject([{ status: 'done' }, { status: 'todo', attempts: 0 }]);
});

test("a run on its own branch does not log the tasks that another plan has landed on the user's branch", async () => {
  const project = sandbox.project({ 'a.json': planOf('A1', 'A2'), 'b.json': planOf('B1') });
  const runA = () => project.ralph(['run', 'a.json', '--branch', 'work', ...agent()]);
  await runA();
  await project.ralph(['run', 'b.json', ...agent()]);
  await runA();

  expect(project.git('show', 'work:.ralph/progress.md').match(/(?<=Completed: )\w+/g)).toEqual(['A1', 'A2']);
});
