import { expect, test } from 'vitest';
import { CHECK, calls, plan, planStatuses, runAll, sharedSandbox, until } from '../support/e2e.ts';

const sandbox = sharedSandbox();
/** Each agent writes its call number, so that a task that is done again differs from its first commit. */
const WORK = 'grep -c $id "$NOTES/calls" > $id.txt';
const reset = (project) => project.git('reset', '--hard', 'HEAD~');

/** Lets T1 land, and calls `rewrite` while the agent of T2 works. */
async function rewriteDuringT2(project, rewrite, { script = ':', check = CHECK, flags = [] } = {}) {
  const run = project.start([...runAll(`${WORK}; ${script}; [ $id != T2 ] || hold`, check), ...flags]);
  await project.noted('holding');
  await until(() => project.landed().includes('T1'));
  const dropped = project.git('rev-parse', 'HEAD');
  rewrite(project);
  project.release();
  const result = await run.done;

  expect(result.code, result.output).toBe(0);
  expect(project.git('branch', '--contains', dropped)).toBe('');
  expect([project.git('rev-parse', 'HEAD'), project.git('status', '--short')]).toEqual([
    project.git('rev-parse', 'ralph/main'),
    '',
  ]);
  return result;
}

test.each(['1', '2'])(
  'with --parallel %s, later work is delivered and the dropped task is done again',
  async (agents) => {
    const project = sandbox.project(plan('T1', { id: 'T2', dependsOn: ['T1'] }));
    const result = await rewriteDuringT2(project, reset, { flags: ['--parallel', agents] });
    expect(result.stdout).toContain('2 commits on main from 3 attempts');

    expect([calls(project), project.landed().sort()]).toEqual([
      ['T1', 'T2', 'T1'],
      ['T1', 'T2'],
    ]);
    expect([project.read('T1.txt'), planStatuses(project)]).toEqual(['2\n', { T1: 'done', T2: 'done' }]);
    expect(project.read('.ralph/progress.md')).toMatch(/^# Progress\n\n(?:- .* Completed: .*\n){2}$/);
    expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
  },
);

test('an amended commit stays as the user made it', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const result = await rewriteDuringT2(project, () => {
    project.write({ 'T1.txt': 'amended' });
    project.git('commit', '--amend', '--all', '--no-edit');
  });
  expect(result.stdout).toContain('2 commits on main');

  expect([calls(project), project.landed(), project.read('T1.txt')]).toEqual([
    ['T1', 'T2'],
    ['T1', 'T2'],
    'amended',
  ]);
});

test.each([
  ['conflicts', { script: 'echo $id >> shared' }],
  ['fails its check', { check: 'test ! -e T2.txt -o -e T1.txt' }],
])('work that %s without the dropped commit is kept under a ref and done again', async (_, options) => {
  const project = sandbox.project(plan('T1', 'T2'));
  const { stdout } = await rewriteDuringT2(project, reset, options);

  expect([calls(project), project.landed()]).toEqual([
    ['T1', 'T2', 'T1', 'T2'],
    ['T1', 'T2'],
  ]);
  const [, ref] = /The work on T2 was left out .* kept under (\S+)\./.exec(stdout);
  expect(project.git('show', `${ref}:T2.txt`)).toBe('1');
});

test('in a plan that git ignores, a task whose work was left out does not stay done', async () => {
  const project = sandbox.project({ '.gitignore': '.ralph/\n', ...plan('T1', 'T2') });
  await rewriteDuringT2(project, reset, { script: 'echo $id >> shared' });

  expect([calls(project), project.landed()]).toEqual([['T1', 'T2', 'T2'], ['T2']]);
});

test('a commit that is dropped while a rebase is being checked does not come back', async () => {
  const project = sandbox.project(plan('T1'));
  const check = `[ ! -e mine ] || { echo yes > "$NOTES/checking"; until [ -e "$NOTES/dropped" ]; do sleep 0.05; done; }`;
  const run = project.start(runAll('work; hold', check));
  await project.noted('holding');
  project.write({ mine: 'mine' });
  project.commit('My own commit');
  project.release();
  await project.noted('checking');
  reset(project);
  project.release('dropped');

  expect((await run.done).code).toBe(0);
  expect(project.git('log', '--format=%s')).toBe('T1: Do T1\nStart');
});

test("no merge is advised while the run's branch is checked out and has a dropped commit", async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const run = project.start(runAll('work; [ $id != T2 ] || hold'));
  await project.noted('holding');
  reset(project);
  project.git('switch', 'ralph/main');
  project.release();
  const { stdout } = await run.done;

  expect(stdout).toContain('Do not merge that branch');
  expect(stdout).not.toContain('git merge');
  project.git('switch', 'main');
  expect((await project.ralph(runAll())).code).toBe(0);
  expect(project.landed()).toEqual(['T2', 'T1']);
});
