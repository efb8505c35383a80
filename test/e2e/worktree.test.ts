import { expect, test } from 'vitest';
import { plan, runAll, SANDBOX_OFF, sharedSandbox, statuses } from '../support/e2e.ts';

const sandbox = sharedSandbox();

/** For agents that make or move branches, which the sandbox would prevent. */
const UNCONFINED = { env: SANDBOX_OFF };

test('set-up runs once per lockfile; build products and included files are there but never land', async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2', 'T3'),
    '.gitignore': '.env\nbuild/\nsecret\n',
    '.worktreeinclude': '.env\n',
    'Cargo.lock': 'v1',
    '.ralph.toml': `[defaults]\nsetup = 'cat Cargo.lock >> "$NOTES/setups"; echo tool > made-by-setup'\n`,
  });
  project.write({ '.env': 'KEY=1', secret: 'not listed' });
  const script = `work; mkdir -p build node_modules; echo $id >> build/cache; touch node_modules/x; cp build/cache "$NOTES/cache"
    case $id in T2) echo v2 > Cargo.lock;; T3) git add -f .env; echo build/ > .gitignore;; esac`;
  const result = await project.ralph(
    runAll(script, 'test -e .env -a -e made-by-setup -a ! -e secret && echo x > made-by-check'),
  );

  expect(result.code, result.output).toBe(0);
  // The checks' worktree is set up for each lockfile first, and then the builder's.
  expect(project.note('setups')).toBe('v1v1v2\nv2');
  expect(project.note('cache')).toBe('T1\nT2\nT3');
  expect(project.git('ls-files')).not.toMatch(/^\.env|made-by|node_modules|build/m);
});

test('a set-up that fails on the base ends the run before any agent is paid', async () => {
  const project = sandbox.project(plan('T1'));
  const result = await project.ralph(runAll(), { env: { RALPH_SETUP: 'echo "no such package"; exit 7' } });

  expect(result.code).toBe(3);
  expect(result.stdout).toMatch(/no such package.*set-up command exited with status 7/s);
  expect(project.note('calls')).toBe('');
});

test('what is checked is what lands, whatever the agent does to git', async () => {
  const project = sandbox.project({
    answer: 'right',
    ...plan('hide', 'nested', 'branch', 'unlink', 'delete', 'last'),
  });
  const script = `work; case $id in
    hide) git update-index --assume-unchanged answer; echo hidden > answer;;
    nested) git init -q inner; touch inner/f; git -C inner add f; git -C inner commit -qm f;;
    branch) git switch -qc side; git add -A; git commit -qm side;;
    unlink) rm .git;;
    delete) rm -rf "$PWD";;
  esac`;
  await project.ralph([...runAll(script), '--max-attempts', '1'], UNCONFINED);

  const status = await project.status();
  expect(statuses(status)).toEqual({
    hide: 'done',
    nested: 'done',
    branch: 'done',
    unlink: 'done',
    delete: 'dead_letter',
    last: 'done',
  });
  expect(project.git('ls-files', 'inner')).toBe('inner/f');
  expect(project.read('answer')).toBe('hidden\n');
  expect(project.git('branch', '--list', 'side')).toBe('');
  expect(project.git('log', '--format=%s')).not.toContain('side');
});

test("a project's own template replaces the prompt, and the caller's context is not inherited", async () => {
  const project = sandbox.project({
    ...plan({ id: 'T1', title: '<a> & b' }),
    '.ralph/templates/build.md': 'Just do {{task.title}}',
  });
  const env = { CLAUDECODE: '1', GIT_DIR: '/nowhere', PWD: project.dir, MY_KEY: 'kept' };
  await project.ralph(runAll('work; env > "$NOTES/env"'), { env });

  expect(project.note('prompt-T1-1')).toBe('Just do <a> & b');
  expect(project.note('env')).toContain('MY_KEY=kept');
  expect(project.note('env')).not.toMatch(/^(?:CLAUDECODE|GIT_DIR)=/m);
  expect(project.landed()).toEqual(['T1']);
});

test("an agent's commits on the run's branch are not taken for checked work", async () => {
  const project = sandbox.project(plan('red', 'ticks', 'honest'));
  const script = `git switch -q ralph/main; case $id in
    red) touch broken;; honest) work;;
    ticks) sed 's/todo/done/' .ralph/tasks.json > t; mv t .ralph/tasks.json;;
  esac; git add -A; git commit -qm mine`;
  await project.ralph([...runAll(script), '--max-attempts', '1'], UNCONFINED);

  expect(statuses(await project.status())).toEqual({
    red: 'dead_letter',
    ticks: 'dead_letter',
    honest: 'done',
  });
  expect(project.git('log', '--format=%s', 'main', 'ralph/main')).toBe('honest: Do honest\nStart');
});

test('a check cannot lean on an ignored file that would not land, and the agent is told', async () => {
  const project = sandbox.project({
    '.gitignore': 'lib/\n',
    ...plan({ id: 'T1', validation: 'test -e src/lib/x' }),
  });
  const script = `if [ $n = 1 ]; then work; mkdir -p src/lib; touch src/lib/x; elif [ $n = 3 ]; then echo /lib/ > .gitignore; fi`;
  const result = await project.ralph([...runAll(script), '--json']);

  expect(result.events('iteration_done').map(({ outcome }) => outcome)).toEqual([
    'refused',
    'refused',
    'landed',
  ]);
  expect(project.note('prompt-T1-2')).toContain('the checks ran without them: src/lib/');
  expect(project.has('src/lib/x')).toBe(true);
});

// In the sandbox, the worktree's folder is emptied but cannot be removed.
test.each(['auto', 'off'])(
  'with --sandbox %s, a worktree that is deleted under a check is made again; one deleted under an agent lands no deletions',
  async (mode) => {
    const project = sandbox.project({
      ...plan('T1'),
      keep: 'me',
      '.gitignore': '.env\n',
      '.worktreeinclude': '.env\n',
    });
    project.write({ '.env': 'A=1' });
    const script = '[ $n = 2 ] || { rm -rf "$PWD"; mkdir "$PWD"; cd "$PWD"; }; work';
    // The worktree is deleted twice. The check fails the first time, and passes the second time.
    const check = `[ ! -e T1.txt ] || for status in 1 0; do
      if mkdir "$NOTES/exit-$status"; then rm -rf "$PWD"; exit $status; fi
    done; test -e .env`;
    const result = await project.ralph([...runAll(script, check), '--json', '--sandbox', mode]);

    expect(result.events('iteration_done').map(({ reason }) => reason)).toEqual([
      'the worktree was deleted',
      null,
    ]);
    expect([project.read('keep'), project.landed()]).toEqual(['me', ['T1']]);
    expect(project.read('T1.txt')).toBe('T1\n');
  },
);
