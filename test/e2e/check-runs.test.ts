// Counts how often the checks and the set-up run.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CREW, says, verdict } from '../support/crew.js';
import { APPROVE, calls, plan, REJECT, reviewsWith, runAll, sharedSandbox } from '../support/e2e.ts';
import { RUNNERS } from '../support/runners.ts';
import { writeFiles } from '../support/test-results.ts';

const sandbox = sharedSandbox();
const env = { RALPH_DIAGNOSE: 'false' };
const lines = (project, note) => project.note(note).split('\n').filter(Boolean);

const NODE = RUNNERS['node:test'];
const OLD_FILE = 'test/add.test.js';
/** Every full run of the suite leaves a line. */
const COUNTED = `require('node:test')('counts', () => require('fs').appendFileSync(process.env.NOTES + '/suites', process.env.RALPH_TASK_ID + '\\n'));\n`;

async function play(files, writes, args = []) {
  const project = sandbox.project({
    ...NODE.files,
    'test/counted.test.js': COUNTED,
    ...files,
    ...plan(...Object.keys(writes)),
  });
  for (const [id, written] of Object.entries(writes)) writeFiles(join(project.notes, id), written);
  const result = await project.ralph([...runAll('cp -R "$NOTES/$id/." .', null), '--json', ...args], { env });
  return { project, result, suites: lines(project, 'suites').slice(1) };
}

test('a task that adds tests, in a new file or an old one, costs one run of the whole suite', async () => {
  const triples = `require('node:test')('triples', () => assert.equal(math.triple(1), 3));\n`;
  const { project, suites } = await play(
    {},
    {
      new: { ...NODE.feature, ...NODE.featureTest },
      old: {
        'math.js': `${NODE.feature['math.js']}exports.triple = (a) => a * 3;\n`,
        [OLD_FILE]: NODE.files[OLD_FILE] + triples,
      },
    },
  );

  expect([project.landed(), suites]).toEqual([
    ['new', 'old'],
    ['new', 'old'],
  ]);
  const failsBefore = 'fail on the old code and pass now (1): ';
  expect(project.note('review-new-1')).toContain(`${failsBefore}"${NODE.newTest}"`);
  expect(project.note('review-old-1')).toContain(`${failsBefore}"${OLD_FILE} > triples"`);
});

test('a helper that is weakened in one test file is restored for the files that import it', async () => {
  const helper = (body) =>
    `exports.same = (a, b) => { ${body} };\nif (require.main === module) require('node:test')('own', () => {});\n`;
  const { result } = await play(
    {
      'test/shared.test.js': helper('if (a !== b) throw Error()'),
      [OLD_FILE]: `require('node:test')('adds', () => require('./shared.test.js').same(require('../math.js').add(1, 2), 3));\n`,
    },
    { T1: { 'math.js': 'exports.add = () => 0;\n', 'test/shared.test.js': helper('') } },
  );

  expect(result.events('check').filter(({ on }) => on === 'base_tests')).toMatchObject([
    { passed: false },
    { passed: false },
  ]);
});

test('a check that has passed is not run again on the same files, and the evidence has its log', async () => {
  const project = sandbox.project(plan('T1'));
  const script = 'if [ $id-$n = T1-2 ]; then rm T1.txt; touch other; else rm -f other; work; fi';
  reviewsWith(project, `if [ $n = 3 ]; then ${APPROVE}; else ${REJECT}; fi`);
  const result = await project.ralph(
    [...runAll(script, 'ls | tr "\\n" " " >> "$NOTES/runs"; echo . >> "$NOTES/runs"'), '--json'],
    { env },
  );

  expect([project.landed(), lines(project, 'runs')]).toEqual([['T1'], ['.', 'T1.txt .', 'other .']]);
  const last = result.events('check').at(-1);
  expect([last.reused, last.log.includes('attempt-3'), project.has(last.log)]).toEqual([true, true, true]);
  expect((await project.ralph(['evidence', 'verify', 'T1'])).code).toBe(0);
});

test('a failure that was chance before costs no attempt, in this run or the next, and a real one is repeated once', async () => {
  // The check's runs: 1 on the base, 2 for T1, 4 for T2, 2 for T3, and in the second run 1 and then 3 for T4.
  const check = `echo $RALPH_TASK_ID. >> "$NOTES/runs"; test ! -e broken || { echo broken; exit 1; }
    case $(($(wc -l < "$NOTES/runs"))) in 2|4|5|6|11|12) echo too slow; exit 1; esac`;
  const project = sandbox.project(plan('T1', 'T2', 'T3'));
  const args = [...runAll('work; [ $id != T3 ] || touch broken', check), '--max-attempts', '1'];
  await project.ralph(args, { env });
  project.write(plan('T4'));
  project.commit('Plan more');
  await project.ralph(args, { env });

  expect([project.landed(), calls(project)]).toEqual([
    ['T1', 'T2', 'T4'],
    ['T1', 'T2', 'T3', 'T4'],
  ]);
  expect(lines(project, 'runs').join('')).toBe('.T1.T1.T2.T2.T2.T2.T3.T3..T4.T4.T4.');
});

/** A project with a real lockfile and one packed dependency, whose install script leaves a line and runs `script`. */
function npmProject(tasks, script = 'true') {
  const project = sandbox.project(
    {
      '.gitignore': 'node_modules/\n',
      'dep/package.json': {
        name: 'dep',
        version: '1.0.0',
        bin: { dep: 'bin.js' },
        scripts: { postinstall: `echo x >> "$NOTES/installs"; ${script}` },
      },
      'dep/bin.js': '#!/usr/bin/env node\n',
      'local/package.json': { name: 'local', version: '1.0.0' },
      'local/index.js': '',
      'package.json': {
        scripts: { test: 'dep && node -r local -e 0' },
        dependencies: { dep: 'file:dep-1.0.0.tgz', local: 'file:local' },
      },
      ...plan(...tasks),
    },
    { commit: false },
  );
  const pack = 'npm pack ./dep && npm install --package-lock-only --offline';
  execFileSync('sh', ['-c', pack], { cwd: project.dir, env: sandbox.env, stdio: 'ignore' });
  project.commit('Start');
  return project;
}
const OFFLINE = { ...env, npm_config_offline: 'true', npm_config_dangerously_allow_all_scripts: 'true' };

test("dependencies are installed once for each lockfile, and a builder's changes to its copy reach nobody", async () => {
  const project = npmProject([
    'T1',
    'T2',
    { id: 'T3', dependsOn: ['T1', 'T2'] },
    { id: 'T4', dependsOn: ['T3'] },
  ]);
  const script = `npm test || exit; work
    case $id in T1) echo 'process.exit(1)' >> node_modules/dep/bin.js; touch "$NOTES/damaged"; hold seen ;;
      T2) hold damaged; npm test || rm T2.txt; touch "$NOTES/seen" ;; esac`;
  const changesLockfile = '[ $id != T3 ] || { echo >> package-lock.json; work; exit; }';
  const result = await project.ralph([...runAll(`${changesLockfile}; ${script}`, null), '--parallel', '2'], {
    env: OFFLINE,
  });

  expect([project.landed().sort(), calls(project).length], result.output).toEqual([
    ['T1', 'T2', 'T3', 'T4'],
    4,
  ]);
  expect(['T2.txt', 'T4.txt'].map((file) => project.has(file))).toEqual([true, true]);
  expect(lines(project, 'installs')).toHaveLength(2);
});

test('an install that holds the path of its worktree is not shared', async () => {
  const project = npmProject(['T1'], 'pwd > where');
  await project.ralph(runAll('cp node_modules/dep/where "$NOTES"; pwd -P > "$NOTES/builder"; work', null), {
    env: OFFLINE,
  });

  expect(project.note('where')).toBe(`${project.note('builder')}/node_modules/dep`);
});

test('work that was stopped in its review is not checked again when the run resumes, but its base is', async () => {
  const project = says(sandbox.project(plan('T1')), { review: `hold; ${verdict()}` });
  const check = 'cat T1.txt >> "$NOTES/checked" || echo base >> "$NOTES/checked"';
  const running = project.start(['run', '--verify', check, ...CREW]);
  await project.noted('holding');
  await project.ralph(['stop', '--now']);
  await running.done;
  project.release();
  await project.ralph(['resume']);
  const resumed = await project.ralph(['attach']);

  expect([project.landed(), lines(project, 'checked')], resumed.output).toEqual([
    ['T1'],
    ['base', 'T1', 'base'],
  ]);
});
