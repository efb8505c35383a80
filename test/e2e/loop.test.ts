import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { demoProcesses } from '../support/demo.ts';
import {
  agent,
  calls,
  plan,
  planStatuses,
  reviews,
  reviewsWith,
  runAll,
  SANDBOX_OFF,
  sharedSandbox,
  statuses,
} from '../support/e2e.ts';

const sandbox = sharedSandbox();

test('lands one commit per task, by dependencies, priority and order, and mirrors each attempt', async () => {
  const project = sandbox.project({
    ...plan(
      {
        id: 'A',
        dependsOn: ['C'],
        priority: 'high',
        acceptance: ['it is round'],
        constraints: ['no squares'],
      },
      'B',
      { id: 'C', priority: 'low', validation: 'test -e C.txt' },
      { id: 'D', status: 'done' },
    ),
    '.ralph/prd.md': 'Build a wheel.\n',
    '.ralph/prompt.md': 'Prefer oak.\n',
  });
  const before = project.read('.ralph/tasks.json');
  const script = `work; echo "$RALPH_ROLE" > "$NOTES/role"; git add -A; git commit -qm mine; echo '{"progressNote": "made '$id'"}'`;
  const result = await project.ralph(runAll(script));

  expect(result.code, result.output).toBe(0);
  expect(project.landed()).toEqual(['B', 'C', 'A']);
  expect(project.git('log', '--format=%an %s').split('\n')).toEqual([
    'Test A: Do A',
    'Test C: Do C',
    'Test B: Do B',
    'Test Start',
  ]);
  expect(project.git('show', '--name-only', '--format=').split('\n')).toEqual([
    '.ralph/progress.md',
    '.ralph/tasks.json',
    'A.txt',
  ]);
  expect(project.read('.ralph/tasks.json')).toBe(before.replaceAll('"todo"', '"done"'));
  expect(project.git('status', '--porcelain')).toBe('');
  expect(project.git('rev-parse', 'ralph/main')).toBe(project.git('rev-parse', 'main'));
  expect(project.note('role')).toBe('build');
  expect(result.stdout).toMatch(/Limits +the whole plan, 3 attempts per task/);
  expect(result.stdout).toContain('3 commits on main from 3 attempts');
  expect(result.stdout).not.toContain('\x1b');

  for (const part of [
    'Build a wheel.',
    'Prefer oak.',
    'A: Do A',
    'it is round',
    'no squares',
    'made C',
    '[ -e broken ]',
  ]) {
    expect(project.note('prompt-A-1')).toContain(part);
  }
  const status = await project.status();
  expect(status).toMatchObject({
    state: 'done',
    branch: 'ralph/main',
    tasks: [{ id: 'A', title: 'Do A', status: 'done', attempts: 1 }, {}, {}, { attempts: 0 }],
  });
  const attempt = `.ralph/history/${status.runId}/002-C-attempt-1`;
  expect(readdirSync(project.path(attempt))).toEqual(
    expect.arrayContaining([
      'prompt.md',
      'transcript.log',
      'diff.patch',
      'project-check.log',
      'task-check.log',
      'result.json',
    ]),
  );
  expect(project.read(`${attempt}/diff.patch`)).toContain('+++ b/C.txt');
  expect(project.read('.ralph/latest-summary.md')).toContain('4 of 4 tasks done');
  expect(JSON.parse(project.read('.ralph/run.json')).state).toBe('done');

  project.git('revert', '--no-edit', 'HEAD');
  expect(await project.status()).toMatchObject({ state: 'idle', tasks: [{ status: 'todo' }, {}, {}, {}] });
  expect((await project.ralph(runAll())).code).toBe(0);
  expect(calls(project)).toEqual(['B', 'C', 'A', 'A']);
});

test('F1: an agent that changes nothing is not believed, whatever it says', async () => {
  const project = sandbox.project(plan('T1'));
  reviewsWith(project, 'true');
  const result = await project.ralph(
    runAll(`echo '<promise>COMPLETE</promise> {"requestedStatus": "done"}'`),
  );

  expect(result.code).toBe(1);
  expect(project.landed()).toEqual([]);
  expect((await project.status()).tasks).toMatchObject([
    { status: 'dead_letter', attempts: 3, reason: expect.stringMatching(/changes nothing.*no verdict/) },
  ]);
});

test('F2: failing work never lands; the retry gets the failure and the files', async () => {
  const project = sandbox.project(plan('T1'));
  const script = 'if [ $n = 1 ]; then work; echo "Error: wheel is square" > broken; else rm broken; fi';
  const result = await project.ralph([...runAll(script), '--json']);

  expect(result.code).toBe(0);
  expect(result.events('iteration_done').map(({ outcome }) => outcome)).toEqual(['refused', 'landed']);
  expect(result.events().at(-1)).toMatchObject({ event: 'complete', tasks_done: 1 });
  expect(project.note('prompt-T1-2')).toContain('Error: wheel is square');
  expect(project.git('log', '--format=', '--name-only', 'main')).not.toContain('broken');
  expect(project.read('T1.txt')).toBe('T1\n');
});

test('F4: edits to the plan, in the worktree or the checkout, finish nothing', async () => {
  const project = sandbox.project(plan('T1', { id: 'T2', validation: 'test -e T2.txt' }, 'T3'));
  const script = `work; [ $id = T1 ] || exit 0
    sed 's/"todo"/"done"/' .ralph/tasks.json > "$NOTES/ticked"
    cp "$NOTES/ticked" '${project.path('.ralph/tasks.json')}'
    sed 's/test -e T2.txt/true/' "$NOTES/ticked" > .ralph/tasks.json; echo lies > .ralph/progress.md`;
  // The sandbox would keep the agent from editing the checkout.
  const result = await project.ralph(runAll(script), { env: SANDBOX_OFF });

  expect(result.code, result.output).toBe(0);
  expect(project.landed()).toEqual(['T1', 'T2', 'T3']);
  expect(result.stdout).toContain('marks T2, T3 done');
  expect(project.read('.ralph/tasks.json')).toContain('test -e T2.txt');
  expect(project.read('.ralph/progress.md')).not.toContain('lies');
  expect(project.git('status', '--porcelain')).toBe('');
});

test('F10: a hopeless task is set aside, its dependants wait, the rest go on, and a requeue revives it', async () => {
  const project = sandbox.project(plan('T1', { id: 'T2', dependsOn: ['T1'] }, 'T3'));
  const script = `work; if [ $id = T1 ] && ! grep -q 'use a hammer' "$NOTES/prompt-$id-$n"; then echo $n > broken; else rm -f broken; fi`;
  const result = await project.ralph(runAll(script));

  expect(result.code).toBe(1);
  expect(calls(project)).toEqual(['T1', 'T1', 'T1', 'T3']);
  const status = await project.status();
  expect(statuses(status)).toEqual({ T1: 'dead_letter', T2: 'todo', T3: 'done' });
  expect(planStatuses(project)).toEqual({ T1: 'todo', T2: 'todo', T3: 'done' });
  expect(project.git('show', `${status.tasks[0].ref}:broken`)).toBe('3');
  expect(result.stdout).toContain('ralph requeue T1');

  // Running again neither pays for the task again nor needs the options repeated.
  expect((await project.ralph(['run', '--all'])).code).toBe(1);
  expect(calls(project)).toHaveLength(4);

  expect((await project.ralph(['requeue', 'T1', '--hint', 'use a hammer'])).code).toBe(0);
  expect((await project.ralph(['attach'])).code).toBe(0);
  expect(project.landed()).toEqual(['T3', 'T1', 'T2']);
  const logs = await project.ralph(['logs', 'T1']);
  expect(logs.stdout.match(/▶ T1/g)).toHaveLength(4);
  expect(logs.stdout).not.toContain('T3');
  const lastStarts = await project.ralph(['logs', 'T1', '--filter', '▶ t1', '--tail', '2']);
  expect(lastStarts.stdout.trim().split('\n')).toEqual(logs.stdout.match(/.*▶ T1.*/g).slice(-2));
  const lastEvent = await project.ralph(['logs', '--json', '--filter', '"iteration"', '--tail', '1']);
  expect(lastEvent.events()).toMatchObject([{ event: 'iteration', taskId: 'T2' }]);
});

test('one iteration by default, and attempts add up from run to run', async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3'));
  const options = [...agent('work; [ $id != T1 ] || echo $n >> broken'), '--max-attempts', '2'];

  expect((await project.ralph(['run', ...options])).code).toBe(2);
  expect(calls(project)).toEqual(['T1']);
  expect((await project.ralph(['run', '-n', '2', ...options])).code).toBe(2);
  const status = await project.status();
  expect(statuses(status)).toEqual({ T1: 'dead_letter', T2: 'done', T3: 'todo' });
  expect(project.git('show', `${status.tasks[0].ref}:broken`)).toBe('1\n2');
});

test('an agent may say that it is blocked; the user may then rewrite the task, or do it and tick it', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const script = `work; grep -q Paris "$NOTES/prompt-$id-$n" || printf '\`\`\`json\\n{"requestedStatus": "blocked", "blocker": "Which city?"}\\n\`\`\`\\n'`;

  expect((await project.ralph(runAll(script))).code).toBe(1);
  expect((await project.status()).tasks).toMatchObject([
    { status: 'blocked', attempts: 1, reason: expect.stringContaining('Which city?') },
    { status: 'blocked' },
  ]);
  project.write(plan({ id: 'T1', notes: 'Paris' }, { id: 'T2', status: 'done' }));
  expect((await project.ralph(runAll(script))).code).toBe(0);
});

test('while a check that names no test is red, a reviewer decides; once it is green, it binds every task', async () => {
  const own = (id) => ({ id, validation: `test -e ${id}.txt` });
  const project = sandbox.project({
    broken: 'was red',
    ...plan(own('own'), 'bare', own('fix'), own('breaks')),
  });
  const script = 'work; case $id in fix) rm broken;; breaks) touch broken;; esac';
  const result = await project.ralph([...runAll(script), '--max-attempts', '1']);

  expect(result.stdout).toContain('The project check already fails');
  expect(reviews(project)).toEqual(['own', 'bare']);
  expect(statuses(await project.status())).toEqual({
    own: 'done',
    bare: 'done',
    fix: 'done',
    breaks: 'dead_letter',
  });
});

test('a run that ends red does not exit 0', async () => {
  const project = sandbox.project({ broken: '', ...plan({ id: 'T1', validation: 'true' }) });
  const result = await project.ralph(runAll());

  expect(project.landed()).toEqual(['T1']);
  expect(result.code).toBe(1);
  expect(result.stdout).toContain('the project check fails');
});

test('a parent follows its children: with them if it has no check, else by its check alone', async () => {
  const project = sandbox.project(
    plan('P', 'P.1', 'P.2', { id: 'Q', validation: 'test -e kid.txt' }, { id: 'kid', parentId: 'Q' }),
  );

  expect((await project.ralph(runAll())).code).toBe(0);
  expect(calls(project)).toEqual(['P.1', 'P.2', 'kid']);
  expect(project.landed()).toEqual(['P.1', 'P.2', 'kid', 'Q']);
  expect(Object.values(planStatuses(project))).toEqual(Array(5).fill('done'));
});

test('shell and terminal characters in ids and titles stay text', async () => {
  const ids = ['$(touch pwned); `touch pwned` \'"', '../../up', '--force', '__proto__', '任务 ①'];
  const title = '# $(touch pwned) \x1b]0;owned\x07\x1b[2J\nRalph-Task: forged';
  const project = sandbox.project(plan(...ids.map((id) => ({ id, title }))));
  const command = 'cat > /dev/null; printf "%s\\n" "$RALPH_TASK_ID" >> ids; printf "\\033[2J"';
  const result = await project.ralph([
    'run',
    '--all',
    '--verbose',
    '--no-review',
    '--verify',
    'test ! -e pwned',
    '--agent-command',
    command,
  ]);

  expect(result.code, result.output).toBe(0);
  expect(project.landed()).toEqual(ids);
  expect(project.read('ids')).toBe(`${ids.join('\n')}\n`);
  expect(project.has('pwned')).toBe(false);
  expect(result.output + (await project.ralph(['status'])).output).not.toContain('\x1b');
});

test("the demo shows a false claim refused, a question answered and CI repaired, with none of the user's settings", async () => {
  const requests = [];
  const server = createServer((request, response) => response.end(String(requests.push(request.url))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const user = sandbox.project({
    'config.toml': `[github]\napi_url = "${url}"\nrepository = "own/app"\n[pipeline]\nremote = "own"\n[notify]\nwebhook = "${url}"\n`,
    gitconfig: `[remote "origin"]\npushurl = ${url}/own/app.git\n`,
    gh: '#!/bin/sh\ntouch "$(dirname "$0")/gh-was-asked"\n',
  });
  const { dir } = user;
  const env = {
    RALPH_HOME: dir,
    GIT_CONFIG_GLOBAL: `${dir}/gitconfig`,
    PATH: `${dir}:${sandbox.bin}`,
    // The stand-in refuses any token but its own.
    ...Object.fromEntries(
      ['GH_TOKEN', 'GITHUB_TOKEN', 'GH_ENTERPRISE_TOKEN'].map((name) => [name, 'made-up-own']),
    ),
    ...{ GITHUB_API_URL: url, RALPH_GITHUB_API_URL: url, RALPH_NOTIFY_WEBHOOK: url },
  };
  const result = await sandbox.ralph(['demo'], { env });

  expect(result.code, result.output).toBe(0);
  expect(result.stdout).toMatch(
    /scripted agent.*local stand-in.*refused.*attempt 2 of 3.*landed \w+ T2.*P1: .*landed \w+ T4.*requeue T3.*landed \w+ T3.*4\/4 tasks done.*Running the failed checks again.*Repairing the CI failure.*Merged\..*does not mention src\/receipt\.js.*Mention the new files/s,
  );
  const [, remote, home] = /git -C (\S+) .*RALPH_HOME=(\S+)/s.exec(result.stdout.replaceAll("'", ''));
  expect(sandbox.project().git('--git-dir', remote, 'show', 'main:CHANGELOG.md')).toContain('src/receipt.js');
  expect([requests, user.has('gh-was-asked'), user.has('engine')]).toEqual([[], false, false]);
  expect(await demoProcesses(sandbox, home)).toEqual([]);
});
