import { expect, test } from 'vitest';
import {
  APPROVE,
  agent,
  calls,
  plan,
  planStatuses,
  REJECT,
  reviewsWith,
  runAll,
  sharedSandbox,
  until,
} from '../support/e2e.ts';

const sandbox = sharedSandbox();
const needs = (word) => `grep -q ${word} out.txt || { echo "no ${word}"; exit 1; }`;
const PLAN = plan({ id: 'T1', verify: needs('one') }, { id: 'T2', verify: needs('two') }, 'T3');
/** T2 overwrites the work of T1, and `repair` is what T1 does when it is reopened. */
const builder = (repair = 'exit 1') =>
  `case $id-$n in T1-1) echo one > out.txt;; T1-*) ${repair};; T2-*) echo two > out.txt;; *) work;; esac`;

/** Approves every candidate, and runs `script` when asked about a regression. */
function judgesWith(project, script) {
  reviewsWith(
    project,
    `if grep -q "The earlier task" "$NOTES/review-$id-$n"; then echo $id >> "$NOTES/judged"; ${script}; else ${APPROVE}; fi`,
  );
}
const commitOf = (project, id) => project.git('log', '-1', '--format=%H', `--grep=^Ralph-Task: ${id}$`);

test('a task that a later task undid is repaired, and the repair may not undo the later task', async () => {
  const project = sandbox.project(PLAN);
  judgesWith(project, REJECT);
  const repair = "if [ $n = 2 ]; then echo one > out.txt; else echo 'one two' > out.txt; fi";
  const result = await project.ralph(runAll(builder(repair)));

  expect([result.code, calls(project), project.read('out.txt')]).toEqual([
    0,
    ['T1', 'T2', 'T3', 'T1', 'T1'],
    'one two\n',
  ]);
  const commit = commitOf(project, 'T2').slice(0, 7);
  expect(result.stdout).toContain(`T2 broke the check of T1 in commit ${commit}.`);
  expect(project.note('review-T1-1')).toMatch(/task: T1[\s\S]*task: T2[\s\S]*\nno one\n[\s\S]*-one\n\+two/);
  expect(project.note('prompt-T1-2')).toMatch(
    new RegExp(`T2 landed \\(\`git show ${commit}[^]*\nno one\n[^]*still pass[^]*grep -q two`),
  );
  expect(project.note('prompt-T1-3')).toMatch(/it breaks the check of T2[\s\S]*\nno two\n/);
});

test('a reviewer can be stopped, and its finding that a behaviour was replaced is remembered', async () => {
  const project = sandbox.project(PLAN);
  judgesWith(project, `[ -e "$NOTES/holding" ] || { touch "$NOTES/holding"; sleep 600; }; ${APPROVE}`);
  const first = project.ralph(runAll(builder()));
  await until(() => project.note('judged'));
  await project.ralph(['stop', '--now']);
  expect((await first).code).toBe(2);

  const second = await project.ralph(runAll(builder()));
  expect([second.code, second.stdout]).toEqual([0, expect.stringContaining('T1 stays done')]);
  expect((await project.ralph(runAll(builder()))).code).toBe(0);
  expect([project.note('judged'), calls(project)]).toEqual(['T1\nT1', ['T1', 'T2', 'T3']]);
});

test('at the iteration limit the task stays open, and it is set aside if the next run cannot repair it', async () => {
  const project = sandbox.project(PLAN);
  judgesWith(project, 'echo I cannot tell');
  const limited = await project.ralph(['run', '-n', '3', ...agent(builder())]);
  expect([limited.code, planStatuses(project)]).toEqual([2, { T1: 'todo', T2: 'done', T3: 'done' }]);

  const result = await project.ralph([...runAll(builder('echo one > out.txt')), '--max-attempts', '1']);
  const cause = `T2 broke the check of T1 in commit ${commitOf(project, 'T2').slice(0, 7)}`;
  const { ending, deadLetters } = await project.status();
  expect([result.code, project.note('judged'), project.read('out.txt')]).toEqual([1, 'T1', 'two\n']);
  expect(project.note('prompt-T1-2')).toContain('\nno one\n');
  expect([ending.message, deadLetters[0].cause]).toEqual([
    `No task can run: T1 set aside. ${cause}.`,
    `${cause}, and the repair did not land: it breaks the check of T2`,
  ]);
});

test("no agent is paid for a check that the user's own commit broke", async () => {
  const project = sandbox.project(plan({ id: 'T1', verify: needs('one') }, 'T3'));
  judgesWith(project, REJECT);
  await project.ralph(['run', ...agent(builder())]);
  project.write({ 'out.txt': 'mine\n' });
  project.git('commit', '-qam', 'Change the output');
  const commit = project.git('rev-parse', 'HEAD').slice(0, 7);

  const result = await project.ralph(runAll(builder()));
  expect([result.code, calls(project), project.note('judged')]).toEqual([0, ['T1', 'T3'], '']);
  expect((await project.status()).ending.message).toBe(
    `The plan is done: 2 tasks finished. The check of T1 has failed since commit ${commit}, which ralph did not make.`,
  );
});

test('a done task is repaired even if the run is left with a task that needs a person', async () => {
  const project = sandbox.project(
    plan(
      { id: 'T1', verify: needs('one') },
      { id: 'T2', verify: needs('two') },
      { id: 'T3', verify: 'false' },
    ),
  );
  judgesWith(project, REJECT);
  const result = await project.ralph([...runAll(builder('echo one >> out.txt')), '--max-attempts', '1']);

  expect([result.code, project.landed(), project.read('out.txt')]).toEqual([
    1,
    ['T1', 'T2', 'T1'],
    'two\none\n',
  ]);
});

test('a hand-in that breaks a done task reopens that task, and starts no builder', async () => {
  const project = sandbox.project(
    plan({ id: 'T1', verify: needs('one') }, { id: 'T2', verify: needs('two') }),
  );
  judgesWith(project, REJECT);
  await project.ralph(['run', ...agent(builder())]);
  project.write({ 'out.txt': 'two\n' });
  project.git('add', 'out.txt');

  const result = await project.ralph(['task', 'done', 'T2']);
  expect([result.code, result.stdout]).toEqual([0, expect.stringContaining('T2 broke the check of T1')]);
  expect([planStatuses(project), calls(project)]).toEqual([{ T1: 'todo', T2: 'done' }, ['T1']]);
  expect(result.stdout).not.toContain('refused');
});
