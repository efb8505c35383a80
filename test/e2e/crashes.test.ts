import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, test } from 'vitest';
import { calls, isRunning, ownSandbox, plan, runAll, until } from '../support/e2e.ts';

const kill = (...pids) => {
  for (const pid of pids) process.kill(pid, 'SIGKILL');
};

test('F5: the agent is adopted after the worker, the server, and then everything is killed', async () => {
  const sandbox = ownSandbox();
  const project = sandbox.project(plan('T1', 'T2'));
  const run = project.start(runAll('echo "said by $id"; work; hold'));
  const agent = await project.noted('holding');

  const first = await sandbox.engine();
  kill(...first.workerPids, first.serverPid);
  const second = await until(async () => {
    const engine = await sandbox.engine();
    return engine.serverPid && engine.workerPids.length === 1 && engine;
  });
  expect(second.address).toBe(first.address);
  expect((await project.status()).state).toBe('running');

  kill(run.child.pid, ...second.supervisorPids, ...second.workerPids, second.serverPid);
  await until(async () => (await project.status()).state === 'interrupted');
  expect((await project.status()).tasks[0].status).toBe('todo');
  expect(isRunning(agent)).toBe(true);

  // The agent finishes while nobody watches.
  project.release();
  await until(() => !isRunning(agent));
  const result = await project.ralph(['run', '--all', '--verbose']);
  expect(result.code, result.output).toBe(0);
  expect(calls(project)).toEqual(['T1', 'T2']);
  expect(project.landed()).toEqual(['T1', 'T2']);
  expect((await project.ralph(['logs', 'T1'])).stdout.match(/said by T1/g)).toHaveLength(1);
});

test('a task lands once when the worker dies during its commit, its landing or its hand-over', async () => {
  const sandbox = ownSandbox();
  const project = sandbox.project(plan('T1', 'T2'));
  const killOnce = (name) =>
    `[ -e "$NOTES/${name}" ] && exit; echo x > "$NOTES/${name}"; kill -9 $(sed 's/.*"pid":\\([0-9]*\\).*/\\1/' "$RALPH_HOME"/checkouts/*/worker.json)`;
  project.write({
    '.git/hooks/post-commit': `#!/bin/sh\n${killOnce('commit')}\n`,
    '.git/hooks/reference-transaction': `#!/bin/sh\n[ $1 = committed ] && [ -e "$NOTES/commit" ] && grep -q ralph/main || exit 0\n${killOnce('landing')}\n`,
    '.git/hooks/post-merge': `#!/bin/sh\n${killOnce('hand-over')}\n`,
  });
  const result = await project.ralph([...runAll(), '--json', '--sandbox', 'off']);

  expect(result.code, result.output).toBe(0);
  expect(['commit', 'landing', 'hand-over'].map((name) => project.note(name))).toEqual(['x', 'x', 'x']);
  expect(project.landed()).toEqual(['T1', 'T2']);
  expect(calls(project)).toEqual(['T1', 'T2']);
  expect(result.events('commit')).toHaveLength(2);
  expect(project.read('.ralph/progress.md').match(/Completed/g)).toHaveLength(2);
});

test('`engine stop` ends every process, and even without the database no work is lost', async () => {
  const sandbox = ownSandbox();
  const project = sandbox.project(plan('T1', 'T2'));
  const run = project.start(runAll('[ $id = T1 ] && work || { echo half > half; hold; }'));
  const agent = await project.noted('holding');
  const { serverPid, workerPids, supervisorPids } = await sandbox.engine();
  await sandbox.ralph(['engine', 'stop']);

  expect([agent, serverPid, ...workerPids, ...supervisorPids].filter(isRunning)).toEqual([]);
  expect((await run.done).code).toBe(2);
  expect((await project.status()).state).toBe('interrupted');

  rmSync(join(sandbox.env.RALPH_HOME, 'engine/temporal.db'));
  expect((await project.ralph(runAll())).code).toBe(0);
  expect(project.landed()).toEqual(['T1', 'T2']);
  expect(project.read('half')).toBe('half\n');
});

test('an agent outlasts continue-as-new and then a killed worker, and its work lands', async () => {
  const sandbox = ownSandbox();
  const project = sandbox.project(plan('T1', 'T2', 'T3'));
  const run = project.start([...runAll('[ $id != T1 ] || hold; work'), '--parallel', '3', '--no-review']);
  await project.noted('holding');
  await until(() => project.landed().length === 2);
  const { address, workerPids } = await sandbox.engine();
  const { workflowId } = await project.status();
  const describe = () => sandbox.temporal('workflow', 'describe', '--address', address, '-w', workflowId);
  // Each signal adds an event to the history.
  const connection = await Connection.connect({ address });
  const handle = new Client({ connection }).workflow.getHandle(workflowId);
  await until(async () => {
    await Promise.all(Array.from({ length: 100 }, () => handle.signal('resume')));
    return (await describe()).includes('awaitChild');
  });
  await connection.close();
  kill(...workerPids);
  project.release();

  expect([(await run.done).code, project.landed().at(-1), calls(project).length]).toEqual([0, 'T1', 3]);
});

test('a run that is terminated in Temporal leaves no agent, no worker and no ghost', async () => {
  const sandbox = ownSandbox();
  const project = sandbox.project(plan('T1'));
  const run = project.start(runAll('hold'));
  const agent = await project.noted('holding');
  const { address, workerPids } = await sandbox.engine();
  await sandbox.temporal(
    'workflow',
    'terminate',
    '--address',
    address,
    '-w',
    (await project.status()).workflowId,
  );

  expect((await run.done).stdout).toContain('terminated');
  expect(isRunning(agent)).toBe(false);
  await until(() => !workerPids.some(isRunning));
  expect((await project.status()).tasks[0].ledger).toMatchObject([{ outcome: 'stopped' }]);
});
