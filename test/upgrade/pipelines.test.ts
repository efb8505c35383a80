// The released ralph starts each pipeline, and this version continues it.
import { expect, test } from 'vitest';
import { CREW, prints, says, verdict } from '../support/crew.js';
import { calls, plan, sharedSandbox } from '../support/e2e.ts';
import { addRemote } from '../support/github.js';
import { OLD, workflowsOf } from './support.ts';

const sandbox = sharedSandbox();
const START = ['pipeline', 'start', ...CREW, '--verify', 'test ! -e broken'];
const OF_PLAN = [...START, '--autonomous', '--plan', '.ralph/tasks.json'];

async function waitingPipeline(files, scripts, args) {
  const project = says(sandbox.project(files), scripts);
  const remote = addRemote(project);
  const started = await project.ralph(args, OLD);
  expect(started.code, started.output).toBe(1);
  const before = (await project.ralph(['status', '--json'], OLD)).json();
  expect(await project.status()).toMatchObject(before);
  const shown = (await project.ralph(['pipeline', 'show', '--json'], OLD)).json();
  expect((await project.ralph(['pipeline', 'show', '--json'])).json()).toMatchObject(shown);

  async function finishesAfter(...command) {
    const sent = await project.ralph(command);
    expect(sent.code, sent.output).toBe(0);
    const result = await project.ralph(['attach']);
    expect(result.code, result.output).toBe(0);
    expect(remote('rev-parse', before.branch)).toBe(project.git('rev-parse', before.branch));
    expect((await project.status()).runId).toBe(before.runId);
  }
  return { project, started, before, finishesAfter };
}

test('a drafted plan is approved with its edits, and is not drafted again', async () => {
  const { project, started, before, finishesAfter } = await waitingPipeline({ 'PRD.md': '# Mine\n' }, {}, [
    ...START,
    'PRD.md',
    '--skip-research',
    '--skip-analyze',
  ]);
  const [file] = /\.ralph\/pipelines\/\S+/.exec(started.stdout);
  project.write({ [file]: project.read(file).replace('Make T2', 'Edited') });

  await finishesAfter('approve');
  expect(project.landed(before.branch)).toEqual(['T1', 'T2']);
  expect(project.note('prompt-build-T2')).toContain('Edited');
  expect(calls(project).filter((name) => name === 'plan-draft')).toHaveLength(1);
});

test('a pipeline that its review holds is published by force, with no further call', async () => {
  const review = verdict({ severity: 'P1', title: 'the hole', file: 'T1.txt', line: 1, detail: 'Fill it.' });
  const { project, before, finishesAfter } = await waitingPipeline(plan('T1'), { review }, OF_PLAN);
  const paid = calls(project);
  expect(before.ending.reason).toBe('held');

  await finishesAfter('scm', '--force');
  expect(calls(project)).toEqual(paid);
});

test('a push is approved, with no further call', async () => {
  const { project, finishesAfter } = await waitingPipeline(plan('T1'), {}, [...OF_PLAN, '--approve-push']);
  const paid = calls(project);

  await finishesAfter('approve');
  expect(calls(project)).toEqual(paid);
});

test('a pipeline that ended with a task set aside goes back to its loop after a requeue', async () => {
  const scripts = { 'build-T2': `[ $n = 2 ] && touch x || ${prints({ question: 'Why?' })}` };
  const { project, before, finishesAfter } = await waitingPipeline(plan('T1', 'T2'), scripts, OF_PLAN);

  await finishesAfter('requeue', 'T2');
  expect(project.landed(before.branch)).toEqual(['T1', 'T2']);
});

test("a pipeline with a live agent continues in its loop, and the agent's files are kept", async () => {
  const build = '[ -e half ] || { echo half > half; hold; }; echo $id > $id.txt';
  const project = says(sandbox.project(plan('T1')), { build });
  const remote = addRemote(project);
  const running = project.start(OF_PLAN, OLD);
  await project.noted('holding');
  running.child.kill('SIGKILL');

  expect((await project.ralph(['resume'])).code).toBe(0);
  const result = await project.ralph(['attach']);
  expect(result.code, result.output).toBe(0);
  const { branch, workflowId } = await project.status();
  expect([
    remote('show', `${branch}:half`),
    calls(project).filter((name) => name === 'build-T1').length,
  ]).toEqual(['half', 2]);
  await expect
    .poll(() => workflowsOf(sandbox, workflowId), { timeout: 30_000 })
    .toEqual(
      expect.arrayContaining([
        'loop terminated',
        'pipeline completed',
        'pipeline terminated',
        'task terminated',
      ]),
    );
});
