// Checks see exactly what lands, and every check that passes on the base must keep passing.
import { expect, test } from 'vitest';
import { calls, plan, reviews, runAll, sharedSandbox, statuses } from '../support/e2e.ts';

const sandbox = sharedSandbox();

/** Runs one attempt of each task, whose id chooses the builder's script. */
async function play(files, scripts, check, prepare = (_project) => {}) {
  const project = sandbox.project({ ...files, ...plan(...Object.keys(scripts)) });
  prepare(project);
  const script = `case $id in\n${Object.entries(scripts)
    .map(([id, one]) => `${id}) ${one} ;;`)
    .join('\n')}\nesac`;
  const args = [...runAll(script, check), '--max-attempts', '1', '--json'];
  const result = await project.ralph(args, { env: { RALPH_DIAGNOSE: 'false' } });
  return { project, result, tasks: (await project.status()).tasks };
}

test('work that passes only with a stale build, an ignored source file or an empty folder does not land', async () => {
  const { project, tasks } = await play(
    { '.gitignore': 'dist/\n', 'src/main.js': 'require("./util");\n', 'src/util.js': '' },
    {
      stale: 'mkdir dist; cp src/* dist; git mv src/util.js src/helpers.js',
      ignored: `mkdir -p dist; touch dist/more.js; echo 'require("./more");' >> src/main.js`,
      honest: `touch src/more.js; echo 'require("./more");' >> src/main.js`,
      empty: `mkdir logs; echo 'require("fs").readdirSync("logs");' >> src/main.js`,
    },
    'mkdir -p dist && cp src/*.js dist/ && node dist/main.js',
  );

  expect(project.landed()).toEqual(['honest']);
  expect(tasks.flatMap(({ reason }) => reason ?? [])).toEqual(
    Array(3).fill('the project check exited with status 1'),
  );
});

test('what set-up builds from the source is built again for other code, and dependencies are installed once', async () => {
  const settings = (setup) => ({
    '.ralph.toml': `[defaults]\nsetup = 'echo >> "$NOTES/setups" x; ${setup}'\n`,
  });
  const files = { '.gitignore': 'dist/\nnode_modules/\n', source: 'good\n' };
  const scripts = { T1: 'echo bad > source', T2: 'work' };
  const built = await play(
    { ...files, ...settings('mkdir -p dist; cp source dist') },
    scripts,
    'grep -q good dist/source',
  );
  const installed = await play(
    { ...files, ...settings('mkdir -p node_modules; touch node_modules/a') },
    scripts,
    'test -f node_modules/a',
  );

  expect([built.project.landed(), installed.project.landed()]).toEqual([['T2'], ['T1', 'T2']]);
  // Once in the builder's worktree, and once in the checks'.
  expect(installed.project.note('setups')).toBe('x\nx');
});

test('a new script keeps its executable bit where git is told to ignore that bit, and checks see a clean status', async () => {
  const { project } = await play(
    {},
    { T1: 'printf "#!/bin/sh\\n" > run.sh; chmod +x run.sh' },
    'test -z "$(git status --porcelain)" && { ! test -f run.sh || ./run.sh; }',
    (project) => project.git('config', 'core.fileMode', 'false'),
  );

  expect(project.git('ls-tree', 'HEAD', 'run.sh')).toMatch(/^100755/);
});

test('tracked files that a check regenerates land in their new form, and those that it always changes do not', async () => {
  const stamp = `node -p 'new Date().toISOString()'`;
  const { project } = await play(
    { 'src/a': 'old\n', 'dist/a': 'old\n', 'dist/built': '', 'last-run': '' },
    { T1: 'echo new > src/a; echo more > src/b' },
    `cp src/* dist; { cat src/a; ${stamp}; } > dist/built; ${stamp} > last-run`,
  );

  expect(['dist/a', 'dist/b', 'last-run'].map((file) => project.read(file))).toEqual(['new\n', 'more\n', '']);
  expect(project.read('dist/built')).toMatch(/^new\n/);
});

test('tasks are held to each detected check that passes on the base, and tests run after the build', async () => {
  const refuses = (kind) => `test ! -e bad-${kind}`;
  const scripts = {
    'format:check': 'test -e formatted',
    lint: refuses('lint'),
    typecheck: `test -e dist/a && ${refuses('types')}`,
    build: `${refuses('build')} && mkdir -p dist && touch dist/a`,
    test: 'test -e dist/a',
  };
  const { project, tasks, result } = await play(
    { 'package.json': { scripts }, '.gitignore': 'dist/\n' },
    { T1: 'touch bad-lint', T2: 'touch bad-types', T3: 'work', T4: 'touch bad-build' },
    null,
  );

  expect(project.landed()).toEqual(['T3']);
  expect(tasks.flatMap(({ reason }) => reason ?? [])).toEqual(
    ['lint', 'typecheck', 'build'].map((kind) => `the ${kind} check exited with status 1`),
  );
  expect(result.events('warning').map(({ message }) => message)).toContain(
    'The format check (npm run format:check) already fails on main. Tasks may land while it fails.',
  );
  const notRequired = result.events('check').filter(({ required }) => required === false);
  expect(notRequired.map(({ kind }) => kind)).toEqual(['format', 'format', 'format', 'format']);
});

test("a task's own check that needs the project's build proves the task, and is not flaky", async () => {
  const project = sandbox.project({
    'package.json': { scripts: { build: 'cp -R src dist' } },
    '.gitignore': 'dist/\n',
    'src/a': '',
    ...plan({ id: 'T1', validation: 'test -f dist/b' }),
  });
  const result = await project.ralph([...runAll('touch src/b', null), '--json']);

  expect(result.events('iteration_done')).toMatchObject([{ outcome: 'landed', proof: 'tested' }]);
  expect(result.events('check').filter(({ flaky }) => flaky)).toEqual([]);
});

test("a red commit of the user's becomes the base, and the reviewer compares the outputs", async () => {
  const project = sandbox.project({
    core: 'ok\n',
    ...plan(...['T1', 'T2'].map((id) => ({ id, validation: `test -f ${id}.txt` }))),
  });
  const running = project.start(runAll('[ $id = T2 ] || hold; work', 'cat core; grep -qx ok core'));
  await project.noted('holding');
  project.write({ core: 'half-written\n' });
  project.commit('Work in progress');
  project.release();
  const { output } = await running.done;

  expect(statuses(await project.status())).toEqual({ T1: 'done', T2: 'done' });
  expect([project.landed(), calls(project), reviews(project)]).toEqual([['T1', 'T2'], ['T1', 'T2'], ['T2']]);
  expect(output).toContain('The project check already fails on main');
  expect(project.note('review-T2-1')).toMatch(
    /Before the work:\s+`+\s+half-written[\s\S]*After the work:\s+`+\s+half-written/,
  );
});
