// What agents, set-up and checks may touch and know. The sandbox is the machine's real one.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findSandbox } from '../../workspace/sandbox/tools.ts';
import { APPROVE, ownSandbox, plan, reviewsWith, runAll, sharedSandbox } from '../support/e2e.ts';
import { entriesUnder } from '../support/files.ts';
import { which } from '../support/sandbox.js';

const sandbox = sharedSandbox();
const TOOL = process.platform === 'darwin' ? 'sandbox-exec' : 'bwrap';
sandbox.allow(TOOL);
const found = await findSandbox();

describe.skipIf('unavailable' in found)('in the sandbox', () => {
  test('set-up, an agent and a check each fail to reach what is not theirs', async () => {
    const project = sandbox.project(plan('T1'));
    const { HOME, RALPH_HOME } = sandbox.env;
    const tries = {
      checkout: `touch ${project.path('intruder')}`,
      home: `touch ${HOME}/.profile`,
      key: `cat ${RALPH_HOME}/signing.key`,
      branch: `touch ${project.path('.git/refs/heads/stray')}`,
      token: `grep made-up ${project.path('.git/config')}`,
      objects: `touch ${project.path('.git/objects/stray')}`,
      hook: `touch ${project.path('.git/hooks/post-commit')}`,
      config: `echo >> ${project.path('.git/config')}`,
      login: 'grep . $CODEX_HOME/auth.json && [ $1 != agent ]',
      temporary: 'touch $TMPDIR/scratch',
      cache: `touch ${HOME}/.npm/scratch`,
    };
    const attempts = Object.entries(tries).map(
      ([name, command]) => `(${command}) >/dev/null 2>&1 && echo ${name}`,
    );
    project.write({ 'try.sh': `{\n${attempts.join('\n')}\n} > $NOTES/$1; true\n` });
    project.commit('Add a script');
    project.git('remote', 'add', 'origin', 'https://me:made-up@example.com/a.git');
    mkdirSync(join(HOME, 'moved'));
    writeFileSync(join(HOME, 'moved/auth.json'), '{}');
    const result = await project.ralph(runAll('sh try.sh agent; work', 'sh try.sh check'), {
      env: {
        RALPH_SETUP: 'git config core.hooksPath .githooks && sh try.sh setup',
        CODEX_HOME: join(HOME, 'moved'),
      },
    });

    expect(result.code, result.output).toBe(0);
    expect(result.stdout).toMatch(/Sandbox .*writes reach only/);
    expect(['setup', 'agent', 'check'].map((who) => project.note(who))).toEqual(
      Array(3).fill('temporary\ncache'),
    );
    expect(project.landed()).toEqual(['T1']);
  });

  test('an install, a loopback server and a commit work, and so does a folder that the settings open', async () => {
    const opened = join(sandbox.env.HOME, 'opened');
    const project = sandbox.project({
      ...plan('T1'),
      '.gitignore': 'node_modules\n',
      '.ralph.toml': '[sandbox]\nwritable = ["~/opened"]\n',
      'answer/package.json': { name: 'answer', version: '1.0.0' },
      'answer/index.js': 'module.exports = "42";\n',
      'package.json': { name: 'asker', scripts: { test: 'node ask.js' } },
      'ask.js': `const server = require('http').createServer((_, response) => response.end(require('answer')));
server.listen(0, '127.0.0.1', async () => {
  const said = await (await fetch('http://127.0.0.1:' + server.address().port)).text();
  process.exit(said === '42' ? 0 : 1);
});\n`,
    });
    const env = { npm_config_offline: 'true', npm_config_audit: 'false' };
    const npm = (...args) => project.ralph(args, { command: ['npm'], env });
    await npm('pack', './answer');
    await npm('install', '--package-lock-only', './answer-1.0.0.tgz');
    project.commit('Add a dependency');
    const result = await project.ralph(
      runAll(`set -e; work; git add -A; git commit -qm mine; touch ${opened}/file`, 'npm test'),
      { env },
    );

    expect(result.code, result.output).toBe(0);
    expect([project.landed(), existsSync(join(opened, 'file'))]).toEqual([['T1'], true]);
  });

  test('--sandbox off lifts it, and says so', async () => {
    const project = sandbox.project(plan('T1'));
    const result = await project.ralph([...runAll('touch $HOME/free; work'), '--sandbox', 'off']);

    expect(result.stdout).toMatch(/Sandbox .*none, because it is turned off/);
    expect(existsSync(join(sandbox.env.HOME, 'free'))).toBe(true);
  });
});

test('a sandbox that is required and absent stops the start', async () => {
  const machine = ownSandbox();
  machine.uninstall(TOOL);
  const result = await machine.project(plan('T1')).ralph([...runAll(), '--sandbox', 'required']);

  expect([result.code, result.stderr]).toEqual([3, expect.stringContaining('A sandbox is required, but')]);
});

const filesIn = (folder) => entriesUnder(folder).flatMap(({ path, stats }) => (stats.isFile() ? path : []));

test('an agent gets its own key alone, a check gets none, and no key is stored', async () => {
  const project = sandbox.project({
    ...plan('T1'),
    '.ralph.toml': `[providers.command]\napi_key = "env:MINE"\npass_env = ["GH_TOKEN"]\n[sandbox]\npass_env = ["GEMINI_API_KEY"]\n`,
  });
  const names = [
    'MINE',
    'ANTHROPIC_API_KEY',
    'GEMINI_API_KEY',
    'GITHUB_TOKEN',
    'GH_TOKEN',
    'TEMPORAL_CODEC_AUTH',
  ];
  const env = Object.fromEntries(names.map((name) => [name, `made-up-value-of-${name}`]));
  const look = (who) => `env | grep made-up-value-[o]f > $NOTES/${who}`;
  project.write({ '.git/hooks/pre-commit': `#!/bin/sh\n${look('hook')}\n` });
  const result = await project.ralph(
    runAll(
      `${look('agent')}; echo "I hold $RALPH_API_KEY"; ${which('ps')} axww > $NOTES/argv; work`,
      look('check'),
    ),
    { env },
  );

  expect(result.code, result.output).toBe(0);
  expect(project.note('agent').split('\n').sort()).toEqual([
    `GH_TOKEN=${env.GH_TOKEN}`,
    `RALPH_API_KEY=${env.MINE}`,
  ]);
  expect(['check', 'hook'].map((who) => project.note(who))).toEqual(
    Array(2).fill(`GEMINI_API_KEY=${env.GEMINI_API_KEY}`),
  );
  const stored = [project.path('.ralph'), sandbox.env.RALPH_HOME].flatMap(filesIn);
  expect(stored.some((path) => readFileSync(path).includes('I hold '))).toBe(true);
  expect(stored.filter((path) => readFileSync(path).includes('made-up-value-of'))).toEqual([]);
  expect(project.note('argv') + result.output).not.toContain('made-up-value-of');
});

test.each([
  ['api_key = "sk-made-up-literal"', 'must not hold the key itself'],
  ['base_url = "https://me:sk-made-up-literal@example.invalid"', 'must not hold a key'],
  ['api_key = "env:ABSENT"', 'names the variable ABSENT, which is not set'],
])('%s is refused, and not repeated', async (line, reason) => {
  const project = sandbox.project({ ...plan('T1'), '.ralph.toml': `[providers.command]\n${line}\n` });
  const result = await project.ralph(runAll());

  expect([result.code, result.stderr]).toEqual([3, expect.stringContaining(reason)]);
  expect(result.output).not.toContain('sk-made-up-literal');
});

test('with an editable install, broken work is refused and correct work lands', async () => {
  const project = sandbox.project({
    ...plan({ id: 'T1', validation: 'python -c "from calc import double"' }),
    '.gitignore': '.venv\n__pycache__\n',
    'src/calc/__init__.py': '',
  });
  execFileSync(
    'sh',
    [
      '-ec',
      'python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; echo "$0/src" > calc.pth',
      project.dir,
    ],
    { cwd: project.dir },
  );
  reviewsWith(project, APPROVE);
  const builder = `[ $RALPH_ATTEMPT = 1 ] && body='(' || body='2 * x'; echo "def double(x): return $body" > src/calc/__init__.py`;
  const env = { PATH: `${project.path('.venv/bin')}:${sandbox.bin}` };
  const result = await project.ralph(runAll(builder, 'python -c "import calc"'), { env });

  expect([result.code, project.landed()], result.output).toEqual([0, ['T1']]);
  expect(result.output).toContain('SyntaxError');
  expect(project.read('src/calc/__init__.py')).toBe('def double(x): return 2 * x\n');

  project.write({ 'src/calc/__init__.py': 'an unfinished edit' });
  const rerun = await project.ralph(['evidence', 'verify', '--rerun'], { env });
  expect(rerun.code, rerun.output).toBe(0);
});
