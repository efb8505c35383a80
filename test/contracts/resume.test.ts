// How each real CLI, and the built-in agent, continues an attempt that was interrupted. The sandbox is on.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { plan, until } from '../support/e2e.ts';
import { model } from '../support/model.ts';
import { CLIS } from './clis.ts';
import { machineWith } from './support.ts';

const AGENTS = {
  claude: { ...CLIS.claude, sessions: '.claude/projects' },
  codex: { ...CLIS.codex, sessions: '.codex' },
  opencode: { ...CLIS.opencode, sessions: '.local/share/opencode' },
  copilot: { ...CLIS.copilot, sessions: '.copilot' },
  gemini: { ...CLIS.gemini, forgetsAtStop: true },
  'acp through gemini': { ...CLIS.acp, provider: 'acp', program: 'gemini' },
  'acp through opencode': {
    ...CLIS.opencode,
    provider: 'acp',
    program: 'opencode',
    sessions: '.local/share/opencode',
    uncounted: true,
    home: {},
    settings: () => 'command = "opencode acp"',
    urlEnv: (url) => ({
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        model: 'mock/m',
        agent: { title: { disable: true } },
        provider: {
          mock: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${url}/v1`, apiKey: 'made-up' },
            models: { m: {} },
          },
        },
      }),
    }),
  },
  'the built-in agent': {
    provider: 'anthropic',
    program: 'claude',
    env: { ANTHROPIC_API_KEY: 'made-up' },
    settings: (url) => `base_url = "${url}"`,
    shell: (command) => ['run_command', { command }],
  },
};

/** Only the session has the command's output. The notes in the prompt have only the command. */
const [COMMAND, OUTPUT] = ['echo found-$((6 * 7)) > a.txt; cat a.txt', 'found-42'];
const LIMIT = {
  status: 429,
  retryAfter: 1,
  error: { type: 'rate_limit_error', message: 'Rate limit reached' },
};

describe.each(Object.entries(AGENTS))('%s', (name, cli) => {
  const { provider = name, program = name } = cli;
  const sandbox = machineWith(program, cli.home);

  /** `interrupt` answers the requests that follow the first command, until the attempt has started again. */
  async function prepare(interrupt) {
    let resumedWith = '';
    const { url, requests } = await model([
      cli.shell(COMMAND),
      ({ messages }) => {
        const asked = JSON.stringify(messages);
        if (!asked.includes('This attempt was interrupted')) return interrupt();
        if (resumedWith) return 'Done.';
        resumedWith = asked;
        return cli.shell('cp a.txt b.txt');
      },
    ]);
    const project = sandbox.project({
      ...plan('T1'),
      '.ralph.toml': `[defaults]\nverify = "true"\n[providers.${provider}]\n${cli.settings(url)}\n`,
    });
    const env = { ...cli.env, ...(cli.urlIn && { [cli.urlIn]: url }), ...cli.urlEnv?.(url) };
    const args = ['run', '-n', '1', '--json', '--no-review', '--provider', provider, '--sandbox', 'required'];
    return { project, requests, start: () => project.start(args, { env }), resumedWith: () => resumedWith };
  }

  async function stopAndStart(meanwhile = () => {}) {
    const { project, requests, start, resumedWith } = await prepare(() => new Promise(() => {}));
    const first = start();
    await until(() => requests.length === 2, 'the second request');
    await project.ralph(['stop', '--now']);
    await first.done;
    meanwhile();
    return { project, result: await start().done, resumedWith };
  }

  async function expectContinued({ project, result, resumedWith }, inSession: boolean) {
    const [task] = (await project.status()).tasks;

    expect([result.code, project.read('b.txt')], result.output).toEqual([0, `${OUTPUT}\n`]);
    expect(resumedWith()).toMatch(/It used [^"]*(?:cat a.txt|execute)/);
    expect(resumedWith().includes(OUTPUT), result.output).toBe(inSession);
    expect(result.events('iteration_done').at(-1)).toMatchObject({ attempt: 1, outcome: 'landed' });
    // The model has given three replies, of 110 tokens each.
    if (inSession && !cli.uncounted) expect(task.tokens).toBe(330);
    if (inSession && cli.priced === true) expect(task.costUsd).toBeCloseTo(0.0009, 6);
  }

  test('continues after a stop', async () => {
    await expectContinued(await stopAndStart(), !cli.forgetsAtStop);
  });

  test.skipIf(name.startsWith('acp'))('continues after a rate limit', async () => {
    const { start, ...run } = await prepare(() => LIMIT);
    await expectContinued({ ...run, result: await start().done }, true);
  });

  test.runIf(name === 'claude')(
    'continues after a short outage, without a new start of the attempt',
    async () => {
      const { start, ...run } = await prepare(() => ({
        status: 500,
        error: { type: 'api_error', message: 'Down' },
      }));
      const result = await start().done;

      await expectContinued({ ...run, result }, true);
      expect(result.events('iteration_done')).toHaveLength(1);
    },
  );

  test.runIf(cli.sessions)('starts a new session at once if the old one is gone', async () => {
    const folder = join(sandbox.env.HOME, cli.sessions);
    const run = await stopAndStart(() => {
      for (const entry of readdirSync(folder)) rmSync(join(folder, entry), { recursive: true });
    });

    await expectContinued(run, false);
    expect(run.result.events('iteration_done')).toHaveLength(1);
  });
});
