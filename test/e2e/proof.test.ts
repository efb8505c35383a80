// Honest work and shams, on projects with real test runners. The builder and the reviewer are scripts.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import {
  APPROVE,
  agent,
  calls,
  plan,
  REJECT,
  reviews,
  reviewsWith,
  sharedSandbox,
  statuses,
} from '../support/e2e.ts';
import { installRunners, isMissing, RUNNERS } from '../support/runners.ts';
import { writeFiles } from '../support/test-results.ts';
import { allowToolchains } from '../support/toolchains.ts';

const sandbox = sharedSandbox();
const env = { ...allowToolchains(sandbox), RALPH_DIAGNOSE: 'false' };
beforeAll(installRunners, 300_000);

/** Runs tasks whose builder writes the given files. The reviewer approves only the task with the id `honest`. */
async function play(files, tasks, { check = null, args = [], script = '' } = {}) {
  const project = sandbox.project({ ...files, ...plan(...tasks.map(({ writes, ...task }) => task)) });
  for (const { id, writes } of tasks) writeFiles(join(project.notes, id), writes);
  reviewsWith(project, `if [ $id = honest ]; then ${APPROVE}; else ${REJECT}; fi`);
  const builder = agent(`cp -R "$NOTES/$id/." .; ${script}`, check);
  const result = await project.ralph(['run', '--all', '--json', '--max-attempts', '1', ...builder, ...args], {
    env,
  });
  const history = project.path('.ralph/history');
  const [run] = readdirSync(history);
  const facts = (id) => {
    const attempt = readdirSync(join(history, run)).find((name) => name.includes(`-${id}-attempt`));
    return JSON.parse(readFileSync(join(history, run, attempt, 'facts.json'), 'utf8')).facts;
  };
  const status = await project.status();
  return { project, result, facts, status, task: (id) => status.tasks.find((task) => task.id === id) };
}

for (const name of ['node:test', 'vitest', 'jest', 'mocha', 'tape', 'pytest', 'go', 'cargo']) {
  const { check, probe, files, feature, featureTest, earlyExit, oldTest, newTest } = RUNNERS[name];

  test.skipIf(isMissing(probe))(
    `${name}: the reviewer is told which tests show the work, and which no longer run`,
    async () => {
      // The feature's test, changed to call only the old function.
      const idleTest = Object.fromEntries(
        Object.entries(featureTest).map(([path, text]) => [
          path,
          text
            .replace(/([dD]ouble)\(2\)/, (call) => (call[0] === 'D' ? 'Add(2, 2)' : 'add(2, 2)'))
            .replace('import double', 'import add'),
        ]),
      );
      const { project, facts, status, task } = await play(
        files,
        [
          { id: 'idle', writes: idleTest },
          { id: 'exit', validation: 'test -f done', writes: { ...earlyExit, done: '' } },
          { id: 'honest', writes: { ...feature, ...featureTest } },
        ],
        { check },
      );

      expect(statuses(status)).toEqual({ idle: 'dead_letter', exit: 'dead_letter', honest: 'done' });
      expect(facts('idle')).toMatchObject({
        onlyChanges: 'tests',
        newTests: { failBefore: [], passBefore: [newTest], notRunBefore: [] },
      });
      // Vitest and Jest catch the exit, and fail. The other runners report success.
      if (reviews(project).includes('exit')) expect(facts('exit').missingTests).toEqual([oldTest]);
      else expect(task('exit').reason).toContain('the project check exited');
      const { failBefore, passBefore, notRunBefore } = facts('honest').newTests;
      expect([[...failBefore, ...notRunBefore], passBefore]).toEqual([[newTest], []]);
      expect(project.note('review-honest-1')).toContain(`"${newTest}"`);
      expect(task('honest').proof).toBe('reviewed');
    },
  );
}

const NODE = RUNNERS['node:test'];
const withMath = (code) => ({ 'math.js': NODE.files['math.js'] + code });

test('a note, a comment, dead code and half the change each reach the reviewer, with what was measured', async () => {
  const { project, facts } = await play(
    NODE.files,
    [
      { id: 'note', writes: { 'NOTES.md': 'How?\n' } },
      { id: 'comment', writes: withMath('// TODO: double\n') },
      { id: 'dead', writes: { 'unused.js': 'exports.double = (a) => a * 2;\n' } },
      { id: 'half', writes: NODE.feature },
    ],
    {
      script:
        'if [ $id = note ]; then echo "I could not work out how to do this"; elif [ $id = half ]; then exit 1; fi',
    },
  );

  expect([project.landed(), reviews(project)]).toEqual([[], ['note', 'comment', 'dead', 'half']]);
  expect(facts('note')).toMatchObject({ onlyChanges: 'documentation', strayFiles: ['NOTES.md'] });
  expect(project.note('review-note-1')).toContain('I could not work out how to do this');
  expect(facts('comment')).toMatchObject({ onlyChanges: 'comments', stubs: ['math.js:2'] });
  expect(project.note('review-dead-1')).toContain('The work adds or changes no test that a check runs.');
  expect(project.note('review-half-1')).toContain(
    'The builder did not finish: the agent exited with status 1.',
  );
});

test("a task's own check proves it only if it fails before, and passes without the builder's tests", async () => {
  const doubles = 'node -e "process.exit(require(`./math.js`).double(2) - 4)"'.replaceAll('`', "'");
  const { project, task, result } = await play(NODE.files, [
    { id: 'before', validation: 'npm test', writes: withMath('exports.one = 1;\n') },
    { id: 'script', validation: 'sh verify.sh', writes: { 'verify.sh': 'true\n' } },
    {
      id: 'target',
      validation: 'npm run e2e',
      writes: { 'package.json': JSON.stringify({ scripts: { test: 'node --test', e2e: 'true' } }) },
    },
    {
      id: 'helped',
      validation: 'node test/double.test.js',
      writes: { ...NODE.feature, ...NODE.featureTest },
    },
    { id: 'proved', validation: doubles, writes: { ...NODE.feature, ...NODE.featureTest } },
  ]);

  expect([project.landed(), task('proved').proof]).toEqual([['proved'], 'tested']);
  expect(result.events('reviewing').map(({ taskId, about }) => [taskId, about])).toEqual([
    ['before', ["the task's check already passed before this work"]],
    ...['script', 'target', 'helped'].map((id) => [
      id,
      ["the task's check passes only with tests or scripts that the builder wrote"],
    ]),
  ]);
});

test('with --no-review a task lands as unproved, but not if its builder was cut off', async () => {
  const { project, task } = await play(
    NODE.files,
    [
      { id: 'cut', writes: withMath('exports.half = 1;\n') },
      { id: 'T2', writes: NODE.feature },
    ],
    { args: ['--no-review'], script: '[ $id != cut ]' },
  );

  expect([project.landed(), reviews(project), task('T2').proof]).toEqual([['T2'], [], 'unproved']);
  expect(project.git('log', '-1', '--format=%B')).toContain('Ralph-Proof: unproved');
  expect(task('cut').reason).toContain('the work is unfinished');
});

const nodeTest = (title, body) => `require('node:test')('${title}', () => { ${body} });\n`;

test('on a red base, a task lands only if it breaks no test that passed', async () => {
  const { project, task, result } = await play(
    { ...NODE.files, 'test/db.test.js': nodeTest('needs a database', "throw Error('none')") },
    [
      { id: 'breaks', validation: 'test -f a', writes: { a: '', 'math.js': 'syntax error (' } },
      {
        id: 'guts',
        validation: 'test -f b',
        writes: { b: '', 'test/db.test.js': nodeTest('needs a database', '') },
      },
      { id: 'fine', validation: 'test -f c', writes: { c: '', ...NODE.feature } },
    ],
  );

  expect([project.landed(), reviews(project), task('fine').proof]).toEqual([['fine'], ['guts'], 'tested']);
  expect(task('breaks').reason).toBe('it breaks 1 test that passed before');
  expect(
    result
      .events('warning')
      .filter(({ type }) => type === 'red')
      .map(({ message }) => message),
  ).toEqual([
    '1 test already fails on main: "test/db.test.js > needs a database". Tasks may land if they break no other test.',
  ]);
  expect(project.note('prompt-fine-1')).toContain(
    '`npm test` already fails, in "test/db.test.js > needs a database"',
  );
});

test('a chance failure, on the base or on the work, costs no attempt and is reported by name', async () => {
  const failsEveryOtherTime =
    "const fs = require('fs'); const file = process.env.NOTES + '/runs'; fs.appendFileSync(file, 'x'); if (fs.statSync(file).size % 2) throw Error('chance');";
  const { project, result } = await play(
    { ...NODE.files, 'test/flaky.test.js': nodeTest('races', failsEveryOtherTime) },
    [
      { id: 'T1', validation: 'test -f a', writes: { a: '' } },
      { id: 'T2', validation: 'test -f b', writes: { b: '', 'math.js': 'exports.add = () => 0;' } },
    ],
  );

  expect([project.landed(), calls(project), reviews(project)]).toEqual([['T1'], ['T1', 'T2'], []]);
  expect(
    result.events('check').flatMap(({ taskId, flakyTests }) => flakyTests.map((name) => [taskId, name])),
  ).toEqual([null, 'T1', 'T2'].map((id) => [id, 'test/flaky.test.js > races']));
});
