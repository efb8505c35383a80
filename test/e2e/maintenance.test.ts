import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { agent, calls, isRunning, ownSandbox, plan, runAll, sharedSandbox, until } from '../support/e2e.ts';

const sandbox = sharedSandbox();
const program = (folder, name, script) =>
  writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
const worktreeOf = (project) =>
  /^worktree (.*slots\/1\/.*)$/m.exec(project.git('worktree', 'list', '--porcelain'))?.[1];

test('hooks run in order in the checkout, and one that fails or hangs halts nothing', async () => {
  const log = `echo $RALPH_HOOK $RALPH_TASK_ID $RALPH_OUTCOME $RALPH_STOP_REASON >> "$NOTES/hooks"`;
  const hooks = {
    before_iteration: `${log}; exit 1`,
    after_iteration: log,
    failure: `${log}; sleep 600`,
    task_done: `cat T1.txt > "$NOTES/seen"; ${log}`,
    stop: `cat > "$NOTES/event"; ${log}`,
  };
  const settings = Object.entries(hooks).map(([name, command]) => `${name} = '${command}'`);
  const project = sandbox.project({
    ...plan('T1'),
    '.ralph.toml': `[timeouts]\nhook = "5s"\n[hooks]\n${settings.join('\n')}`,
  });
  const result = await project.ralph(runAll('[ $n = 1 ] || work'));

  expect(result.code).toBe(0);
  expect(project.note('hooks').split('\n')).toEqual([
    'before_iteration T1',
    'after_iteration T1 no_progress',
    'failure T1 no_progress',
    'before_iteration T1',
    'after_iteration T1 complete',
    'task_done T1 complete',
    'stop done',
  ]);
  expect([project.note('seen'), JSON.parse(project.note('event')).event]).toEqual(['T1', 'complete']);
  expect(result.stdout).toMatch(/before_iteration hook exited with status 1[\s\S]*failure hook timed out/);
});

test('the desktop and a webhook are told when a run waits, needs a person and ends', async () => {
  const posts = [];
  const server = createServer(async (request, response) => {
    response.statusCode = posts.push(await json(request)) === 1 ? 503 : 200;
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const project = sandbox.project(plan('T1'));
  program(project.notes, 'notify-send', 'echo "$*" >> "$NOTES/desktop"');
  const env = {
    PATH: `${project.notes}:${sandbox.bin}`,
    RALPH_NOTIFY_WEBHOOK: `http://127.0.0.1:${server.address().port}/secret`,
  };
  const script = `[ -e asked ] || { touch asked; exit 75; }; echo '{"question": "<!channel> $(id)?"}'`;
  const result = await project.ralph(runAll(script), { env });

  expect(posts.map(({ event }) => event)).toEqual(['waiting', 'waiting', 'set_aside', 'stuck']);
  expect(posts[0].id).toBe(posts[1].id);
  expect(posts[2].text).toContain('&lt;!channel&gt; $(id)?');
  expect(project.note('desktop').split('\n')).toEqual(
    ['Waiting', 'T1 is set aside', 'No task can run'].map((text) => expect.stringContaining(text)),
  );
  expect(result.output).not.toContain('secret');
});

test('behind a proxy, only the webhook goes through it, and a webhook that is down costs a warning', async () => {
  const seen = new Set();
  const server = createServer(({ url }, response) => seen.add(url) && response.writeHead(404).end())
    .on('connect', ({ url }, socket) => seen.add(url) && socket.destroy())
    .listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const proxy = `http://127.0.0.1:${server.address().port}`;
  const env = { RALPH_NOTIFY_WEBHOOK: 'http://hooks.test/secret', http_proxy: proxy, https_proxy: proxy };
  const result = await sandbox.project(plan('T1')).ralph(runAll(), { env });

  expect([result.code, result.stdout]).toEqual([
    0,
    expect.stringMatching(/The webhook at hooks.test answered 404/),
  ]);
  expect([...seen]).toEqual(['http://hooks.test/secret']);
});

test("retention, clean and reset spare the plan, unlanded work and others' files", async () => {
  const theirs = {
    '.ralph/dead-letter.json': '{"entries": ["of Ralphdex"]}',
    '.ralph/history/notes.txt': 'mine',
  };
  const project = sandbox.project({
    ...plan('T1', 'T2', 'T3', 'T4', 'T5'),
    '.ralph.toml': '[defaults]\nkeep_runs = 2\nmax_attempts = 1',
  });
  project.write(theirs);
  const runs = () =>
    readdirSync(project.path('.ralph/history')).filter((name) =>
      project.has(`.ralph/history/${name}/events.jsonl`),
    );
  const runOne = () => project.ralph(['run', ...agent('work; [ $id != T1 ] || touch broken')]);
  for (let count = 0; count < 4; count++) await runOne();
  // The first is kept for the dead letter that was made in it.
  expect(runs()).toHaveLength(3);
  expect(project.read('.ralph/dead-letter.ralph.json')).toContain('"T1"');

  const [, second] = runs();
  const saved = { [`.ralph/history/${second}/001-T3-attempt-1/mine.md`]: 'saved' };
  project.write(saved);
  await project.ralph(['clean', '--dry-run']);
  expect(worktreeOf(project)).toBeDefined();
  expect((await project.ralph(['clean'])).stdout).toMatch(
    new RegExp(`^Deleted the logs in .*${second}$`, 'm'),
  );
  expect([
    worktreeOf(project),
    readdirSync(project.path(`.ralph/history/${second}/001-T3-attempt-1`)),
  ]).toEqual([undefined, ['evidence.json', 'mine.md', 'pruned', 'result.json']]);
  expect((await runOne()).code).toBe(1);

  const before = project.read('.ralph/tasks.json');
  const { keptRefs } = (await project.ralph(['reset', '--json'])).json();
  expect([readdirSync(project.path('.ralph/history')), project.read('.ralph/tasks.json')]).toEqual([
    [second, 'notes.txt'],
    before,
  ]);
  for (const [file, text] of Object.entries({ ...theirs, ...saved })) expect(project.read(file)).toBe(text);
  expect(project.git('show', `${keptRefs[0]}:T1.txt`)).toBe('T1');
  expect(await project.status()).toMatchObject({ state: 'idle', deadLetters: [] });
  expect((await project.ralph(runAll())).code).toBe(0);
});

test("a stale lock on ralph's branch is cleared; one in the checkout is named, and left", async () => {
  const project = sandbox.project(plan('T1'));
  const locks = ['.git/refs/heads/ralph/main.lock', '.git/refs/heads/main.lock'];
  project.write(Object.fromEntries(locks.map((lock) => [lock, ''])));
  for (const lock of locks) utimesSync(project.path(lock), 0, 0);
  const result = await project.ralph(runAll());

  expect([result.code, project.landed('ralph/main'), project.git('status', '--short')]).toEqual([
    0,
    ['T1'],
    '',
  ]);
  expect(await project.ralph(['watchdog'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('heads/main.lock'),
  });
  rmSync(project.path(locks[1]));
  await project.ralph(runAll());
  expect(project.landed()).toEqual(['T1']);
});

test('the service resumes a run after a reboot', async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1'), { name: 'a 100% $odd "name"' });
  project.start(runAll('work; hold'));
  await project.noted('holding');
  await own.ralph(['engine', 'stop']);
  expect((await project.ralph(['clean'])).stderr).toContain('A run is open');

  program(own.bin, 'systemctl', 'echo "$*" >> "$NOTES/systemctl"');
  const { file } = (
    await project.ralph(['service', 'install', '--json'], { env: { ANTHROPIC_API_KEY: 'made-up' } })
  ).json();
  const unit = readFileSync(file, 'utf8');
  expect([project.note('systemctl'), unit.includes('made-up')]).toEqual([
    '--user enable ralph.service',
    false,
  ]);

  project.release();
  const argv = /^ExecStart=(.*)/m
    .exec(unit)[1]
    .match(/"(?:\\.|[^"])*"/g)
    .map((word) => JSON.parse(word).replaceAll('$$', '$'));
  expect((await own.ralph([], { command: argv, env: { NOTES: project.notes } })).stdout).toContain(
    'has no worker',
  );
  expect([(await project.ralph(['attach'])).code, project.landed()]).toEqual([0, ['T1']]);

  await own.ralph(['service', 'uninstall']);
  expect(existsSync(file)).toBe(false);
});

test('the watchdog ends an orphan, keeps the work of its claim, and forgets a lost worktree', async () => {
  const own = ownSandbox();
  const project = own.project(plan('T1'));
  const run = project.start(runAll('work; hold'));
  const orphan = await project.noted('holding');
  const { supervisorPids, workerPids, serverPid } = await own.engine();
  for (const pid of [run.child.pid, ...supervisorPids, ...workerPids, serverPid])
    process.kill(pid, 'SIGKILL');
  await until(() => !isRunning(serverPid));
  rmSync(join(own.env.RALPH_HOME, 'engine/temporal.db'));
  const kinds = async (...flags) =>
    (await project.ralph(['watchdog', '--json', ...flags])).json().findings.map(({ kind }) => kind);

  expect([await kinds('--dry-run'), isRunning(orphan)]).toEqual([['interrupted'], true]);
  expect([await kinds(), isRunning(orphan)]).toEqual([['interrupted', 'interrupted', 'stale_claim'], false]);
  rmSync(worktreeOf(project), { recursive: true });
  expect([await kinds(), worktreeOf(project), await kinds()]).toEqual([['lost_worktree'], undefined, []]);

  expect((await project.ralph(runAll('true'))).code).toBe(0);
  expect([project.read('T1.txt'), calls(project)]).toEqual(['T1\n', ['T1', 'T1']]);
});
