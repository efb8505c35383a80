import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  calls,
  diagnosesWith,
  isRunning,
  PRELUDE,
  plan,
  runAll,
  sharedSandbox,
  until,
} from '../support/e2e.ts';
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

    const { usage, tasks } = await project.status();
    expect(usage).toEqual({ inputTokens: 180, outputTokens: 20, costUsd: null });
    expect(tasks).toMatchObject([{ tokens: 200, costUsd: null, ledger: [{ outcome: 'stopped' }] }]);
  });

  test("codex's cost is estimated and capped, and a plan's figures outlast its runs but not its tasks", async () => {
    // As gpt-5, each call costs $0.25 for new input, $0.10 for cached input and $0.15 for output.
    const usage = { input_tokens: 1_000_000, cached_input_tokens: 800_000, output_tokens: 15_000 };
    const project = sandbox.project(plan('T1', 'T2'));
    const script = `${PRELUDE}[ $id$n = T11 ] || echo $$ > $id.txt; echo '${JSON.stringify({ type: 'turn.completed', usage })}'`;
    const codex = join(project.notes, 'codex');
    writeFileSync(codex, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    project.write({ '.ralph.toml': `[defaults]\nkeep_runs = 1\n[providers.codex]\ncommand = "${codex}"\n` });
    const run = (model) =>
      project.ralph([...RUN, '--provider', 'codex', '--model', model, '--no-review', '--max-cost', '1']);
    const shown = async (...args) => (await project.ralph(args)).stdout;

    expect(await run('our-own')).toMatchObject({ code: 3, stderr: expect.stringContaining('`price = ') });
    const first = await run('gpt-5');
    expect([first.code, calls(project)], first.output).toEqual([2, ['T1', 'T1']]);
    const commit = project.git('rev-parse', 'HEAD');
    await project.ralph(['stop']);
    expect((await run('gpt-5')).code).toBe(0);
    await project.ralph(['clean']);

    expect(await project.status()).toMatchObject({
      usage: { costUsd: 0.5, estimated: true },
      total: { costUsd: 1.5 },
      tasks: [
        { commit, costUsd: 1, estimated: true, tokens: 2_030_000, durationMs: expect.any(Number) },
        { commit: project.git('rev-parse', 'HEAD'), costUsd: 0.5 },
      ],
    });
    expect(await shown('task', 'show', 'T1')).toMatch(
      /attempt 1, refused.*\$0.50 \(estimate\).*attempt 2, landed/s,
    );
    expect(await shown('report', '-')).toMatch(/\$1.50 \(estimate\).*### T1.*T1.txt \(\+1 −0\)/s);
    expect(JSON.parse(await shown('stats', '--json')).builders).toMatchObject([
      {
        provider: 'codex',
        model: 'gpt-5',
        firstPassRate: 0.5,
        refusals: { no_changes: 1 },
        costPerLandedUsd: 0.75,
      },
    ]);

    project.write(plan({ id: 'T1', title: 'Something else' }, { id: 'T2', title: 'And more' }));
    project.commit('A new plan');
    await run('gpt-5');
    expect(await project.status()).toMatchObject({
      total: { costUsd: 1 },
      tasks: [{ costUsd: 1 }, { costUsd: null }],
    });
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
