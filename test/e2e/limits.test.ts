import { describe, expect, test } from 'vitest';
import { calls, diagnosesWith, isRunning, plan, runAll, sharedSandbox, until } from '../support/e2e.ts';
import { withFakeClaude } from '../support/fake-claude.ts';

const sandbox = sharedSandbox();
const RUN = ['run', '--all', '--json'];
const attempts = async (project) => (await project.status()).tasks.map((task) => task.attempts);

describe('a provider that turns work away', () => {
  test('a usage limit is slept out until its reset, for no attempt', async () => {
    const project = withFakeClaude(
      sandbox,
      plan('T1'),
      '[ -e half ] || { touch half; limit 1; }; work; finish',
    );
    const result = await project.ralph(RUN);
    const [{ until: reset }] = result.events('waiting');

    expect(result.code, result.output).toBe(0);
    expect(result.events('iteration')[1].timestamp >= reset).toBe(true);
    expect(await attempts(project)).toEqual([1]);
  });

  test('status counts down, and resume tries at once', async () => {
    const project = withFakeClaude(sandbox, plan('T1'), '[ -e "$NOTES/go" ] || limit 7200; work; finish');
    const run = project.start(RUN);
    await until(async () => (await project.status()).state === 'waiting');
    expect((await project.ralph(['status'])).stdout).toMatch(
      /waiting (?:2h|1h 59m) more.*\nBecause +claude: API Error 429/,
    );

    project.release();
    await project.ralph(['resume']);
    expect((await run.done).code).toBe(0);
  });

  test('a fallback takes over, without the first provider’s model, until the reset', async () => {
    const fallback = `[providers.command]\ncommand = 'echo "$RALPH_TASK_ID$RALPH_MODEL" >> "$NOTES/fallback"; touch x; sleep 4'`;
    const project = withFakeClaude(
      sandbox,
      plan('T1', 'T2'),
      '[ $id = T1 ] && limit 3; work; finish',
      fallback,
    );
    const result = await project.ralph([...RUN, '--fallback', 'command', '--model', 'opus']);

    expect(result.code, result.output).toBe(0);
    expect(result.events('fallback')[0]).toMatchObject({ from: 'claude', to: 'command' });
    expect([project.note('fallback'), calls(project).at(-1)]).toEqual(['T1', 'T2']);
    expect(project.note('argv')).toContain('--model opus');
  });

  test('an outage is retried within the attempt, on the same files', async () => {
    const project = withFakeClaude(
      sandbox,
      plan('T1'),
      '[ -e half ] || { touch half; refuse 529; }; work; finish',
    );
    const result = await project.ralph(RUN);

    expect(result.code, result.output).toBe(0);
    expect(result.events('iteration')).toHaveLength(1);
    expect(result.events('warning')).toMatchObject([{ type: 'outage' }]);
    expect(project.has('half')).toBe(true);
  });

  test('a bad key halts at once, and resume brings the corrected one', async () => {
    const project = withFakeClaude(sandbox, plan('T1', 'T2'), '[ $KEY = good ] || refuse 401; work; finish');
    const halted = await project.ralph(RUN, { env: { KEY: 'bad' } });
    expect([halted.code, calls(project)]).toEqual([1, ['T1']]);

    await project.ralph(['resume'], { env: { KEY: 'good' } });
    expect((await project.ralph(['attach'])).code).toBe(0);
    expect(await attempts(project)).toEqual([1, 1]);
  });

  test('a CLI that retries for ever by itself is ended, and waited out like a limit', async () => {
    const project = sandbox.project(plan('T1'));
    const line = '{"type":"error","message":"Reconnecting... waiting for network (Connection failed)"}';
    project.write({ '.git/codex': `#!/bin/sh\nwhile :; do echo '${line}'; sleep 0.1; done\n` });
    const env = { PATH: `${project.path('.git')}:${sandbox.bin}`, RALPH_IDLE_TIMEOUT: '3s' };
    const run = project.start([...RUN, '--verify', 'true'], { env });
    await until(() => run.stdout.includes('"waiting"'));
    await project.ralph(['stop', '--now']);

    expect([(await run.done).events('waiting')[0].reason, await attempts(project)]).toEqual([
      expect.stringContaining('network'),
      [0],
    ]);
  });

  test('talk of limits is not a limit', async () => {
    const project = withFakeClaude(
      sandbox,
      plan('T1'),
      'say "429: You have hit your usage limit"; work; finish "rate limit"',
    );

    expect((await project.ralph(RUN)).events('iteration_done')).toMatchObject([{ outcome: 'landed' }]);
  });
});

describe('budgets', () => {
  test('the cost counts diagnoses too, outlasts the run, and can be raised', async () => {
    const project = withFakeClaude(
      sandbox,
      plan('T1', 'T2'),
      '[ $id$n = T11 -o $id$n = T12 ] || work; finish',
    );
    diagnosesWith(project, 'finish "no idea"');
    const first = await project.ralph([...RUN, '--max-cost', '3']);
    expect(first.events().at(-1)).toMatchObject({ reason: 'budget', exitCode: 2 });
    expect([calls(project), project.note('diagnoses')]).toEqual([['T1', 'T1'], 'T1']);
    expect(project.note('argv')).toMatch(/--max-budget-usd 1\.0000 .*--tools Read,Grep,Glob/);

    expect(await project.ralph(['resume'])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('--max-cost'),
    });
    await project.ralph(['resume', '--max-cost', '$4']);
    expect((await project.ralph(['attach'])).code).toBe(2);
    expect([project.landed(), (await project.status()).usage.costUsd]).toEqual([['T1'], 4]);
  });

  test('an agent that passes the token cap is ended, and its work is kept for no attempt', async () => {
    const script = '[ -e broken ] && { rm broken; work; finish; }; touch broken; say a; say b; say c; hold';
    const project = withFakeClaude(sandbox, plan('T1'), script);
    const result = await project.ralph([...RUN, '--max-tokens', '250']);
    expect(result.events('iteration_done')).toMatchObject([{ outcome: 'over_budget' }]);
    expect([result.code, await attempts(project)]).toEqual([2, [0]]);

    await project.ralph(['resume', '--max-tokens', '1k']);
    expect((await project.ralph(['attach'])).stdout).toContain('400 tokens, at least $1.00');
  });

  test('what a stopped agent spent is counted', async () => {
    const project = withFakeClaude(sandbox, plan('T1'), 'say a; say b; hold');
    const run = project.start(RUN);
    await project.noted('holding');
    await project.ralph(['stop', '--now']);
    await run.done;

    expect((await project.status()).usage).toEqual({ inputTokens: 180, outputTokens: 20, costUsd: null });
  });

  test('when the time is up the agent is ended; the cap of an open run can be changed', async () => {
    const project = sandbox.project(plan('T1'));
    const run = project.start([...runAll('work; hold'), '--max-time', '1h', '--json']);
    const agent = await project.noted('holding');
    await project.ralph(['resume', '--max-time', '3s']);

    expect((await run.done).events().at(-1)).toMatchObject({
      reason: 'budget',
      message: expect.stringContaining('3s'),
    });
    expect([isRunning(agent), await attempts(project)]).toEqual([false, [0]]);
  });

  test('the time cap ends the first check too', async () => {
    const result = await sandbox
      .project(plan('T1'))
      .ralph([...runAll('work', 'sleep 600'), '--max-time', '1s']);

    expect([result.code, result.stdout]).toEqual([2, expect.stringContaining('budget of 1s')]);
  });

  test('agents that never report a cost do not escape the cap', async () => {
    const project = withFakeClaude(sandbox, plan('T1', 'T2'), 'say a; work');

    expect([(await project.ralph([...RUN, '--max-cost', '0.0001'])).code, calls(project)]).toEqual([
      2,
      ['T1'],
    ]);
  });

  test.each([
    ['--max-cost', '5', 'does not report its cost'],
    ['--max-tokens', '2M', 'does not report its tokens'],
    ['--max-time', '8', 'with a unit'],
    ['--max-cost', '1,5', 'above zero'],
    ['--fallback', 'nobody', 'must be one of'],
  ])('%s %s is refused at the start', async (flag, value, cause) => {
    const result = await sandbox.project(plan('T1')).ralph([...runAll(), flag, value]);

    expect([result.code, result.stderr]).toEqual([3, expect.stringContaining(cause)]);
  });
});
