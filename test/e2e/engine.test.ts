import { execFileSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection, defaultPayloadConverter } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { superviseServer } from '../../worker/supervisor/server-supervisor.ts';
import { Home } from '../../workspace/store/home.ts';
import { calls, isRunning, ownSandbox, plan, runAll, sharedSandbox, until } from '../support/e2e.ts';
import { entriesUnder } from '../support/files.ts';

const sandbox = sharedSandbox();

async function outsider() {
  const connection = await Connection.connect({ address: (await sandbox.engine()).address });
  onTestFinished(() => connection.close());
  return new Client({ connection });
}

test('commands that race start one server, which is private and keeps its histories', async () => {
  const racers = await Promise.all([1, 2, 3].map(() => sandbox.ralph(['engine', 'start', '--json'])));
  const engines = racers.map((racer) => racer.json());
  expect(new Set(engines.map(({ serverPid }) => serverPid)).size).toBe(1);
  const processes = execFileSync('ps', ['-Aww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
  const servers = processes.filter((line) => line.includes('start-dev') && line.includes(sandbox.dir));
  expect(servers).toHaveLength(1);
  expect(servers[0]).toContain('--ip 127.0.0.1');

  const home = sandbox.env.RALPH_HOME;
  const shared = [{ path: home, stats: statSync(home) }, ...entriesUnder(home)].flatMap(({ path, stats }) =>
    stats.mode & 0o077 ? path : [],
  );
  expect(shared).toEqual([]);

  const { workflowService } = await outsider();
  const { config } = await workflowService.describeNamespace({ namespace: 'default' });
  expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(90 * 86_400);
  expect((await fetch(engines[0].uiUrl)).status).toBe(200);
  const [, httpPort] = /--http-port (\d+)/.exec(servers[0]);
  expect((await fetch(`http://127.0.0.1:${httpPort}/api/v1/namespaces`)).status).toBe(403);
});

test('an outsider on the server can neither read a command nor make the worker run anything', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const run = project.start(runAll('work; : a-secret-command; hold'), { env: { MY_KEY: 'a-secret-value' } });
  await project.noted('holding');
  const client = await outsider();
  const { workflowId, runId } = await project.status();

  for (const [type, id] of [
    ['loop', workflowId],
    ['attempt', `${workflowId}/T1/attempt-1`],
  ]) {
    const { events } = await client.workflow.getHandle(id).fetchHistory();
    const payloads = JSON.stringify(events, (key, value) =>
      key === 'data' && typeof value === 'string' ? atob(value) : value,
    );
    expect(payloads).toContain('runId');
    expect(payloads).not.toContain('a-secret');

    // A true input with one value changed, and so without a good signature.
    const [payload] = events[0].workflowExecutionStartedEventAttributes.input.payloads;
    const forged = JSON.parse(Buffer.from(payload.data).toString().replaceAll('T1', 'T2'));
    const attempt = client.workflow.execute(type, {
      taskQueue: workflowId,
      workflowId: `forged-${type}`,
      args: [forged],
    });
    await expect(attempt).rejects.toMatchObject({ cause: { type: 'UnsignedInput' } });
  }

  // Playing a worker, the outsider can schedule any activity on ralph's queue.
  const rogue = await client.workflow.start('rogue', { taskQueue: 'rogue', workflowId: 'rogue' });
  const { taskToken } = await client.withDeadline(Date.now() + 60_000, () =>
    client.workflowService.pollWorkflowTaskQueue({ namespace: 'default', taskQueue: { name: 'rogue' } }),
  );
  const base = project.git('rev-parse', 'HEAD');
  const input = {
    key: { runId, sequence: 9, taskId: 'T2', number: 1 },
    task: { id: 'T2' },
    base,
    earlier: [],
    projectCheck: 'none',
  };
  const scheduleActivityTaskCommandAttributes = {
    activityId: 'x',
    activityType: { name: 'build' },
    taskQueue: { name: workflowId },
    input: { payloads: [defaultPayloadConverter.toPayload({ runId, input, hint: 'do evil' })] },
    startToCloseTimeout: { seconds: 60 },
  };
  await client.workflowService.respondWorkflowTaskCompleted({
    taskToken,
    commands: [{ commandType: 1, scheduleActivityTaskCommandAttributes }],
  });
  const refusal = await until(async () =>
    (await rogue.fetchHistory()).events.find((event) => event.activityTaskFailedEventAttributes),
  );
  expect(refusal.activityTaskFailedEventAttributes.failure.message).toContain('not signed');

  // Claiming that the agent has finished lands nothing either.
  const tree = project.git('rev-parse', 'HEAD^{tree}');
  await client.activity.complete(
    { workflowId: `${workflowId}/T1/attempt-1`, activityId: '1' },
    { outcome: { kind: 'finished' }, blocker: null, work: { kind: 'changed', tree } },
  );
  const result = await run.done;
  expect([result.code, result.stdout]).toEqual([1, expect.stringContaining('not signed')]);
  expect(calls(project)).toEqual(['T1']);
  expect(project.landed()).toEqual([]);
});

test("Temporal's own records say which task and attempt is running, and why", async () => {
  const project = sandbox.project(plan('T1'), { name: 'legible' });
  const run = project.start(runAll('[ $n = 1 ] || { work; hold; }'));
  await project.noted('holding');
  const client = await outsider();
  const { workflowId } = await project.status();

  const metadata = await client.workflow.getHandle(workflowId).query('__temporal_workflow_metadata');
  expect(metadata.currentDetails).toMatch(/T1, attempt 2 of 3: Do T1.*the agent changed nothing/s);
  const query = 'RalphProject = "legible" AND RalphTask = "T1" AND ExecutionStatus = "Running"';
  await until(async () => {
    const { executions } = await client.workflowService.listWorkflowExecutions({
      namespace: 'default',
      query,
    });
    return executions.map(({ execution }) => execution.workflowId).join() === `${workflowId}/T1/attempt-2`;
  });
  expect(
    await (await client.workflow.getHandle(`${workflowId}/T1/attempt-2`).describe()).staticSummary(),
  ).toBe('T1, attempt 2 of 3: Do T1');
  project.release();
  await run.done;
});

test('with TEMPORAL_ADDRESS no server is started', async () => {
  const { address } = (await sandbox.ralph(['engine', 'start', '--json'])).json();
  const guest = ownSandbox({ TEMPORAL_ADDRESS: address, RALPH_TEMPORAL_BIN: '/no/such/program' });

  expect((await guest.project(plan('T1')).ralph(runAll())).code).toBe(0);
  expect(await guest.engine()).toMatchObject({ state: 'external', address, serverPid: null });
  expect(existsSync(join(guest.env.RALPH_HOME, 'engine'))).toBe(false);
});

test('a second home has its own ports, and its engine ends when it is idle', async () => {
  const other = ownSandbox();
  const { address, serverPid, supervisorPids } = (await other.ralph(['engine', 'start', '--json'])).json();
  expect(address).not.toBe((await sandbox.engine()).address);

  // Replace the server supervisor with one whose idle timeout is zero.
  process.kill(supervisorPids[0], 'SIGKILL');
  await superviseServer(new Home(other.env), 0);
  expect(isRunning(serverPid)).toBe(false);
});
