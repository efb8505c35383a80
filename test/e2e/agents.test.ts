import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { calls, isRunning, plan, reviewsWith, runAll, sharedSandbox, until } from '../support/e2e.ts';
import { withFakeClaude } from '../support/fake-claude.ts';

const sandbox = sharedSandbox();

test('F6: a hung agent is ended, and the work that it did is checked all the same', async () => {
  const project = sandbox.project(plan('chatty', 'silent'));
  const script =
    'echo $$ >> "$NOTES/pids"; if [ $id = chatty ]; then work; while :; do echo .; sleep 0.05; done; else sleep 600; fi';
  const env = { RALPH_AGENT_TIMEOUT: '4s', RALPH_IDLE_TIMEOUT: '2s' };
  await project.ralph([...runAll(script), '--max-attempts', '1'], { env });

  expect((await project.status()).tasks).toMatchObject([
    { status: 'done' },
    { status: 'dead_letter', reason: expect.stringContaining('produced no output for too long') },
  ]);
  expect(project.note('pids').split('\n').filter(isRunning)).toEqual([]);
});

test('a hung check fails the attempt', async () => {
  const project = sandbox.project(plan({ id: 'T1', validation: 'sleep 600' }));
  await project.ralph([...runAll('work', null), '--max-attempts', '1'], {
    env: { RALPH_CHECK_TIMEOUT: '300ms' },
  });

  expect((await project.status()).tasks[0].reason).toContain("the task's check timed out");
});

test('an agent that lingers after its result is ended, and its result kept', async () => {
  const result = {
    type: 'result',
    is_error: false,
    result: 'ok',
    total_cost_usd: 0.25,
    usage: { input_tokens: 7, output_tokens: 3 },
  };
  const project = sandbox.project({
    ...plan('T1'),
    'tools/claude': `#!/bin/sh\ncat > T1.txt; echo '${JSON.stringify(result)}'; sleep 600\n`,
    '.ralph.toml': '[providers.claude]\ncommand = "tools/claude"\n[timeouts]\nafter_result = "200ms"\n',
  });
  const run = await project.ralph(['run', '--verify', 'true', '--no-review']);

  expect(run.code, run.output).toBe(0);
  expect(run.stdout).toContain('10 tokens, $0.25');
});

test('claude is waited for while it has a background task, but not forever', async () => {
  const event = (fields) => `echo '${JSON.stringify(fields)}'`;
  const task = { type: 'system', task_id: 'b1', task_type: 'local_bash', description: 'npm start' };
  const script = `${event({ ...task, subtype: 'task_started' })}; ${event({ type: 'result', result: 'Early' })}
if [ $id = T2 ]; then sleep 600; fi
sleep 0.6; ${event({ ...task, subtype: 'task_notification', status: 'completed' })}
sleep 0.6; work; finish Late`;
  const project = withFakeClaude(
    sandbox,
    plan('T1', 'T2'),
    script,
    '[timeouts]\nafter_result = "100ms"\nidle = "3s"',
  );
  reviewsWith(project, `finish '{\\"verdict\\": \\"approve\\", \\"findings\\": []}'`);
  await project.ralph(['run', '--all', '--max-attempts', '1']);

  expect((await project.status()).tasks).toMatchObject([
    { status: 'done' },
    { status: 'dead_letter', reason: expect.stringContaining('left 1 background task running (npm start)') },
  ]);
});

test('an agent that prints 1 GB grows neither the worker, the history nor the kept transcript', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const script = `work; if [ $id = T1 ]; then hold; yes | head -c 536870912; head -c 536870912 /dev/zero; echo; echo '{"progressNote": "survived"}'; else hold end; fi`;
  const others = (await sandbox.engine()).workerPids;
  const run = project.start(runAll(script));
  await project.noted('holding');
  const { workerPids, address } = await sandbox.engine();
  const worker = workerPids.find((pid) => !others.includes(pid));
  const megabytes = () => Number(execFileSync('ps', ['-o', 'rss=', '-p', String(worker)])) / 1024;
  const before = megabytes();
  let peak = before;
  project.release();
  await until(() => {
    peak = Math.max(peak, megabytes());
    return calls(project).length === 2;
  });
  project.release('end');

  expect((await run.done).code).toBe(0);
  expect(peak - before).toBeLessThan(100);
  expect(project.read('.ralph/progress.md')).toContain('survived');
  const { runId, workflowId } = await project.status();
  expect(statSync(project.path(`.ralph/history/${runId}/001-T1-attempt-1/transcript.log`)).size).toBeLessThan(
    10e6,
  );
  const history = await sandbox.temporal(
    'workflow',
    'show',
    '-w',
    `${workflowId}/T1/attempt-1`,
    '-o',
    'json',
    '--address',
    address,
  );
  expect(history.length).toBeLessThan(50_000);
});

test('exit 75 spends no attempt, and `ralph resume` tries again at once', async () => {
  const project = sandbox.project(plan('T1'));
  const run = project.start([...runAll('[ -e "$NOTES/go" ] || exit 75; work'), '--max-attempts', '1']);
  await until(async () => (await project.status()).state === 'waiting');
  project.release();
  await project.ralph(['resume']);

  expect((await run.done).code).toBe(0);
  expect((await project.status()).tasks[0].attempts).toBe(1);
});

test('an agent that cannot start halts the run instead of burning through the plan', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const result = await project.ralph(runAll('$TOOL'), { env: { TOOL: 'no-such-agent' } });

  expect(result.code).toBe(1);
  expect(result.stdout).toMatch(/no-such-agent.*not found.*could not start/s);
  expect((await project.status()).tasks).toMatchObject([{ status: 'todo', attempts: 0 }, { status: 'todo' }]);

  await project.ralph(['resume'], { env: { TOOL: 'work' } });
  expect((await project.ralph(['attach'])).code).toBe(0);
});
