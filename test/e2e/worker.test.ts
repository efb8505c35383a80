import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stopEngine } from '../../worker/engine/stop.ts';
import { isServed } from '../../worker/supervisor/records.ts';
import { Checkout } from '../../workspace/store/checkout.ts';
import { Home } from '../../workspace/store/home.ts';
import { APPROVE, calls, isRunning, ownSandbox, plan, runAll, sharedSandbox, until } from '../support/e2e.ts';
import { ROOT } from '../support/sandbox.js';

const sandbox = sharedSandbox();

function move(project) {
  const from = project.dir;
  project.dir = `${from}-moved`;
  renameSync(from, project.dir);
  return from;
}

test("a side job shares the run's worker only if its environment is equivalent", async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1', 'T2'));
  project.write({ 'feature.txt': 'new\n' });
  project.commit('Add a feature');
  const run = project.start(runAll('work; echo $MY_KEY >> "$NOTES/keys"; hold'), {
    env: { MY_KEY: 'secret-one' },
  });
  await project.noted('holding');
  const { workerPids } = await own.engine();

  const workersDuringReview = async (name, env) => {
    const reviewer = `echo $MY_KEY > "$NOTES/${name}"; until [ -e "$NOTES/${name}-go" ]; do sleep 0.05; done; ${APPROVE}`;
    const review = project.start(['review', '--base', 'HEAD~1', '--agent-command', reviewer], { env });
    expect(await project.noted(name)).toBe(env.MY_KEY);
    const during = (await own.engine()).workerPids;
    project.release(`${name}-go`);
    expect(await review.done).toMatchObject({ code: 0 });
    await until(() => !isServed(new Checkout(new Home(own.env), project.dir).sideJob));
    return during;
  };
  const checkouts = join(own.env.RALPH_HOME, 'checkouts');
  expect(await workersDuringReview('same', { MY_KEY: 'secret-one', SHLVL: '7' })).toEqual(workerPids);
  expect(await workersDuringReview('other', { MY_KEY: 'secret-two' })).toEqual([
    ...workerPids,
    expect.any(Number),
  ]);
  expect(await workersDuringReview('again', { MY_KEY: 'secret-one' })).toEqual(workerPids);

  project.release();
  expect((await run.done).code).toBe(0);
  expect(project.note('keys')).toBe('secret-one\nsecret-one');
  // The worker is about to exit by itself, and must still be found.
  await until(() => !isServed(new Checkout(new Home(own.env), project.dir)));
  await stopEngine(new Home(own.env));
  expect(workerPids.filter(isRunning)).toEqual([]);
  const files = readdirSync(checkouts, { recursive: true }).filter((name) => /\.(?:json|log)$/.test(name));
  expect(
    files.filter((name) => /secret-(?:one|two)/.test(readFileSync(join(checkouts, name), 'utf8'))),
  ).toEqual([]);
});

test('a side job keeps its environment when the run that shared its worker is resumed with another', async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1', 'T2'));
  project.write({ 'feature.txt': 'new\n' });
  project.commit('Add a feature');
  const env = { MY_KEY: 'one' };
  const run = project.start(runAll('work; echo $MY_KEY >> "$NOTES/keys"; hold'), { env });
  await project.noted('holding');
  const reviewer = `echo $MY_KEY >> "$NOTES/reviewing"; until [ -e "$NOTES/answer" ]; do sleep 0.05; done; ${APPROVE}`;
  const review = project.start(['review', '--base', 'HEAD~1', '--agent-command', reviewer], { env });
  await project.noted('reviewing');

  expect((await project.ralph(['resume'], { env: { MY_KEY: 'two' } })).code).toBe(0);
  project.release();
  expect((await run.done).code).toBe(0);
  project.release('answer');
  expect((await review.done).code).toBe(0);
  expect(project.note('keys')).toBe('one\ntwo');
  expect([...new Set(project.note('reviewing').split('\n'))]).toEqual(['one']);
});

test("a repository that is moved during a run is resumed in its new place, with the agent's work", async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1', 'T2'));
  const run = project.start(runAll('work; echo working; hold'));
  await project.noted('holding');
  const { workerPids, supervisorPids } = await own.engine();
  const oldPath = move(project);
  project.release();

  expect(await run.done).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('has been moved or deleted'),
  });
  await until(() => ![...workerPids, supervisorPids[1]].some(isRunning));
  expect((await project.status()).state).toBe('interrupted');
  expect((await project.ralph(['resume'])).code).toBe(0);
  await until(async () => (await project.status()).state === 'done');

  expect(calls(project)).toEqual(['T1', 'T2']);
  expect(project.landed()).toEqual(['T1', 'T2']);
  expect(existsSync(oldPath)).toBe(false);
  await project.ralph(['clean']);
  expect(project.git('worktree', 'list').split('\n')).toHaveLength(1);
});

test('a dead letter follows a repository that is moved, and not one that is copied', async () => {
  const project = sandbox.project(plan('T1'));
  await project.ralph([...runAll('[ $n = 1 ] || work'), '--max-attempts', '1']);
  const copy = `${project.dir}-copy`;
  cpSync(project.dir, copy, { recursive: true });
  const oldPath = move(project);

  const statusOf = async (cwd) => (await project.ralph(['status', '--json'], { cwd })).json();
  expect((await statusOf(copy)).deadLetters).toEqual([]);
  expect((await statusOf(project.dir)).deadLetters).toMatchObject([{ taskId: 'T1' }]);
  expect((await project.ralph(['requeue', 'T1'])).code).toBe(0);
  await until(async () => (await project.status()).state === 'done');
  expect((await project.status()).tasks).toMatchObject([{ status: 'done', attempts: 2 }]);
  expect(existsSync(oldPath)).toBe(false);
});

test("a run goes on when ralph's files are replaced under its worker", async () => {
  const own = ownSandbox();
  const installed = join(own.dir, 'ralph');
  const install = () => cpSync(join(ROOT, 'dist'), join(installed, 'dist'), { recursive: true });
  mkdirSync(installed);
  for (const name of ['prompts', 'package.json']) symlinkSync(join(ROOT, name), join(installed, name));
  install();
  const project = own.project(plan('T1', 'T2'));
  const command = [process.execPath, join(installed, 'dist/ralph.js')];
  await project.ralph([...runAll('work; hold'), '--detach'], { command });
  await project.noted('holding');
  const before = await own.engine();

  rmSync(join(installed, 'dist'), { recursive: true });
  project.release();
  await until(() => !before.workerPids.some(isRunning));
  expect((await own.engine()).supervisorPids).toEqual(before.supervisorPids);
  install();

  expect((await project.ralph(['attach'])).code).toBe(0);
  expect(calls(project)).toEqual(['T1', 'T2']);
  expect(project.landed()).toEqual(['T1', 'T2']);
});
