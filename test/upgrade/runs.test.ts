// The released ralph starts each run, and this version continues it.
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  CHECK,
  calls,
  diagnosesWith,
  isRunning,
  ownSandbox,
  plan,
  reviews,
  runAll,
  sharedSandbox,
  statuses,
  until,
} from '../support/e2e.ts';
import { withFakeClaude } from '../support/fake-claude.ts';
import { installRelease, OLD, workflowsOf } from './support.ts';

const sandbox = sharedSandbox();

const privatePath = (project, { workflowId }, name) =>
  join(project.sandbox.env.RALPH_HOME, 'checkouts', workflowId.replace(/^ralph-/, ''), name);
const privateFile = (project, status, name) =>
  JSON.parse(readFileSync(privatePath(project, status, name), 'utf8'));

async function succeeds(project, ...args) {
  const result = await project.ralph(args);
  expect(result.code, result.output).toBe(0);
  return result;
}

test('a finished run can be read without a change to its files, and the next run follows it', async () => {
  const project = sandbox.project(plan('T1'));
  expect((await project.ralph(runAll('work; echo "said by the agent"'), OLD)).code).toBe(0);
  const before = (await project.ralph(['status', '--json'], OLD)).json();

  expect(await project.status()).toMatchObject(before);
  expect((await succeeds(project, 'evidence', 'verify')).stdout).toContain('T1');
  const [report] = /\.ralph\/\S+\w/.exec((await succeeds(project, 'report')).stdout);
  expect(project.read(report)).toContain('T1');
  expect((await succeeds(project, 'logs', 'T1')).stdout).toContain('said by the agent');
  expect(privateFile(project, before, 'snapshot.json').version).toBe(1);

  project.write(plan({ id: 'T1', status: 'done' }, 'T2'));
  project.commit('More');
  await succeeds(project, ...runAll());
  expect([project.landed(), calls(project)]).toEqual([
    ['T1', 'T2'],
    ['T1', 'T2'],
  ]);
  await succeeds(project, 'evidence', 'verify');
});

test('the settings that the release ran with stay trusted, but not a change to them or another clone', async () => {
  const used = '[hooks]\nstop = "true"\n[providers.command]\npass_env = ["GH_TOKEN"]\n';
  const settings = `${used}[providers.codex]\ncommand = "not-used-by-the-run"\n`;
  const project = sandbox.project({ ...plan('T1'), '.ralph.toml': settings }, { trusts: false });
  const untrusted = async () =>
    (await project.ralph(['trust', '--dry-run', '--json'])).json().untrusted.map(({ key }) => key);
  expect(await untrusted()).toHaveLength(3);
  expect((await project.ralph(runAll(), OLD)).code).toBe(0);
  expect(await untrusted()).toEqual([]);

  renameSync(project.dir, `${project.dir}.first`);
  cpSync(`${project.dir}.first`, project.dir, { recursive: true, preserveTimestamps: true });
  expect(await untrusted()).toEqual(['providers.codex.command']);
  project.write({ '.ralph.toml': used.replace('true', 'false') });
  expect(await untrusted()).toEqual(['hooks.stop']);
  rmSync(project.dir, { recursive: true });
  renameSync(`${project.dir}.first`, project.dir);

  // The first run replaces the release's spec, and the consent outlives it.
  await succeeds(project, ...runAll());
  project.write({ '.ralph.toml': `# A comment\n${settings}` });
  expect(await untrusted()).toEqual([]);
});

test('a dead letter keeps its attempts and its work, and a requeue replaces the old processes', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  diagnosesWith(project, { category: 'implementation_error', confidence: 'high' });
  const script = 'case $id$n in T11) echo first > kept; echo red > broken;; *) rm -f broken; work;; esac';
  expect((await project.ralph([...runAll(script), '--max-attempts', '1'], OLD)).code).toBe(1);
  const before = (await project.ralph(['status', '--json'], OLD)).json();
  const oldPids = ['worker.json', 'supervisor.json'].map((name) => privateFile(project, before, name).pid);

  expect((await project.status()).deadLetters).toMatchObject(before.deadLetters);
  expect((await succeeds(project, 'dead-letter', 'list')).stdout).toContain('T1');
  expect(oldPids.map(isRunning)).toEqual([true, true]);

  await succeeds(project, 'requeue', 'T1');
  await succeeds(project, 'attach');
  expect(oldPids.map(isRunning)).toEqual([false, false]);
  expect([project.landed(), project.read('kept')]).toEqual([['T2', 'T1'], 'first\n']);
  expect(await project.status()).toMatchObject({ runId: before.runId, tasks: [{ attempts: 2 }, {}] });
});

test('stopped agents keep their files and spending and use no attempt, even if the migration is killed', async () => {
  const own = ownSandbox();
  // The release keeps its worktrees in this folder, and this version does not.
  own.env.RALPH_HOME = join(own.env.HOME, '.ralph');
  const script = `if [ -e $id.half ]; then work; finish Done; fi
    echo half > $id.half; say Working; echo x > "$NOTES/started-$id"; hold`;
  // Each task's own check proves it, so only builders spend tokens.
  const tasks = ['T1', 'T2'].map((id) => ({ id, verify: `test -f ${id}.txt` }));
  // The empty section keeps review on. The release does not know the setting that turns it off.
  const project = withFakeClaude(own, plan(...tasks), script, '[review]\n');
  const running = project.start(['run', '--all', '--parallel', '2'], OLD);
  await Promise.all([project.noted('started-T1'), project.noted('started-T2')]);
  await own.ralph(['engine', 'stop'], OLD);
  await running.done;
  const before = await project.status();
  expect(before.state).toBe('interrupted');

  // The first command is killed while it saves the agents' work.
  const { child, done } = project.start(['pause']);
  await until(() => existsSync(privatePath(project, before, 'migration.json')) || child.exitCode !== null);
  child.kill('SIGKILL');
  await done;

  // With one slot, T2 continues in another worktree than the one that has its files.
  await succeeds(project, 'resume', '--parallel', '1');
  await succeeds(project, 'attach');
  const status = await project.status();
  expect(status).toMatchObject({
    runId: before.runId,
    tasks: [
      { attempts: 1, proof: 'tested' },
      { attempts: 1, proof: 'tested' },
    ],
  });
  expect(status.usage).toMatchObject({ inputTokens: 360, outputTokens: 40, costUsd: 2 });
  expect([project.read('T1.half'), project.read('T2.half')]).toEqual(['half\n', 'half\n']);
  expect(project.git('worktree', 'list')).toMatch(/\/ralph-worktrees-\w+\/[^/]+\/slots\/1\//);
  await succeeds(project, 'clean');
  expect([project.git('worktree', 'list').split('\n').length, readdirSync(own.env.HOME).join()]).toEqual([
    1,
    expect.not.stringContaining('ralph-worktrees'),
  ]);
});

test('two commands at once migrate a paused run with a live agent once, and it stays paused', async () => {
  const project = sandbox.project(plan('T1'));
  const running = project.start(runAll('[ -e half ] || { echo half > half; hold; }; work'), OLD);
  const agent = await project.noted('holding');
  await project.ralph(['pause'], OLD);
  const { workflowId } = await until(async () => {
    const status = await project.status();
    return status.state === 'paused' && status;
  });
  running.child.kill('SIGKILL');

  await Promise.all([succeeds(project, 'pause'), succeeds(project, 'pause')]);
  expect([isRunning(agent), (await project.status()).state, calls(project)]).toEqual([
    false,
    'paused',
    ['T1'],
  ]);
  await expect
    .poll(() => workflowsOf(sandbox, workflowId), { timeout: 30_000 })
    .toEqual(['loop running', 'loop terminated', 'task terminated']);

  await succeeds(project, 'resume');
  await succeeds(project, 'attach');
  expect([project.landed(), project.read('half')]).toEqual([['T1'], 'half\n']);
});

test('after the files are replaced, the old supervisor starts a worker that pays no finished agent again', async () => {
  const own = ownSandbox();
  const { installed, upgrade } = installRelease(own);
  const project = own.project(plan('T1', 'T2', { id: 'T3', dependsOn: ['T1', 'T2'] }));
  // T1 is being checked at the upgrade. T2's agent ends while no worker is watching.
  const script = `work; [ $id = T2 ] && hold finish; echo '{"commitSubject": "Subject of '$id'"}'`;
  const check = `if [ -e T1.txt ]; then echo x > "$NOTES/checking"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; fi`;
  const running = project.start([...runAll(script, check), '--parallel', '2'], installed);
  const [agent] = await Promise.all([project.noted('holding'), project.noted('checking')]);
  const before = await project.status();
  const worker = privateFile(project, before, 'worker.json').pid;
  running.child.kill('SIGKILL');
  process.kill(worker, 'SIGSTOP');
  project.release('finish');
  await until(() => !isRunning(agent));
  upgrade();
  process.kill(worker, 'SIGKILL');
  project.release();

  await succeeds(project, 'attach');
  expect([project.landed().sort(), calls(project).sort()]).toEqual([
    ['T1', 'T2', 'T3'],
    ['T1', 'T2', 'T3'],
  ]);
  expect(reviews(project)).toEqual(expect.arrayContaining(['T1', 'T2', 'T3']));
  expect(project.git('log', '--format=%s').match(/^Subject of T\d$/gm)).toHaveLength(3);
  expect((await project.status()).runId).toBe(before.runId);
  await succeeds(project, 'evidence', 'verify');
});

test('after a last run that was `ralph task done`, resuming uses the options of the run before it', async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2', 'T3'),
    '.ralph.toml': `[defaults]\nverify = ${JSON.stringify(CHECK)}\n`,
  });
  await project.ralph(runAll().toSpliced(1, 1, '--iterations', '1'), OLD);
  project.write({ 'T2.txt': 'by hand' });
  const handedIn = await project.ralph(['task', 'done', 'T2', '--all'], OLD);
  expect(handedIn.code, handedIn.output).toBe(0);

  expect(statuses(await project.status())).toEqual({ T1: 'done', T2: 'done', T3: 'todo' });
  await succeeds(project, 'resume');
  await succeeds(project, 'attach');
  expect([project.landed(), calls(project)]).toEqual([
    ['T1', 'T2', 'T3'],
    ['T1', 'T3'],
  ]);
});
