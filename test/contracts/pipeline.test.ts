// The real claude, a bare git remote and a stand-in for GitHub. Only the model and GitHub are mocks.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { LLMock } from '@copilotkit/aimock';
import { expect, onTestFinished, test } from 'vitest';
import { drafted } from '../support/crew.js';
import { ownSandbox } from '../support/e2e.ts';
import { addRemote, startGitHub } from '../support/github.js';

const PLAN = JSON.stringify({ prd: '# Greet', tasks: [drafted('T1')] });
const FINDING = { severity: 'P1', title: 'the hole', file: 'T1.txt', line: 1 };

/** Which call a request belongs to, and its answer: a text, or a tool call. */
function scene(prompt) {
  const [, task] = /# Your task: (T\d)/.exec(prompt) ?? [];
  const [, lens] = /Your one concern is (?:the )?(\w+)/.exec(prompt) ?? [];
  const fixed = prompt.includes('T2.txt');
  if (task) return [`build ${task}`, ['Bash', { command: `echo hi > ${task}.txt` }]];
  const [, reviewed] = /# The task: (T\d)/.exec(prompt) ?? [];
  if (reviewed)
    return [`build ${reviewed}, its review`, ['StructuredOutput', { verdict: 'approve', findings: [] }]];
  if (lens)
    return [
      `review ${lens} ${fixed}`,
      ['StructuredOutput', { verdict: fixed ? 'approve' : 'reject', findings: fixed ? [] : [FINDING] }],
    ];
  if (prompt.includes('What to find out')) return [`research ${prompt.includes('skills.sh')}`, 'Notes.'];
  if (prompt.includes('that another agent has drafted')) return ['analyze', '{"gaps": ["One"]}'];
  if (prompt.includes('Those tasks are finished')) return ['replenish', '{"tasks": []}'];
  return [prompt.includes('Your first draft') ? 'refine' : 'draft', PLAN];
}

test('with its worker killed in every phase, a pipeline opens one pull request and repeats no call', async () => {
  const sandbox = ownSandbox();
  symlinkSync(join(import.meta.dirname, 'node_modules/.bin/claude'), join(sandbox.bin, 'claude'));
  const killed = new Set();
  const killIn = async (phase) => {
    if (killed.has(phase)) return;
    killed.add(phase);
    const [worker] = (await sandbox.engine()).workerPids;
    process.kill(worker, 'SIGKILL');
  };

  const calls = [];
  const mock = new LLMock({ port: 0, host: '127.0.0.1' });
  const response = async ({ messages }) => {
    const usage = { input_tokens: 100, output_tokens: 10 };
    if (messages.some(({ role }) => role === 'tool')) return { content: 'Done.', usage };
    const [name, reply] = scene(JSON.stringify(messages));
    calls.push(name);
    await killIn(name.split(' ')[0]);
    return Array.isArray(reply)
      ? { toolCalls: [{ name: reply[0], arguments: JSON.stringify(reply[1]) }], usage }
      : { content: reply, usage };
  };
  mock.addFixture({ match: { predicate: () => true }, response });
  const url = await mock.start();
  onTestFinished(() => mock.stop());

  const project = sandbox.project({
    '.ralph.toml': `[providers.claude]\nmodel = "sonnet"\neffort = "low"\nbase_url = "${url}"`,
  });
  addRemote(project);
  const github = await startGitHub(project);
  onTestFinished(github.close);
  github.onRequest = (request) => /^POST .*pulls$/.test(request) && killIn('scm');
  const env = {
    ...github.env,
    ANTHROPIC_API_KEY: 'made-up',
    DISABLE_AUTOUPDATER: '1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const result = await project.ralph(
    ['pipeline', 'start', 'Greet people', '--autonomous', '--verify', 'test -d .'],
    { env },
  );

  expect(result.code, result.output).toBe(0);
  expect([...killed]).toEqual([
    'research',
    'draft',
    'analyze',
    'refine',
    'build',
    'replenish',
    'review',
    'scm',
  ]);
  expect([calls.length, new Set(calls).size]).toEqual([17, 17]);
  // The task that fixes the finding has no check of its own, so only that task needs a reviewer.
  expect(calls.filter((name) => name.endsWith('its review'))).toEqual(['build T2, its review']);
  expect(github.pulls.all).toMatchObject([
    { draft: false, body: expect.stringMatching(/Fix the hole[\s\S]*2,090 tokens, \$/) },
  ]);
}, 300_000);
