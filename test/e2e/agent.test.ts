// `ralph agent` through the real engine. Only the model is a mock.
import { chmodSync, existsSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DONE, KEY, run, withModel, write } from '../support/agent.ts';
import { isRunning, ownSandbox, sharedSandbox, until } from '../support/e2e.ts';
import { model, together } from '../support/model.ts';
import { RALPH } from '../support/sandbox.js';
import { inTerminal, terminalTest } from '../support/terminal.js';

const sandbox = sharedSandbox();
const piped = (text) => ({ command: ['sh', '-c', 'printf %s "$0" | "$@"', text, process.execPath, RALPH] });
const HOLD =
  'echo ran >> $NOTES/runs; echo $$ > $NOTES/holding; until [ -e $NOTES/go ]; do sleep 0.05; done; echo released';

test('it is not done while the checks fail, whatever it says, and leaves its work uncommitted', async () => {
  const { project, agent, requests } = await withModel(
    sandbox,
    [DONE, write('a.txt'), 'All tests pass.', ['delete_file', { path: 'broken' }], DONE],
    {
      files: { broken: 'It is broken', 'AGENTS.md': 'Mind the gap.' },
    },
  );
  const result = await agent('fix the failing tests');

  expect(result.code, result.output).toBe(0);
  expect(requests.map((request) => request.match(/Not done/g)?.length)).toEqual([undefined, 1, 1, 2, 2]);
  expect(requests[0]).toContain('Mind the gap.');
  expect(project.git('status', '--short')).toBe(' D broken\n?? a.txt');

  const [session] = (await project.ralph(['sessions', 'list', '--json'])).json().sessions;
  expect(session).toMatchObject({ request: 'fix the failing tests', state: 'Done', turns: 5 });
  expect(readFileSync(session.log, 'utf8')).toMatch(
    /you: fix the failing tests[\s\S]*It is broken[\s\S]*ended: Done/,
  );
});

test('a command runs once it is confirmed or allowed, and never with the key', async () => {
  const { project, start, agent, requests } = await withModel(
    sandbox,
    [
      together(
        run('env > yes'),
        run('touch no'),
        run('touch unattended'),
        run('mkdir allowed'),
        run('mkdir a; touch more'),
      ),
      DONE,
      run('touch free'),
      DONE,
    ],
    { settings: '[agent]\nallowed_commands = ["mkdir"]' },
  );
  await start(['agent', 'Go'], piped('y\nuse make\n')).done;
  await agent('Go', '--no-confirm');

  expect(['yes', 'no', 'unattended', 'allowed', 'more', 'free'].filter((file) => project.has(file))).toEqual([
    'yes',
    'allowed',
    'free',
  ]);
  expect(project.read('yes')).not.toContain(KEY.DEEPSEEK_API_KEY);
  expect(requests[1]).toContain('and says: use make');
});

test('"always" lasts until the chat ends, a confirmed commit works, and an old failure does not block', async () => {
  const commit = (message) => run(`git add -A && git commit -qm ${message}`);
  const { project, start, requests } = await withModel(
    sandbox,
    [
      together(write('a.txt'), commit('One'), write('b.txt'), commit('Two'), commit('Blocked'), DONE),
      together(write('c.txt'), commit('Three'), DONE),
    ],
    {
      files: { 'old.test.cjs': "require('node:test')('old', () => { throw new Error('no'); });" },
      settings: '[agent]\nblocked_commands = ["Blocked"]',
    },
  );
  const env = { RALPH_VERIFY: 'node --test' };
  const first = await start(['--deepseek', 'run', 'along'], { ...piped('always\n'), env }).done;
  await start(['agent', '--resume'], { ...piped('/clear\nAnew\n'), env }).done;

  expect([first.code, first.stdout]).toEqual([0, expect.stringMatching(/1 \+x.*1 test already failed/s)]);
  expect(project.git('log', '-2', '--format=%s')).toBe('Two\nOne');
  expect(requests.map((request) => request.includes('run along'))).toEqual([true, false]);
});

test('a secret reaches no model, and comes back into a file unharmed, unless it is a key', async () => {
  const rewrite = ({ messages }) => write('db.yml', messages.at(-1).content.replace(/^1\t/, 'port: 1\n'));
  const { project, start, requests } = await withModel(
    sandbox,
    [['read_file', { path: 'db.yml' }], rewrite, write('key', '⟦DEEPSEEK_API_KEY⟧'), DONE],
    { files: { 'db.yml': 'password: dev_password_1' } },
  );
  await start(['agent', 'Go'], { env: { DB_PASSWORD: 'dev_password_1' } }).done;

  expect([project.read('db.yml'), project.has('key'), requests.join().includes('dev_password_1')]).toEqual([
    'port: 1\npassword: dev_password_1',
    false,
    false,
  ]);
});

test('a command that only looks needs no green checks, but work that was cut short still does', async () => {
  const { agent } = await withModel(sandbox, [run('git log'), 'So.', run('touch made'), 'All done.'], {
    files: { broken: 'x' },
  });

  expect((await agent('Which commit is the last?', '--no-confirm')).code).toBe(0);
  await agent('Go', '--no-confirm', '--max-turns', '1');
  expect((await agent('--resume', 'go on')).stdout).toContain('Not done');
});

test('a dry run changes nothing, also when it is carried on', async () => {
  const { project, agent } = await withModel(
    sandbox,
    [together(write('a.txt'), run('touch b'), ['delete_file', { path: 'c' }])],
    { files: { c: '' } },
  );
  const result = await agent('Go', '--dry-run', '--no-confirm', '--max-turns', '1');
  await agent('--resume');

  expect([result.code, project.git('status', '--short'), result.stdout]).toEqual([
    2,
    '',
    expect.stringContaining('touch b'),
  ]);
});

test('a question waits through a stop of the engine, and memory outlasts the session', async () => {
  const own = ownSandbox();
  const { agent, requests } = await withModel(own, [
    ['ask_user', { question: 'Which unit?' }],
    ['remember', { key: 'unit', value: 'furlongs' }],
    'So.',
  ]);
  const asked = await agent('Go');
  await own.ralph(['engine', 'stop']);

  expect([asked.code, asked.stdout]).toEqual([1, expect.stringContaining('Which unit?')]);
  expect((await agent('--resume', 'the old one')).code).toBe(0);
  await agent('Anew');
  expect(
    requests.map((request) => [request.includes('the old one'), request.includes('unit: furlongs')]),
  ).toEqual([
    [false, false],
    [true, false],
    [true, false],
    [false, true],
  ]);
});

test('after kills of the worker and the terminal, no finished call is repeated and the command is adopted', async () => {
  const own = ownSandbox();
  const killWorker = async () => process.kill((await own.engine()).workerPids[0], 'SIGKILL');
  const turns = Array.from({ length: 5 }, (_, index) => write(`${index}.txt`));
  const { project, start, agent, bodies } = await withModel(own, [
    ...turns,
    () => killWorker().then(() => 'Never heard.'),
    run(HOLD),
    DONE,
  ]);
  const running = start(['agent', 'Go', '--no-confirm']);
  await project.noted('holding');
  running.child.kill('SIGKILL');
  await killWorker();
  project.release();
  await until(async () => (await project.ralph(['sessions', 'list'])).stdout.includes('Done'));

  expect(bodies.map(({ messages }) => messages.filter(({ role }) => role === 'tool').length)).toEqual([
    0, 1, 2, 3, 4, 5, 5, 6,
  ]);
  expect([project.note('runs'), bodies.at(-1).messages.at(-1).content]).toEqual([
    'ran',
    expect.stringContaining('released'),
  ]);
  expect((await agent('--resume')).code).toBe(0);
});

test('a command that is lost with the engine and its database is reported, not run again', async () => {
  const own = ownSandbox();
  const { project, start, agent, requests } = await withModel(own, [run(HOLD), DONE]);
  const running = start(['agent', 'Go', '--no-confirm']);
  await project.noted('holding');
  await own.ralph(['engine', 'stop']);
  rmSync(join(own.env.RALPH_HOME, 'engine'), { recursive: true });

  expect((await running.done).stderr).toContain('ralph agent --resume');
  expect((await agent('--resume')).code).toBe(0);
  expect([project.note('runs'), requests.length, requests[1]]).toEqual([
    'ran',
    2,
    expect.stringContaining('was not run again'),
  ]);
});

test('it stops at 30 turns or --max-turns, and goes on across several histories', async () => {
  const { agent, requests } = await withModel(sandbox, [['glob', { pattern: '*' }]]);

  expect([(await agent('Go')).code, requests.length]).toEqual([2, 30]);
  expect([(await agent('--resume', '--max-turns', '90')).stdout, requests.length]).toEqual([
    expect.stringContaining('hit its limit of 90 turns'),
    120,
  ]);
});

test("a checkpoint brings back the files and the conversation, and leaves the user's index and ignored files", async () => {
  const { project, agent, requests } = await withModel(
    sandbox,
    [
      write('first.txt'),
      DONE,
      run('rm untracked; echo agent > tracked; echo x > made; : > .gitignore'),
      DONE,
      'So.',
    ],
    { files: { tracked: 'committed\n', '.gitignore': 'ignored\n', '.gitattributes': '* text=auto\n' } },
  );
  project.write({ tracked: 'staged\n' });
  project.git('add', 'tracked');
  project.write({ tracked: 'edited\r\n', untracked: 'mine\n', ignored: 'mine\n' });
  chmodSync(project.path('untracked'), 0o600);
  project.git('init', '--quiet', 'nested');
  await agent('One');
  await project.ralph(['checkpoint', 'create', 'mine', '--session']);
  const state = () => [
    project.git('status', '--short', '--ignored'),
    project.git('ls-files', '--stage'),
    project.git('rev-parse', 'HEAD'),
    project.read('tracked'),
    statSync(project.path('untracked'), { throwIfNoEntry: false })?.mode,
  ];
  const before = state();
  const { session } = (
    await agent('Two', '--resume', '--no-confirm', '--auto-checkpoint', '--json')
  ).events()[0];
  const after = state();
  const revert = async (...args) => (await project.ralph(['checkpoint', 'revert', '--json', ...args])).json();

  const { saved } = await revert(`${session}-1`, '--files-only');
  expect(state()).toEqual(before);
  await agent('Three', '--resume', session);
  await revert(saved);
  expect(state()).toEqual(after);
  await revert('mine');
  await agent('Four', '--resume', session);
  expect(state()).toEqual(before);
  expect(requests.slice(-2).map((request) => request.match(/"(?:One|Two|Three|Four)"/g).join())).toEqual([
    '"One","Two","Three"',
    '"One","Four"',
  ]);

  await revert(saved);
  expect(state()).toEqual(after);
  const messages = join(sandbox.env.RALPH_HOME, 'conversations', session, 'messages.jsonl');
  utimesSync(messages, 1, 1);
  expect((await project.ralph(['sessions', 'clean', '--older-than', '30', '--json'])).json()).toEqual({
    removed: [session],
  });
  expect([existsSync(messages), project.git('for-each-ref', '--format=%(refname)', 'refs/ralph')]).toEqual([
    false,
    'refs/ralph/checkpoints/mine',
  ]);
  await revert('mine');
  expect(state()).toEqual(before);
});

test("ralph-coder's settings load as they are, also outside a repository", async () => {
  const { url, bodies } = await model([DONE]);
  const project = sandbox.project({
    '.ralph.toml': `[defaults]\nprovider = "deepseek"\nmax_turns = 2\nworkspace = "."\nconfirm_overwrites = true
[providers.deepseek]\nmodel = "deepseek-chat"\napi_key_env = "MINE"\nbase_url = "${url}/v1"
[search]\nbrave_api_key_env = "BRAVE_API_KEY"\nserp_api_key_env  = "SERP_API_KEY"
[compaction]\nenabled = true\nthreshold_pct = 80\nkeep_recent_turns = 3
[checkpoints]\nauto_checkpoint_before_destructive = false
[session]\nauto_resume = true\nclean_after_days = 30\n[testing]\nauto_test = true\ncmd = "false"\n`,
  });
  rmSync(project.path('.git'), { recursive: true });
  const agent = (...args) =>
    sandbox.ralph(['--workspace', project.dir, '--deepseek', 'Go', ...args], { env: { MINE: 'made-up' } });
  const first = await agent();
  await agent();
  await agent('--new-session');

  expect([first.code, first.stdout]).toEqual([
    2,
    expect.stringMatching(/Checks +false[\s\S]*Unused .*session.clean_after_days, testing.auto_test/),
  ]);
  expect(bodies.map(({ messages }) => messages.length > 5)).toEqual([false, false, true, true, false, false]);
  expect(bodies[0].model).toBe('deepseek-chat');
});

test('with no key, it says which to set', async () => {
  const result = await sandbox.project().ralph(['agent', 'Go']);
  expect([result.code, result.stderr]).toEqual([3, expect.stringContaining('DEEPSEEK_API_KEY')]);
});

terminalTest('the chat, in a real terminal', async () => {
  const { project, requests } = await withModel(sandbox, [
    'Hello \x1b]0;title\x07there.',
    run(HOLD),
    'Still here.',
  ]);
  const type = inTerminal(sandbox, project, ['--deepseek'], KEY);

  await type(/>>$/, 'hllo', 'Home', 'Right', 'e', 'Enter');
  await type(/Hello there.\n.*\n>>$/, 'Up', ' ', '\x1b[200~again\rand more\r\x1b[201~');
  await type(/>> hello \[Paste 1: 2 lines\]$/, 'Enter');
  await type(/Run it\? \[y\/a\/N\]$/, 'y', 'Enter');
  const pid = await project.noted('holding');
  await type(/./, 'C-c');
  await type(/Interrupted.*\n>>$/, 'Are you there?', 'Enter');
  await type(/Still here.\n.*\n>>$/, '/checkpoint mine', 'Enter');
  await type(/Checkpoint mine.\n>>$/, '/he', 'Tab', 'Enter');
  await type(/\/clear .*>>$/s, 'exit', 'Enter');
  await type(/status 0$/, 'Enter');

  expect([isRunning(pid), requests.length]).toEqual([false, 3]);
  expect(requests[2]).toMatch(/"hello".*"hello again\\nand more".*interrupted.*Are you there/);
});
