import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agent, ownSandbox, plan, sharedSandbox } from '../support/e2e.ts';

const sandbox = sharedSandbox();
const tasks = (text) => ({ '.ralph/tasks.json': text });
const settings = (text) => ({ ...plan('T1'), '.ralph.toml': text });
const command = (text) => ['--verify', 'true', '--agent-command', text];

test.each([
  [
    'malformed JSON',
    tasks('{\n"tasks": [\n{"id": "T1" "title": "x"}]}'),
    agent(),
    /tasks.json:3: this is not valid JSON: comma expected/,
  ],
  ['a duplicate id', plan('T1', 'T1'), agent(), /tasks.json:9: the id "T1" is already used on line 4/],
  [
    'a cycle',
    plan({ id: 'A', dependsOn: ['B'] }, { id: 'B', dependsOn: ['A'] }),
    agent(),
    /tasks.json:4: .*cycle: A → B → A/,
  ],
  ['an unknown dependency', plan({ id: 'A', dependsOn: ['Z'] }), agent(), /tasks.json:4: A depends on Z/],
  ['an unknown status', plan({ id: 'A', status: 'maybe' }), agent(), /tasks.json:7: "status" is "maybe"/],
  ['no plan', {}, agent(), /no plan in .*ralph init/s],
  [
    'malformed settings',
    settings('[defaults]\nverify = npm test'),
    agent(),
    /\.ralph.toml:2: this is not valid TOML/,
  ],
  [
    'an unknown setting',
    settings('[timeouts]\nagent = "1m"\n[defaults]\nagent = 1'),
    agent(),
    /\.ralph.toml:4: defaults.agent is not a setting/,
  ],
  [
    'a duration with no unit',
    settings('[timeouts]\nidle = 30'),
    agent(),
    /\.ralph.toml:2: timeouts.idle must be a duration/,
  ],
  ['an unknown flag', plan('T1'), [...agent(), '--max-iteration', '3'], /unknown option '--max-iteration'/],
  ['a bad count', plan('T1'), [...agent(), '-n', '0'], /whole number/],
  ['both limits', plan('T1'), [...agent(), '-n', '2', '--all'], /cannot be used with/],
  ['an unknown provider', plan('T1'), ['--provider', 'hal'], /--provider must be one of/],
  [
    'a provider that is not installed',
    plan('T1'),
    ['--provider', 'codex'],
    /needs codex.*npm install -g @openai\/codex/s,
  ],
  ['no agent at all', plan('T1'), [], /No coding agent is installed/],
  [
    'a missing agent command',
    plan('T1'),
    command('A=1 no-such-agent --yes'),
    /runs no-such-agent, which is not installed/,
  ],
  ['an agent that is not committed', plan('T1'), command('./agent.sh'), /not committed/],
  [
    'a missing check program',
    plan('T1'),
    agent('work', 'no-such-runner'),
    /project check runs no-such-runner/,
  ],
  [
    'a check that is not shell',
    plan(
      { id: 'A', validation: 'true' },
      { id: 'B', validation: "it's ok" },
      { id: 'C', validation: "it's fine" },
    ),
    agent(),
    /tasks.json:10: the check of B is not a valid shell/,
  ],
  ['a bad branch name', plan('T1'), [...agent(), '--branch', 'a..b'], /not a valid branch name/],
  [
    'a broken template',
    { ...plan('T1'), '.ralph/templates/build.md': '\n{{#a}}' },
    agent(),
    /build.md:2: Unclosed section/,
  ],
])('%s is refused with its cause, and nothing changes', async (_, files, options, message) => {
  const project = sandbox.project(files);
  const result = await project.ralph(['run', ...options]);

  expect(result.code).toBe(3);
  expect(result.stderr).toMatch(message);
  expect(result.stderr).not.toMatch(/\n\s+at /);
  expect(project.git('status', '--porcelain', '--ignored') + project.git('branch', '--list', 'ralph/*')).toBe(
    '',
  );
  expect(existsSync(sandbox.env.RALPH_HOME)).toBe(false);
});

test('with --json a refusal is JSON too', async () => {
  const result = await sandbox.ralph(['run', '--headless']);

  expect(result.code).toBe(3);
  expect(result.json()).toMatchObject({
    event: 'failed',
    error: expect.stringContaining('not in a git repository'),
  });
});

test('a missing git identity is refused', async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1'));
  writeFileSync(join(own.env.HOME, '.gitconfig'), '[user]\nuseConfigOnly = true\n');

  expect((await project.ralph(['run', ...agent()])).stderr).toContain('git config --global user.name');
});

test('--dry-run shows the order and changes nothing', async () => {
  const project = sandbox.project(plan({ id: 'A', dependsOn: ['B'] }, 'B', { id: 'C', status: 'blocked' }));
  const result = await project.ralph(['run', '--all', '--dry-run', '--json', ...agent()]);

  expect(result.json().tasks.map(({ id }) => id)).toEqual(['B', 'A']);
  expect(project.git('status', '--porcelain', '--ignored')).toBe('');
  expect(existsSync(sandbox.env.RALPH_HOME)).toBe(false);
});

test('init makes a plan that doctor accepts, and keeps what is there', async () => {
  const project = sandbox.project({ '.ralph/prd.md': 'mine' });
  const failing = await project.ralph(['doctor']);
  expect([failing.code, failing.stdout]).toEqual([
    1,
    expect.stringMatching(/✗ project +\.ralph\/prd\.md:1: there are no tasks/),
  ]);

  expect((await project.ralph(['init', '--json'])).json()).toMatchObject({ kept: ['.ralph/prd.md'] });
  expect(project.read('.ralph/prd.md')).toBe('mine');
  expect((await project.status()).state).toBe('idle');
  const doctor = await project.ralph(['doctor'], { env: { RALPH_AGENT_COMMAND: 'true' } });
  expect([doctor.code, doctor.stdout]).toEqual([0, expect.stringMatching(/✓ temporal.*✓ project/s)]);
});
