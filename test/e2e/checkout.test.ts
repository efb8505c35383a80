import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  agent,
  calls,
  isRunning,
  plan,
  planStatuses,
  runAll,
  sharedSandbox,
  statuses,
} from '../support/e2e.ts';

const sandbox = sharedSandbox();

test("F8: the user's edits, staged, untracked and ignored files are left as they are", async () => {
  const project = sandbox.project({ edited: 'old', staged: 'old', '.gitignore': 'ignored\n' });
  const mine = {
    edited: 'mine',
    staged: 'mine',
    '.env': 'KEY=1',
    ignored: 'mine',
    '.ralph/state.json': 'another tool',
  };
  project.write({ ...mine, ...plan('T1', 'T2') });
  project.git('add', 'staged');
  project.git('config', 'merge.autoStash', 'true');
  const result = await project.ralph(runAll());

  expect(result.code, result.output).toBe(0);
  expect(result.stdout).toMatch(/Committed .ralph\/tasks.json separately/);
  expect(project.git('show', '--name-only', '--format=%s', 'HEAD~2')).toBe(
    'Add the plan\n\n.ralph/tasks.json',
  );
  expect(project.landed()).toEqual(['T1', 'T2']);
  expect(project.git('status', '--porcelain').split('\n')).toEqual([
    ' M edited',
    'M  staged',
    '?? .env',
    '?? .ralph/state.json',
  ]);
  for (const [file, text] of Object.entries(mine)) expect(project.read(file)).toBe(text);
  expect(project.git('stash', 'list')).toBe('');
});

test.each([
  ['an edit', { 'T1.txt': 'old' }, 'Get it with `git merge ralph/main`'],
  ['an ignored file', {}, 'Do not merge that branch yet'],
])(
  'with %s in the way, the run goes on on its own branch, and a later one hands the work over',
  async (_, files, advice) => {
    const project = sandbox.project({ ...files, ...plan('T1', 'T2') });
    project.write({ 'T1.txt': 'mine', ...plan('T1', 'T2', 'T3') });
    if (!('T1.txt' in files))
      project.write({ '.git/info/exclude': '', '.gitignore': 'T1.txt\n.gitignore\n' });
    const result = await project.ralph(runAll());

    expect(result.code, result.output).toBe(0);
    expect(result.stdout).toContain(`T1.txt would be overwritten. ${advice}`);
    expect(project.read('T1.txt')).toBe('mine');
    expect([project.landed('main'), project.landed('ralph/main')]).toEqual([[], ['T1', 'T2', 'T3']]);
    expect(statuses(await project.status())).toEqual({ T1: 'done', T2: 'done', T3: 'done' });

    project.git('clean', '-fxq', 'T1.txt');
    project.git('checkout', '.');
    expect((await project.ralph(runAll())).code).toBe(0);
    expect(project.landed('main')).toEqual(['T1', 'T2', 'T3']);
    expect(calls(project)).toHaveLength(3);
    expect((await project.status()).tasks.map(({ proof }) => proof)).toEqual(Array(3).fill('reviewed'));
  },
);

test("work is rebased on the user's new commits, and their edits to the plan are taken up", async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const run = project.start(
    runAll('work; [ $id != T1 ] || hold; [ $id != T2 ] || test -e mine || touch broken'),
  );
  await project.noted('holding');
  project.write({ mine: 'mine' });
  project.commit('My own commit');
  project.write(plan('T1', 'T2', 'T3'));
  project.release();
  const result = await run.done;

  expect(result.code, result.output).toBe(0);
  expect(project.git('log', '--reverse', '--format=%s').split('\n')).toEqual([
    'Start',
    'My own commit',
    'T1: Do T1',
    'Update the plan',
    'T2: Do T2',
    'T3: Do T3',
  ]);
  expect(project.git('status', '--porcelain')).toBe('');
  expect((await project.status()).tasks[0].commit).toBe(project.git('rev-parse', 'HEAD~3'));
});

test("work that fails together with the user's new commits stays off their branch", async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const run = project.start(runAll('work; hold', '! test -e mine -a -e T1.txt'));
  await project.noted('holding');
  project.write({ mine: 'mine' });
  project.commit('My own commit');
  project.release();

  expect((await run.done).stdout).toContain(
    'together with your new commits, the project check exited with status 1',
  );
  expect([project.landed('main'), project.landed('ralph/main')]).toEqual([[], ['T1', 'T2']]);
});

test('a branch that the user switches to is left alone', async () => {
  const project = sandbox.project(plan('T1'));
  const run = project.start(runAll('work; hold'));
  await project.noted('holding');
  project.git('switch', '--quiet', '--create', 'other');
  project.release();

  expect((await run.done).stdout).toContain('the checkout has left main');
  expect([project.landed('other'), project.landed('main'), project.landed('ralph/main')]).toEqual([
    [],
    [],
    ['T1'],
  ]);
});

test('commits that the user has dropped are not brought back', async () => {
  const project = sandbox.project(plan('T1'));
  await project.ralph(runAll('echo first > T1.txt'));
  project.git('reset', '--hard', 'HEAD~');
  // As when the branch is deleted and created again.
  project.git('reflog', 'expire', '--expire=all', 'main');
  await project.ralph(runAll('echo second > T1.txt'));

  expect(project.landed()).toEqual(['T1']);
  expect(project.read('T1.txt')).toBe('second\n');
});

test('--branch leaves the checkout alone, and is carried on by the next run', async () => {
  const project = sandbox.project();
  project.write(plan('T1', 'T2'));
  const head = project.git('rev-parse', 'HEAD');

  expect((await project.ralph(['run', ...agent(), '--branch', 'night/shift'])).code).toBe(2);
  expect((await project.ralph([...runAll(), '--branch', 'night/shift'])).code).toBe(0);
  expect(project.landed('night/shift')).toEqual(['T1', 'T2']);
  expect((await project.status()).tasks.map(({ proof }) => proof)).toEqual(['reviewed', 'reviewed']);
  expect(project.git('rev-parse', 'HEAD')).toBe(head);
  expect(project.git('status', '--porcelain', '-uall')).toBe('?? .ralph/tasks.json');
  expect(planStatuses(project)).toEqual({ T1: 'todo', T2: 'todo' });

  project.write(plan({ id: 'T1', title: 'Other work under an old id' }));
  expect((await project.ralph([...runAll('echo new > new'), '--branch', 'night/shift'])).code).toBe(0);
  expect(project.landed('night/shift')).toEqual(['T1', 'T2', 'T1']);
});

test('an ignored plan is updated in place', async () => {
  const project = sandbox.project({ '.gitignore': '.ralph/\n', ...plan('T1', 'T2') });

  expect((await project.ralph(['run', ...agent()])).code).toBe(2);
  expect(planStatuses(project)).toEqual({ T1: 'done', T2: 'todo' });
  project.write(plan({ id: 'T1', status: 'done' }, 'T2', 'T3'));
  expect((await project.ralph(runAll())).code).toBe(0);
  expect(planStatuses(project)).toEqual({ T1: 'done', T2: 'done', T3: 'done' });
  expect(project.read('.ralph/progress.md').match(/Completed/g)).toHaveLength(3);
  expect(project.git('ls-files')).not.toContain('.ralph');
  expect(project.landed()).toEqual(['T1', 'T2', 'T3']);
});

test('an empty repository at a path with spaces and quotes is an ordinary start', async () => {
  const project = sandbox.project(
    { ...plan('T1'), staged: 'mine' },
    { name: `it's a "new" $project`, commit: false },
  );
  project.git('add', 'staged');
  const result = await project.ralph(runAll('work', 'test -e T1.txt'));

  expect(result.code, result.output).toBe(0);
  expect(project.git('log', '--format=%s')).toBe('T1: Do T1\nAdd the plan');
  expect(project.git('status', '--porcelain')).toBe('A  staged');
});

test("from inside a monorepo's package, agents and the detected check run in that package", async () => {
  const project = sandbox.project({
    'package.json': { scripts: { test: 'exit 1' } },
    'packages/app/package.json': { scripts: { test: 'test -d src' } },
    'packages/app/src/index.js': '',
    'packages/app/.ralph/tasks.json': plan('T1')['.ralph/tasks.json'],
  });
  const result = await project.ralph(runAll('work', null), { cwd: project.path('packages/app/src') });

  expect(result.code, result.output).toBe(0);
  expect(project.has('packages/app/T1.txt')).toBe(true);
  expect(project.git('status', '--porcelain')).toBe('');
  expect((await sandbox.ralph(['status', '--json', '--workspace', project.dir])).json().state).toBe('done');
});

test('commits are signed, and a message that a hook refuses is reworded without another build', async () => {
  const project = sandbox.project();
  const key = join(project.notes, 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  for (const setting of [
    ['gpg.format', 'ssh'],
    ['user.signingKey', key],
    ['commit.gpgSign', 'true'],
  ])
    project.git('config', ...setting);
  project.write({
    ...plan('T1'),
    '.git/hooks/commit-msg': '#!/bin/sh\ngrep -q "^feat: " "$1" || { echo "start with feat:"; exit 1; }\n',
  });
  const result = await project.ralph(runAll());

  expect([result.code, calls(project)], result.output).toEqual([0, ['T1']]);
  expect(project.git('log', '-1', '--format=%s')).toBe('feat: do T1');
  for (const commit of ['HEAD', 'HEAD~'])
    expect(project.git('cat-file', 'commit', commit)).toContain('BEGIN SSH SIGNATURE');
});

test('a subject that the hook never accepts stops the run before any agent, until a template gives one', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  project.git('commit', '--amend', '--quiet', '-m', 'APP-1 Start');
  project.write({
    '.git/hooks/commit-msg': '#!/bin/sh\ngrep -q "^APP-1 " "$1" || { echo "name a ticket"; exit 1; }\n',
  });
  const refused = await project.ralph(runAll());
  expect([refused.code, calls(project), refused.output]).toEqual([
    3,
    [],
    expect.stringMatching(/name a ticket.*commit_template/s),
  ]);

  project.write({ '.ralph.toml': '[defaults]\ncommit_template = "APP-1 {title}"\n' });
  expect([(await project.ralph(runAll())).code, calls(project)]).toEqual([0, ['T1', 'T2']]);
  expect(project.git('log', '-2', '--format=%s')).toBe('APP-1 Do T2\nAPP-1 Do T1');
});

test('code that a hook rewrites is checked again, and a silent rejection is noticed', async () => {
  const project = sandbox.project(plan('tidy', 'spoil', 'silent'));
  project.write({
    '.gitignore': '.husky/\n',
    '.husky/pre-commit': `#!/bin/sh
      [ ! -e silent.txt ] || exit 1
      echo tidied > tidy.txt; [ ! -e spoil.txt ] || touch broken; git add -A`,
  });
  project.git('config', 'core.hooksPath', '.husky');
  await project.ralph([...runAll(), '--max-attempts', '1']);

  expect(statuses(await project.status())).toEqual({
    tidy: 'done',
    spoil: 'dead_letter',
    silent: 'dead_letter',
  });
  expect(project.read('tidy.txt')).toBe('tidied\n');
  expect(project.has('broken')).toBe(false);
});

test('an edit to the plan can be undone while the work is on its own branch', async () => {
  const project = sandbox.project(plan('T1'));
  project.write(plan('T1', 'dropped'));
  await project.ralph(['run', ...agent(), '--branch', 'work']);
  project.git('checkout', '.');

  expect((await project.ralph([...runAll(), '--branch', 'work'])).code).toBe(0);
  expect(calls(project)).toEqual(['T1']);
});

test('a post-merge hook that hangs is ended, and an earlier task can be reverted', async () => {
  const project = sandbox.project({ ...plan('T1', 'T2', 'T3') });
  project.write({
    '.git/hooks/post-merge': '#!/bin/sh\n[ -e T3.txt ] || exit 0; echo $$ > "$NOTES/hook"; sleep 600\n',
  });

  expect((await project.ralph(runAll(), { env: { RALPH_CHECK_TIMEOUT: '4s' } })).code).toBe(0);
  expect(isRunning(project.note('hook'))).toBe(false);
  project.git('revert', '--no-edit', 'HEAD~');
  expect(planStatuses(project)).toEqual({ T1: 'done', T2: 'todo', T3: 'done' });
});
