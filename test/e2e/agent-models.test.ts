// The built-in agent against aimock, over HTTP, in each vendor's wire format.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DONE, KEY, settingsFor, withModel, write } from '../support/agent.ts';
import { sharedSandbox } from '../support/e2e.ts';
import { before, model, refusing, together } from '../support/model.ts';

const sandbox = sharedSandbox();
const token = JSON.stringify({
  accessToken: 'made-up-token',
  expires_on: Math.floor(Date.now() / 1000) + 3600,
});
writeFileSync(join(sandbox.bin, 'az'), `#!/bin/sh\necho '${token}'\n`, { mode: 0o755 });
const bearer = { authorization: 'Bearer made-up' };

test.each([
  [
    'deepseek',
    'base_url = "URL/v1"',
    { url: '/v1/chat/completions', ...bearer },
    /"reasoning_content":"Hmm"/,
  ],
  [
    'anthropic',
    'base_url = "URL"',
    { url: '/v1/messages', 'x-api-key': 'made-up' },
    /"type":"thinking","thinking":"Hmm","signature":.*cache_control/,
  ],
  [
    'openai',
    'base_url = "URL/v1"\nmode = "responses"',
    { url: '/v1/responses', ...bearer },
    /"store":false.*reasoning.encrypted_content.*prompt_cache_key/,
  ],
  [
    'openai',
    'base_url = "URL/v1"\nmodel = "local"',
    { url: '/v1/chat/completions', ...bearer },
    /"reasoning_content":"Hmm"/,
  ],
  [
    'azure-foundry',
    'base_url = "URL"\nmodel = "mine"\nmode = "responses"\neffort = "low"',
    { url: '/openai/v1/responses', 'api-key': 'made-up' },
    /"store":false.*reasoning.encrypted_content/,
  ],
  [
    'azure-foundry',
    'base_url = "URL/"\nmodel = "mine"',
    { url: '/openai/v1/chat/completions', 'api-key': 'made-up' },
    /"model":"mine"/,
  ],
  [
    'azure-foundry',
    'base_url = "URL"\nmodel = "mine"\napi_version = "2024-10-21"\napi_key = "azure"',
    {
      url: '/openai/deployments/mine/chat/completions?api-version=2024-10-21',
      authorization: 'Bearer made-up-token',
    },
    /"role":"tool"/,
  ],
])('%s with %j', async (name, settings, request, sentBack) => {
  const { url, seen } = await before(
    (await model([{ ...together(write('a.txt')), reasoning: 'Hmm' }, ['read_file', { path: 'a.txt' }], DONE]))
      .url,
  );
  const project = sandbox.project({
    '.ralph.toml': `[providers.${name}]\n${settings.replace('URL', url)}\n`,
  });
  // Naming Azure's credential keeps its library from asking a metadata address.
  const env = {
    [`${name.replace('-foundry', '').toUpperCase()}_API_KEY`]: 'made-up',
    AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential',
  };
  const result = await project.ralph(['agent', 'Make a.txt', '--output', 'json'], { env });

  expect(result.events().at(-1), result.output).toMatchObject({
    outcome: 'done',
    usage: { inputTokens: 300, outputTokens: 30, ...(name === 'deepseek' && { estimated: true }) },
  });
  expect([project.read('a.txt'), seen.length]).toEqual(['x\n', 3]);
  expect(seen[2]).toMatchObject({ ...request, body: expect.stringMatching(sentBack) });

  const [second, third] = [1, 2].map((index) =>
    JSON.parse(seen[index].body, (key, value) => (key === 'cache_control' ? undefined : value)),
  );
  const list = second.input ? 'input' : 'messages';
  expect({ ...third, [list]: third[list].slice(0, second[list].length) }, 'the prefix').toEqual(second);
});

const lastOf = ({ messages }) => messages.at(-1).content;

test('it recovers from malformed arguments, an unknown tool, an empty reply and one cut at the limit', async () => {
  const { agent, bodies } = await withModel(sandbox, [
    ['write_file', '{"path": "a.txt", "content'],
    ['write_file', { path: 1 }],
    ['make coffee', {}],
    '',
    { content: 'I was about to', finishReason: 'length' },
    'So.',
  ]);
  const result = await agent('Go');

  expect(result.code, result.output).toBe(0);
  expect(bodies.slice(1).map(lastOf)).toEqual(
    [
      /not a JSON object/,
      /content is missing.\nwrite_file takes path, content/,
      /no tool make coffee. Use one of: read_file/,
      /was empty/,
      /cut off/,
    ].map((text) => expect.stringMatching(text)),
  );
});

test.each([
  ['falls silent', (half, response) => new Promise(() => response.write(half))],
  ['ends early', (half) => half],
  ['is reset', (half, response) => new Promise(() => response.write(half, () => response.destroy()))],
])('a stream that %s is asked for again, and nothing of it is acted on', async (_, cut) => {
  const { url: target } = await model([write('cut.txt'), write('whole.txt'), DONE]);
  const { url } = await before(target, (body, number, response) =>
    number > 1
      ? body
      : cut(body.slice(0, body.lastIndexOf('data: {', body.indexOf('"finish_reason":"tool'))), response),
  );
  const project = sandbox.project({ '.ralph.toml': settingsFor(url) });
  const result = await project.ralph(['--deepseek', 'Go'], { env: { ...KEY, RALPH_IDLE_TIMEOUT: '3s' } });

  expect([result.code, project.has('cut.txt'), project.has('whole.txt')], result.output).toEqual([
    0,
    false,
    true,
  ]);
  expect(result.stdout).toContain('Trying again');
});

const reads = (count) =>
  Array.from({ length: count }, (_, index) => ['glob', { pattern: `turn-${index + 1}` }]);
const FULL = {
  ...together(['glob', { pattern: 'turn-5' }]),
  usage: { prompt_tokens: 8000, completion_tokens: 10 },
};
const TOO_LONG = { status: 400, error: { message: "This model's maximum context length is 10000 tokens" } };

test.each([
  ['at 80% of the context', [...reads(4), FULL]],
  ['when the vendor refuses the length', [...reads(5), TOO_LONG]],
])('%s, all but the request and three whole turns are summed up', async (_, replies) => {
  const { agent, bodies } = await withModel(sandbox, [...replies, 'The summary.', 'So.'], {
    settings: 'context_tokens = 10000',
  });

  expect((await agent('The request.')).code).toBe(0);
  expect(lastOf(bodies.at(-2))).toMatch(/turn-1[\s\S]*turn-2(?![\s\S]*turn-3)/);
  expect(
    bodies
      .at(-1)
      .messages.slice(1)
      .map(({ role, content, tool_calls }) =>
        role === 'user' ? content : (tool_calls?.[0].function.arguments ?? role),
      ),
  ).toEqual([
    'The request.',
    expect.stringContaining('The summary.'),
    ...[3, 4, 5].flatMap((turn) => [`{"pattern":"turn-${turn}"}`, 'tool']),
  ]);
});

test('failures in a row bring one reasoning pass, and reading or editing alone a nudge', async () => {
  const miss = ['edit_file', { path: 'broken', old_string: 'absent', new_string: '' }];
  const edits = together(...[1, 2, 3, 4, 5].map((number) => write(`${number}.txt`)));
  const { agent, bodies } = await withModel(
    sandbox,
    [miss, miss, miss, ['run_test'], ['run_test'], ...reads(6), edits, ['declare_failed', { reason: 'No.' }]],
    {
      files: { broken: 'x' },
      settings: 'reasoning_model = "deepseek-v4-pro"',
    },
  );
  const result = await agent('Go');
  const where = (holds) => bodies.flatMap((body, index) => (holds(body) ? index : []));

  expect(
    where(({ model, reasoning_effort }) => model === 'deepseek-v4-pro' && reasoning_effort === 'max'),
  ).toEqual([3, 5]);
  expect(
    [/Stop and reason/, /changed nothing/, /without testing/].map((text) =>
      where((body) => text.test(lastOf(body))),
    ),
  ).toEqual([[3, 5], [11], [12]]);
  expect([result.code, result.stdout]).toEqual([
    1,
    expect.stringMatching(/No.\nChanged 5 files:.*\n! The agent gave up/s),
  ]);
});

test.each([
  [401, {}, 1, /correct the key, then run `ralph agent --resume \w+`/],
  [429, { 'retry-after': 7200 }, 2, /Resume after .* with `ralph agent --resume/],
])('status %i ends the request at once, with the next step', async (status, headers, code, next) => {
  const { url, seen } = await refusing(status, { message: 'No' }, headers);
  const result = await sandbox
    .project({ '.ralph.toml': settingsFor(url) })
    .ralph(['agent', 'Go'], { env: KEY });

  expect([result.code, seen.length, result.stderr]).toEqual([code, 1, expect.stringMatching(next)]);
});
