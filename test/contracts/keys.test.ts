// How keys and settings reach the vendors' endpoints through the real CLIs, and the real keyring.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { plan, runAll, until } from '../support/e2e.ts';
import { model, refusing } from '../support/model.ts';
import { RALPH, which } from '../support/sandbox.js';
import { CLIS } from './clis.ts';
import { machineWith } from './support.ts';

const NO_ENTRY = { type: 'authentication_error', message: 'No entry' };

function runWith(sandbox, name, settings, env) {
  const project = sandbox.project({ ...plan('T1'), '.ralph.toml': `[providers.${name}]\n${settings}\n` });
  return project.ralph(['run', '--json', '--no-review', '--provider', name, '--verify', 'true'], { env });
}

describe('copilot-foundry', () => {
  const sandbox = machineWith('copilot');
  const run = (url, settings, env) =>
    runWith(sandbox, 'copilot-foundry', `model = "mine"\nbase_url = "${url}"\n${settings}`, env);

  test.each([
    ['', { url: '/openai/v1/chat/completions', 'api-key': 'made-up' }],
    [
      'api_version = "2024-10-21"',
      { url: '/openai/deployments/mine/chat/completions?api-version=2024-10-21', 'api-key': 'made-up' },
    ],
    ['mode = "openai"', { url: '/chat/completions', authorization: 'Bearer made-up' }],
    ['mode = "anthropic"', { url: expect.stringContaining('/v1/messages'), 'x-api-key': 'made-up' }],
  ])('asks in the manner of its endpoint: %s', async (settings, request) => {
    const { url, seen } = await refusing(401, NO_ENTRY);
    const result = await run(url, `api_key = "env:MINE"\n${settings}`, { MINE: 'made-up' });

    expect(seen.at(-1)).toMatchObject(request);
    expect(result.events().at(-1)).toMatchObject({ reason: 'provider' });
  });

  test('completes a task', async () => {
    const { url } = await model([CLIS.copilot.shell('echo hi > a.txt'), 'Done.']);
    const result = await run(url, '', CLIS.copilot.env);

    expect(result.code, result.output).toBe(0);
  });

  test('carries an Azure token', async () => {
    const token = { accessToken: 'made-up-token', expires_on: Math.floor(Date.now() / 1000) + 3600 };
    writeFileSync(join(sandbox.bin, 'az'), `#!/bin/sh\necho '${JSON.stringify(token)}'\n`, {
      mode: 0o755,
    });
    const { url, seen } = await refusing(401, NO_ENTRY);
    // Naming the credential keeps the library from asking a metadata address.
    await run(url, 'api_key = "azure"', { AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential' });

    expect(seen.at(-1)).toMatchObject({ authorization: 'Bearer made-up-token' });
  });
});

describe.each([
  ['claude', 'model = "opus"', { output_config: { effort: 'low' } }],
  ['codex', '', { reasoning: { effort: 'low' } }],
  ['opencode', '', { reasoning_effort: 'low' }],
  ['copilot', 'model = "gpt-5"', { reasoning_effort: 'low' }],
])('%s', (name, ownModel, sent) => {
  const sandbox = machineWith(name);

  test('sends its effort, and the key that the settings name in place of the usual one', async () => {
    const { url, seen } = await refusing(401, NO_ENTRY);
    const usual = CLIS[name].settings(url);
    const settings = ownModel ? usual.replace(/^model.*/, ownModel) : usual;
    await runWith(sandbox, name, `${settings}\neffort = "low"\napi_key = "env:MINE"`, {
      ...CLIS[name].env,
      MINE: 'the-named-one',
    });

    const { body, ...headers } = seen.findLast((request) => request.body);
    expect(JSON.parse(body)).toMatchObject(sent);
    expect(JSON.stringify(headers)).toContain('the-named-one');
  });
});

describe.each(['claude', 'gemini'])('%s', (name) => {
  const sandbox = machineWith(name);

  test('ends at its turn limit', async () => {
    let turn = 0;
    const { url, requests } = await model([() => CLIS[name].shell(`echo ${turn++}`)]);
    const result = await runWith(sandbox, name, `${CLIS[name].settings(url)}\nmax_turns = 2`, CLIS[name].env);

    expect([requests.length, result.events('iteration_done').length]).toEqual([2, 1]);
  });
});

describe.skipIf(!process.env.CI && !which('gnome-keyring-daemon'))('the keyring', () => {
  const sandbox = machineWith('claude');

  /** A session bus and a Secret Service of the test's own. */
  async function startKeyring() {
    const address = `unix:path=${join(sandbox.dir, 'bus')}`;
    const env = { HOME: sandbox.env.HOME, XDG_RUNTIME_DIR: sandbox.dir, DBUS_SESSION_BUS_ADDRESS: address };
    const start = (program, ...args) => {
      const child = spawn(which(program), args, { env });
      onTestFinished(() => void child.kill());
      return child;
    };
    const config = join(sandbox.dir, 'bus.conf');
    writeFileSync(
      config,
      `<busconfig><listen>${address}</listen><policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`,
    );
    await once(start('dbus-daemon', `--config-file=${config}`, '--print-address').stdout, 'data');
    start('gnome-keyring-daemon', '--foreground', '--unlock', '--components=secrets').stdin.end('made-up');
    const bus = { DBUS_SESSION_BUS_ADDRESS: address };
    await until(async () => (await sandbox.ralph(['secret', 'clear', 'none'], { env: bus })).code === 0);
    return bus;
  }

  test('a key is stored, listed, handed to its agent and cleared', async () => {
    const env = await startKeyring();
    const project = sandbox.project({
      ...plan('T1'),
      '.ralph.toml': '[providers.command]\napi_key = "keyring:work"\n',
    });
    const piped = ['sh', '-c', 'echo made-up-key | "$@"', 'sh', process.execPath, RALPH];

    expect((await project.ralph(runAll(), { env })).stderr).toContain('ralph secret set work');
    expect((await project.ralph(['secret', 'set', 'work'], { env, command: piped })).code).toBe(0);
    expect((await project.ralph(['secret', 'list', '--json'], { env })).json()).toEqual({
      secrets: ['work'],
    });
    await project.ralph(runAll('echo $RALPH_API_KEY > $NOTES/key; work'), { env });
    expect(project.note('key')).toBe('made-up-key');
    expect((await project.ralph(['secret', 'clear', 'work'], { env })).stdout).toBe('Cleared work.\n');
    expect((await project.ralph(['secret', 'list', '--json'], { env })).json()).toEqual({ secrets: [] });
  });
});
