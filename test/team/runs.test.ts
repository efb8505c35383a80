import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { DONE, KEY, settingsFor, write } from '../support/agent.ts';
import { CREW, draft, drafted, says, verdict } from '../support/crew.js';
import { calls, diagnosesWith, isRunning, plan, runAll, statuses, until } from '../support/e2e.ts';
import { startGitHub } from '../support/github.js';
import { connectMcp } from '../support/mcp.js';
import { model } from '../support/model.ts';
import { githubToken, madeUp } from '../support/secrets.ts';
import { freePort } from '../support/team.js';
import { sharedTeam } from './support.ts';

const { team, worker } = sharedTeam();

const readable = (project, text) =>
  project.remote('cat-file', '--batch-all-objects', '--batch').includes(text);
const remotely = (script?, ...more) => [...runAll(script), '--remote', ...more];
const schedulesOf = async (project) => (await project.ralph(['schedule', 'list', '--json'])).json().schedules;
const scheduleIdOf = (name) =>
  until(async () =>
    JSON.parse((await team.temporal('schedule', 'list', '-o', 'json')) || '[]')
      .map(({ scheduleId }) => scheduleId)
      .find((id) => id.includes(name)),
  );

test('a plan that is not even committed runs on the workers, and a machine that ran nothing sees and steers it', async () => {
  const project = team.project({ 'a.txt': 'a' });
  project.write(plan('T1', 'T2', { id: 'T3', dependsOn: ['T2'] }));
  const metrics = await freePort();
  const first = await worker(project, { name: 'one', args: ['--metrics', String(metrics)] });
  const script = `work; echo "said by $WORKER"; grep -q "the hint" "$NOTES/prompt-$id-$n" && rm -f broken || { [ $id = T2 ] && echo "red in $WORKER" > broken; }; env > "$NOTES/env"`;
  diagnosesWith(project, { category: 'implementation_error', confidence: 'high' });
  const result = await project.ralph(remotely(script, '--max-attempts', '1'));

  expect(result.code, result.output).toBe(1);
  expect(result.stdout).toMatch(/Lands on +ralph\/main\n[\s\S]*T2 set aside/);
  expect([project.landedOn(), project.landedOn('main'), project.git('status', '--short')]).toEqual([
    ['T1'],
    [],
    '?? .ralph/',
  ]);
  expect(project.note('env')).not.toContain('RALPH_TEAM_KEY');
  const { tasks } = await project.status();
  expect(project.git('show', `${tasks[1].ref}:broken`)).toBe('red in one');
  const counted = await (await fetch(`http://127.0.0.1:${metrics}/metrics`)).text();
  for (const line of [
    /^ralph_tasks_total\{.*status="done".*\} 1$/m,
    /^ralph_attempts_total\{.*outcome="refused".*\} 1$/m,
    /^ralph_slots\{/m,
    /^temporal_activity_execution_latency/m,
  ])
    expect(counted).toMatch(line);
  expect(first.logs()).toContainEqual(
    expect.objectContaining({ level: 'info', message: 'iteration_done', taskId: 'T1', outcome: 'landed' }),
  );

  const { call } = await connectMcp(project);
  expect(JSON.parse(await call('dead_letters', { taskId: 'T2' }))).toMatchObject([
    { lastWords: 'said by one', output: expect.stringContaining('red in one') },
  ]);

  first.child.kill('SIGTERM');
  expect([(await first.done).code, first.logs().at(-1).message]).toEqual([0, 'Stopped']);
  await worker(project, { name: 'two' });
  const stranger = team.machine();
  const ask = (...args) => stranger.ralph([...args, '--repo', project.url]);
  expect(statuses((await ask('status', '--json')).json())).toEqual({
    T1: 'done',
    T2: 'dead_letter',
    T3: 'todo',
  });
  expect((await ask('logs', 'T2')).stdout).toMatch(/said by one[\s\S]*red in one/);
  expect((await stranger.ralph(['runs', '--json'])).json().runs).toContainEqual(
    expect.objectContaining({
      repository: expect.stringContaining('/me/app'),
      branch: 'ralph/main',
      remote: true,
    }),
  );

  expect((await ask('requeue', 'T2', '--hint', 'the hint')).code).toBe(0);
  expect((await ask('attach')).code).toBe(0);
  expect(project.landedOn()).toEqual(['T1', 'T2', 'T3']);
  // The second host knew how the first had failed.
  expect(project.note('prompt-T2-2')).toContain('red in one');
  const verified = await ask('evidence', 'verify');
  expect([verified.code, verified.stdout.match(/intact/g)?.length], verified.output).toEqual([0, 4]);

  const ui = stranger.start(['ui', '--json', '--no-open', '--repo', project.url]);
  onTestFinished(() => void ui.child.kill());
  const url = new URL(JSON.parse(await until(() => ui.stdout.endsWith('\n') && ui.stdout)).url);
  const page = await (await fetch(new URL(`/api/task${url.search}&id=T2`, url))).json();
  // Two attempts, and the diagnosis between them.
  expect([page.task.title, page.attempts.length]).toEqual(['Do T2', 3]);

  expect(readable(project, 'said by')).toBe(false);
  expect(project.remote('for-each-ref', '--format=%(refname)')).not.toContain('/candidates/');

  // The same plan again finds its work done.
  const before = calls(project).length;
  expect((await project.ralph(remotely(script))).code).toBe(0);
  expect(calls(project)).toHaveLength(before);
  expect((await project.ralph(['clean', '--remote'])).stderr).toContain(
    "does not work with a run on the team's workers",
  );
  expect((await project.ralph(['status', '--no-remote', '--json'])).json().state).toBe('idle');
});

test("guidance, a new task, a person's work and a redo reach a team's run", async () => {
  const project = team.project(plan('T1', 'T2'));
  await worker(project, { name: 'one' });
  const ralph = async (...args) => {
    const result = await project.ralph(args);
    expect(result.code, result.output).toBe(0);
    return result;
  };
  await project.ralph(remotely('echo $n > $id.txt; [ $id != T2 ] || touch broken', '--max-attempts', '1'));

  await ralph('steer', 'Use tabs');
  await ralph('task', 'add', 'Do T3');
  const folder = (await ralph('task', 'open', 'T2')).stdout.trim();
  rmSync(join(folder, 'broken'));
  await ralph('task', 'done', 'T2');
  await ralph('attach');
  await ralph('redo', 'T1', '--hint', 'Once more');
  await ralph('attach');

  expect([project.landedOn().sort(), calls(project)]).toEqual([
    ['T1', 'T1', 'T2', 'T3'],
    ['T1', 'T2', 'T3', 'T1'],
  ]);
  expect(project.note('prompt-T3-1')).toContain('Use tabs');
  expect((await ralph('stats', '--json')).json().tasks).toMatchObject([
    { id: 'T1', attempts: 2, commit: project.remote('rev-parse', 'ralph/main') },
    { id: 'T2', attempts: 2, refusals: { check: 1 } },
    { id: 'T3', attempts: 1 },
  ]);
  expect(project.note('prompt-T1-2')).toMatch(/done again.*Once more/s);
  expect(project.remote('for-each-ref', '--format=%(refname)')).not.toContain('/candidates/');
});

test("corrected settings and seeded tasks reach a team's run", async () => {
  const settings = (verify) => ({ '.ralph.toml': `[defaults]\ndiagnose = false\nverify = "${verify}"\n` });
  const project = says(team.project({ ...plan('T1'), ...settings('test ! -e T1.txt') }), {
    'plan-draft': draft(drafted('T2')),
  });
  await worker(project);
  expect((await project.ralph(['run', '--all', '--remote', ...CREW, '--max-attempts', '1'])).code).toBe(1);

  const seeded = await project.ralph(['task', 'seed', 'Wave']);
  expect([seeded.code, project.read(Object.keys(plan('T1'))[0])], seeded.output).toEqual([
    0,
    expect.not.stringContaining('T2'),
  ]);
  await project.ralph(['attach']);
  project.write(settings('true'));
  const requeued = await project.ralph(['requeue', 'T1']);
  expect(requeued.stderr).toContain(
    'Using your changed settings: verify is now "true" (was "test ! -e T1.txt")',
  );

  const result = await project.ralph(['attach']);
  expect([result.code, project.landedOn()], result.output).toEqual([0, ['T2', 'T1']]);
  expect(calls(project).filter((name) => name.startsWith('build-'))).toEqual(['build-T1', 'build-T2']);
});

test('a pipeline goes from a sentence to a pull request across hosts, with the plan as it was edited on the laptop', async () => {
  const P1 = { severity: 'P1', title: 'the hole' };
  const project = says(team.project({ 'a.py': '' }), {
    review: `if [ -e T3.txt ]; then ${verdict()} else ${verdict(P1)} fi`,
  });
  const github = await startGitHub(project, {
    repository: project.remote('rev-parse', '--absolute-git-dir'),
  });
  onTestFinished(github.close);
  const workers = await Promise.all(['one', 'two'].map((name) => worker(project, { name, env: github.env })));
  const gate = await project.ralph([
    'pipeline',
    'start',
    'Greet',
    '--remote',
    '--parallel',
    '2',
    ...CREW,
    '--verify',
    'true',
  ]);
  expect([gate.code, gate.stdout], gate.output).toEqual([1, expect.stringContaining('$ test -f T2.txt')]);

  const file = join((await project.ralph(['pipeline', 'show', '--json'])).json().folder, 'tasks.json');
  expect(gate.stdout).toContain(`are in ${file.split('/.ralph/pipelines')[0]}`);
  writeFileSync(file, readFileSync(file, 'utf8').replace('Make T2', 'Make T2 well'));
  expect((await project.ralph(['approve'])).output).toMatch(/Make T2 well.*has changed since it was shown/s);
  expect((await project.ralph(['approve'])).code).toBe(0);
  const result = await project.ralph(['attach', '--json']);

  expect(result.code, result.output).toBe(0);
  expect(github.pulls.all).toMatchObject([{ base: 'main', title: 'Greet', draft: false }]);
  expect(github.pulls.all[0].body).toMatch(/Make T2 well \| tested[\s\S]*Fix the hole \| reviewed/);
  // Each host has the evidence of the tasks that landed on the other.
  expect(github.pulls.all[0].body.match(/^ {2}- ✓ /gm)).toHaveLength(3);
  expect((await project.status()).tasks.map(({ criteria }) => criteria.length)).toEqual([1, 1, 1]);
  // It also has the other's ledger records.
  expect(github.pulls.all[0].body.match(/attempt 1, landed as \w{7}.*\n +- build by command/g)).toHaveLength(
    3,
  );
  expect((await project.status()).otherEntries).toHaveLength(
    calls(project).filter((name) => !/-T\d$/.test(name)).length,
  );
  expect((await project.ralph(['report', '-'])).stdout).toMatch(/the hole.*\n +- Fixed by T3/);
  expect(project.landedOn(github.pulls.all[0].head)).toEqual(['T1', 'T2', 'T3']);
  expect(project.note('prompt-plan-draft')).toMatch(/Notes on the repository[\s\S]*Notes on the practice/);
  expect(new Set(result.events('seated').map(({ host }) => host)).size).toBe(workers.length);
  expect(calls(project).filter((name) => name.startsWith('plan-'))).toEqual(['plan-draft']);
});

test("the built-in agent works with the worker's key, which the laptop does not have", async () => {
  const mock = await model([write('T1.txt'), DONE, '{"verdict": "approve", "findings": []}']);
  const project = team.project({ '.ralph.toml': settingsFor(mock.url), ...plan('T1') });
  await Promise.all([worker(project, { env: KEY }), worker(project, { env: KEY })]);
  const result = await project.ralph(['run', '--all', '--remote', '--deepseek']);
  expect([result.code, project.landedOn()], result.output).toEqual([0, ['T1']]);
  expect([(await project.status()).tasks[0].proof, mock.requests.length]).toEqual(['reviewed', 3]);
});

test('a worker drains on SIGTERM; a stop ends its agent, and the run is carried on from its work', async () => {
  const project = team.project(plan('T1', 'T2'));
  const first = await worker(project, { name: 'one' });
  const script = 'echo $WORKER >> $id.txt; rm -f "$NOTES/holding"; hold $id';
  expect((await project.ralph(remotely(script, '--detach'))).code).toBe(0);
  await project.noted('holding');
  first.child.kill('SIGTERM');
  await until(() => first.logs().some(({ message }) => message === 'Draining'));
  await worker(project, { name: 'two' });
  project.release('T1');
  expect((await first.done).code).toBe(0);

  expect(project.remote('show', 'ralph/main:T1.txt')).toBe('one');

  await until(() => calls(project).length === 2);
  const pid = await until(() => isRunning(project.note('holding') || 0) && project.note('holding'));
  expect((await project.ralph(remotely(script, '--detach'))).stdout).toContain('Joining the run');
  expect((await project.ralph(['stop', '--now'])).stdout).toContain('Stopped on request');
  expect(isRunning(pid)).toBe(false);
  project.release('T2');
  expect((await project.ralph(['resume'])).code).toBe(0);
  expect((await project.ralph(['attach'])).code).toBe(0);
  expect(project.remote('show', 'ralph/main:T2.txt')).toBe('two\ntwo');
});

test('a second signal hands the work over as it is', async () => {
  const project = team.project(plan('T1'));
  const first = await worker(project, { name: 'one' });
  const run = project.start(remotely('echo $WORKER >> T1.txt; [ $WORKER = two ] || hold'));
  const pid = await project.noted('holding');
  await worker(project, { name: 'two' });
  await until(() => first.child.exitCode !== null || !first.child.kill('SIGINT'));
  expect([(await first.done).code, isRunning(pid), (await run.done).code]).toEqual([0, false, 0]);
  expect(project.remote('show', 'ralph/main:T1.txt')).toBe('one\ntwo');
});

test('a worker that is killed and started again adopts its agent, whose files are pushed only sealed', async () => {
  const project = team.project(plan('T1'));
  const first = await worker(project);
  const run = project.start(remotely('echo hush-hush > .env; hold; rm .env; work'));
  await until(() => project.remote('for-each-ref').includes('/work/'));
  first.child.kill('SIGKILL');
  await first.done;
  await worker(project, { machine: first.machine });
  project.release();
  expect([(await run.done).code, calls(project), project.landedOn()]).toEqual([0, ['T1'], ['T1']]);
  expect([readable(project, 'hush-hush'), readable(project, 'Do T1')]).toEqual([false, true]);
});

test('a scheduled pipeline opens a pull request, and its run is found by its branch', async () => {
  const project = says(team.project(plan('T1')));
  const github = await startGitHub(project, {
    repository: project.remote('rev-parse', '--absolute-git-dir'),
  });
  onTestFinished(github.close);
  await worker(project, { env: github.env });
  const terms = ['--cron', '0 2 1 1 *', '--pipeline', '--branch', 'ralph/yearly', '--verify', 'true'];
  const added = await project.ralph(['schedule', 'add', 'yearly', ...terms, ...CREW]);
  expect(added.code, added.output).toBe(0);
  await team.temporal('schedule', 'trigger', '--schedule-id', await scheduleIdOf('yearly'));
  await until(async () => (await schedulesOf(project))[0].last?.result === 'started');

  const on = (branch, command) => project.ralph([command, '--json', '--remote-branch', branch]);
  const result = await on('ralph/yearly', 'attach');
  expect(result.code, result.output).toBe(0);
  expect(github.pulls.all).toMatchObject([{ head: 'ralph/yearly', base: 'main', draft: false }]);
  expect(statuses((await on('ralph/yearly', 'status')).json())).toEqual({ T1: 'done' });
  expect((await on('ralph/other', 'status')).code).toBe(3);
});

test('workers use only the settings that the submitter has accepted', async () => {
  const project = team.project({ ...plan('T1'), '.ralph.toml': '[hooks]\nstop = "true"\n' });
  const add = () => project.ralph(['schedule', 'add', 'weekly', '--cron', '0 2 1 1 *', ...runAll().slice(1)]);
  await worker(project);
  expect((await add()).code).toBe(0);

  project.trusts = false;
  project.write({ '.ralph.toml': `[hooks]\nstop = "true"\nbefore_iteration = 'echo ran > "$NOTES/hook"'\n` });
  project.commit('Somebody adds a hook');
  project.git('push', '--quiet', 'origin', 'main');
  await team.temporal('schedule', 'trigger', '--schedule-id', await scheduleIdOf('weekly'));
  const result = await until(
    async () => /^refused.*/s.exec((await schedulesOf(project))[0].last?.result)?.[0],
  );
  expect(result).toMatch(/consent:\n {2}\.ralph\.toml: hooks\.before_iteration.*add it again/);
  const refused = await project.ralph([...runAll(), '--remote']);
  expect([refused.code, refused.stderr, project.note('hook')]).toEqual([
    3,
    expect.stringContaining('`ralph trust`'),
    '',
  ]);

  project.trust();
  const accepted = await project.ralph([...runAll(), '--remote']);
  expect([accepted.code, project.note('hook')], accepted.output).toEqual([0, 'ran']);
  expect((await project.ralph(['schedule', 'remove', 'weekly'])).code).toBe(0);
});

test('a schedule starts the plan as the remote then has it', async () => {
  const project = team.project(plan('T1'));
  const add = (...more) => project.ralph(['schedule', 'add', 'nightly', ...runAll().slice(1), ...more]);
  expect((await add('--cron', 'at night')).stderr).toContain('Give five fields');
  const added = await add('--cron', '0 2 * * *', '--timezone', 'Asia/Tokyo', '--json');
  expect([added.json().next, added.stderr], added.output).toEqual([
    expect.stringContaining('T17:00:00'),
    expect.stringContaining('No worker is polling'),
  ]);
  expect((await add()).stderr).toContain('There is a schedule nightly already');

  const serving = await worker(project);
  project.write(plan('T1', 'T2'));
  project.commit('More');
  project.git('push', '--quiet', 'origin', 'main');
  const scheduleId = await scheduleIdOf('nightly');
  // It outlasts an outage of the remote.
  project.remote('config', 'daemon.uploadpack', 'false');
  await team.temporal('schedule', 'trigger', '--schedule-id', scheduleId);
  await until(() => serving.stdout.includes('git cannot reach'));
  project.remote('config', '--unset', 'daemon.uploadpack');
  const listed = () => schedulesOf(project);
  await until(async () => (await listed())[0].last?.result === 'started');
  expect((await project.ralph(['attach', '--remote'])).code).toBe(0);
  expect(project.landedOn()).toEqual(['T1', 'T2']);

  expect((await project.ralph(['schedule', 'remove', 'nightly'])).code).toBe(0);
  expect(await listed()).toEqual([]);
  expect((await project.ralph(['schedule', 'remove', 'nightly'])).stderr).toContain(
    'has no schedule nightly',
  );
});

test('refused work leaves its worker without its secrets, including those that set-up fetched', async () => {
  const [token, password] = [githubToken('team'), madeUp('team')];
  const project = team.project({
    ...plan('T1'),
    '.gitignore': '.env\n',
    '.ralph.toml': `[defaults]\ndiagnose = false\nsetup = 'cp "$NOTES/vault" .env'\n`,
  });
  writeFileSync(join(project.notes, 'vault'), `DB_PASSWORD=${password}\nGH=${token}\n`);
  await worker(project);
  const result = await project.ralph(remotely('cp .env .env.example', '--max-attempts', '1'));
  const { tasks } = await project.status();

  expect(result.stdout).toContain('.env.example:1 holds a secret (the value of DB_PASSWORD)');
  expect(project.git('show', `${tasks[0].ref}:.env.example`)).toBe('DB_PASSWORD=[DB_PASSWORD]\nGH=[GH]');
  expect([readable(project, token), readable(project, password)]).toEqual([false, false]);
});
