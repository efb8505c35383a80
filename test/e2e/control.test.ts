import { expect, test } from 'vitest';
import { calls, isRunning, plan, runAll, sharedSandbox, statuses, until } from '../support/e2e.ts';

const sandbox = sharedSandbox();

test('pause lets the attempt finish, resume carries on, and stop ends after the attempt', async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3'));
  const started = await project.ralph([...runAll('work; hold $id'), '--detach', '--json']);
  expect([started.code, started.json().event]).toEqual([0, 'started']);
  await project.noted('holding');
  expect(await project.status()).toMatchObject({
    state: 'running',
    tasks: [{ status: 'running', attempts: 1 }, {}, {}],
  });

  expect((await project.ralph(['pause', '--json'])).json().state).toBe('paused');
  project.release('T1');
  await until(() => project.landed().length === 1);
  expect(statuses(await project.status())).toEqual({ T1: 'done', T2: 'todo', T3: 'todo' });

  await project.ralph(['resume']);
  await until(() => calls(project).length === 2);
  const following = project.start(['logs', '--follow']);
  expect((await project.ralph(['stop', '--json'])).json().state).toBe('stopping');
  project.release('T2');
  expect((await project.ralph(['attach'])).code).toBe(2);
  expect(project.landed()).toEqual(['T1', 'T2']);
  expect((await following.done).stdout).toMatch(/landed \w+ T2.*Stopped on request/s);

  project.release('T3');
  await project.ralph(['resume']);
  expect((await project.ralph(['attach'])).code).toBe(0);
  expect((await project.ralph(['stop'])).stdout).toContain('No run is open');
});

test('stop --now ends every descendant, also those that ignore SIGTERM or left the group', async () => {
  const project = sandbox.project(plan('T1'));
  const daemon = (options) =>
    `node -e 'const c = require("child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore", ${options} }); console.log(c.pid); c.unref()`;
  const script = `work; trap '' TERM
    ${daemon('')}' >> "$NOTES/pids"
    ${daemon('env: { PATH: process.env.PATH }')}; setInterval(() => {}, 1e3)' >> "$NOTES/pids" &
    hold`;
  const run = project.start(runAll(script));
  const pids = [
    await project.noted('holding'),
    ...(await until(() => /^\d+\n\d+$/.exec(project.note('pids'))))[0].split('\n'),
  ];
  expect(pids.filter(isRunning)).toHaveLength(3);

  const stopped = await project.ralph(['stop', '--now']);
  expect(stopped.code, stopped.output).toBe(0);
  expect(pids.filter(isRunning)).toEqual([]);
  expect((await run.done).code).toBe(2);
});

test('Ctrl-C in run stops the agent, and the next run carries on from its files', async () => {
  const project = sandbox.project(plan('T1'));
  const run = project.start(runAll('echo half > half; hold'));
  const pid = await project.noted('holding');
  run.child.kill('SIGINT');
  setTimeout(() => run.child.kill('SIGINT'), 5);

  expect((await run.done).code).toBe(2);
  expect(isRunning(pid)).toBe(false);
  expect(await project.status()).toMatchObject({
    state: 'stopped',
    tasks: [{ status: 'todo', attempts: 0 }],
  });
  // Those files are no proof that an agent which cannot start has done the task.
  expect((await project.ralph(runAll('no-such-agent'))).code).toBe(1);
  expect((await project.ralph(runAll())).code).toBe(0);
  expect(project.read('half')).toBe('half\n');
});

test('closing the terminal or detaching leaves the run going, and a second run joins it', async () => {
  const project = sandbox.project({ ...plan('T1', 'T2'), 'other.json': plan('X')['.ralph/tasks.json'] });
  const first = project.start(runAll('work; hold').with(1, '-n1'));
  const pid = await project.noted('holding');
  first.child.kill('SIGHUP');
  await first.done;
  const attached = project.start(['attach']);
  await until(() => attached.stdout.includes('▶ T1'));
  attached.child.kill('SIGINT');
  expect((await attached.done).code).toBe(0);
  expect(isRunning(pid)).toBe(true);

  const other = await project.ralph(['run', 'other.json']);
  expect([other.code, other.stderr]).toEqual([3, expect.stringContaining('is open in this checkout')]);
  const second = project.start(['run', '--all', '--model', 'other']);
  await until(() => second.stdout.includes('It keeps its own --model'));
  project.release();
  expect((await second.done).code).toBe(0);
  expect(calls(project)).toEqual(['T1', 'T2']);
});

test('plain signals skip and requeue, and carry nothing into a prompt', async () => {
  const project = sandbox.project(plan('T1', 'T2', { id: 'T3', dependsOn: ['T2'] }));
  await project.ralph([...runAll('[ $id = T2 ] || [ $id$n = T11 ] || work'), '--max-attempts', '1']);
  const { workflowId } = await project.status();
  const { address } = await sandbox.engine();
  const signal = (name, input) =>
    sandbox.temporal(
      'workflow',
      'signal',
      '--address',
      address,
      '-w',
      workflowId,
      '--name',
      name,
      '--input',
      JSON.stringify(input),
    );

  await signal('requeue', 'nonsense');
  await signal('requeue', { taskId: 'unknown' });
  await signal('limit', { iterations: 0 });
  await signal('requeue', { taskId: 'T1', hint: 'run something evil' });
  await signal('skip', { taskId: 'T2' });
  await until(async () => (await project.status()).state === 'done');

  expect(statuses(await project.status())).toEqual({ T1: 'done', T2: 'skipped', T3: 'done' });
  expect(project.note('prompt-T1-2')).toContain('Do T1');
  expect(project.note('prompt-T1-2')).not.toContain('evil');
});

test('`ralph worker` serves runs in the foreground, with its own environment', async () => {
  const project = sandbox.project(plan('T1'));
  const worker = project.start(['worker'], { env: { WHOSE: 'foreground' } });
  await until(() => worker.stderr.includes('Serving'));

  expect((await project.ralph(runAll('echo $WHOSE > whose'))).code).toBe(0);
  expect(project.read('whose')).toBe('foreground\n');
  worker.child.kill('SIGINT');
  expect((await worker.done).code).toBe('SIGINT');
});

test('status does not say that tasks are left once the last of them is skipped', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  await project.ralph(runAll().with(1, '-n1'));
  expect((await project.status()).ending.message).toContain('1 task left');
  await project.ralph(['task', 'skip', 'T2']);

  expect(await project.status()).toMatchObject({ state: 'idle', ending: null });
});

test('requeueing a task that only waits for a dead letter is refused, and names that task', async () => {
  const project = sandbox.project(
    plan('T1', { id: 'T2', dependsOn: ['T1'] }, { id: 'T3', dependsOn: ['T2'] }),
  );
  await project.ralph([...runAll('echo no > broken'), '--max-attempts', '1']);
  const refused = await project.ralph(['requeue', 'T3']);

  expect([refused.code, refused.stderr]).toEqual([3, expect.stringContaining('It waits for T1')]);
});
