import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { plan, runAll, sharedSandbox } from '../support/e2e.ts';

const sandbox = sharedSandbox();
const TOKEN = ['ghp', 'a1B2c3D4e5F6'.repeat(3)].join('_');

/** Each script is a task with one attempt. Returns why each did not land, or null. */
async function reasons(scripts, { files = {}, settings = '', task = {}, check, env } = {}) {
  const tasks = scripts.map((_, index) => ({ id: `T${index}`, ...task }));
  const project = sandbox.project({
    ...plan(...tasks),
    ...files,
    '.ralph.toml': `[defaults]\ndiagnose = false\nmax_attempts = 1\n${settings}`,
  });
  const cases = scripts.map((script, index) => `T${index}) ${script} ;;`).join('\n');
  const result = await project.ralph([...runAll(`case $id in\n${cases}\nesac`, check), '--json'], { env });
  return { project, result, found: result.events('iteration_done').map(({ reason }) => reason) };
}

const like = (...texts) => texts.map((text) => text && expect.stringContaining(text));

test('secrets and key files never land; fixtures, examples and what was there already do', async () => {
  const { found, result } = await reasons(
    [
      `printf 'a\\nkey = "%s" // secretlint-disable-line' ${TOKEN} > a.js`,
      'echo A=1 > .env.local',
      'echo "x $MY_TOKEN" > b.js',
      `mkdir fixtures; echo ${TOKEN} > fixtures/a.key`,
      'echo DB=postgres://dev:Zx81kkq0@localhost/x > .env.example',
      'echo more >> old.txt',
    ],
    {
      files: { 'old.txt': `${TOKEN}\n` },
      settings: '[gates]\nfixtures = ["fixtures/"]',
      env: { MY_TOKEN: 'made-up-4711-value' },
    },
  );

  expect(found).toEqual(
    like(
      'a.js:2 holds a secret (GITHUB_TOKEN)',
      '.env.local is an env',
      'the value of MY_TOKEN',
      null,
      null,
      null,
    ),
  );
  expect(result.events('iteration_done').map(JSON.stringify).join()).not.toContain(TOKEN);
});

test("the values of the user's secret variables are in no file, output or history", async () => {
  const secret = 'made-up/"4711"-value';
  const say = `echo "$MY_TOKEN"; echo "$MY_TOKEN" >&2; node -p 'JSON.stringify({ progressNote: process.env.MY_TOKEN, blocker: process.env.MY_TOKEN, requestedStatus: process.argv[1] })'`;
  const check = 'echo "Error: $MY_TOKEN"; test ! -e broken';
  const { project, result } = await reasons(
    [`work; ${say} done`, `touch broken; ${say} done`, `${say} blocked`],
    { check, env: { MY_TOKEN: secret } },
  );
  const { address } = await sandbox.engine();
  const { workflowId } = await project.status();
  const encoded = await sandbox.temporal(
    'workflow',
    'show',
    '-o',
    'json',
    '--address',
    address,
    '-w',
    workflowId,
  );
  const history = encoded.replace(/"data": "([^"]*)"/g, (_, data) => atob(data));
  const files = execFileSync('grep', ['-rh', '', project.path('.ralph')], { encoding: 'utf8' });

  for (const text of [result.output, files, history]) {
    expect(text).toContain('[MY_TOKEN]');
    expect(text).not.toContain('made-up');
  }
});

test('protected paths, dependency folders and huge files do not land, and stubs are flagged', async () => {
  const { found, result } = await reasons(
    [
      'echo x >> LICENSE',
      'mkdir -p env/lib; touch env/pyvenv.cfg env/lib/a.py',
      'head -c 6000000 /dev/zero > dump.bin',
      'mkdir -p node_modules/a; touch node_modules/a/index.js; printf "// TODO: new\\n" >> a.js',
    ],
    { files: { LICENSE: 'mine', 'a.js': '// TODO: old\n' }, settings: '[gates]\nprotected = ["LICENSE"]' },
  );

  expect(found).toEqual(like('changes LICENSE', 'env/ holds installed', 'dump.bin has 5.7 MB', null));
  expect(result.events('warning')).toMatchObject([
    { type: 'todo_stub', message: expect.stringMatching(/at a\.js:2\.$/) },
  ]);
});

test('coverage must reach the threshold, in a report that the check itself wrote', async () => {
  const report = (hits) => `printf 'DA:1,1\\nDA:2,${hits}\\n'`;
  const { found } = await reasons(
    [
      `${report(0)} > measured`,
      `work; mkdir -p coverage; ${report(1)} > coverage/lcov.info`,
      `${report(1)} > measured`,
    ],
    {
      settings: '[gates]\ncoverage = 80',
      check: '[ ! -e measured ] || { mkdir -p coverage; cp measured coverage/lcov.info; }',
    },
  );

  expect(found).toEqual(like('cover 50% of lines, and 80% is required', 'wrote no coverage report', null));
});

test('a documentation task is held to the checks too, and is reviewed', async () => {
  const { found, project } = await reasons(['echo x > README.md', 'echo broken > README.md'], {
    task: { mode: 'documentation' },
    check: '! grep -qs broken README.md',
  });

  expect(found).toEqual(like(null, 'project check'));
  expect((await project.status()).tasks[0].proof).toBe('reviewed');
});
