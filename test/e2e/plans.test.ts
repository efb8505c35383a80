import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { agent, calls, plan, runAll, sharedSandbox, statuses, until } from '../support/e2e.ts';

const sandbox = sharedSandbox();

test.each([
  [
    'scripts/ralph/prd.json',
    '{"userStories": [\n\t{"id": "US-1", "title": "First", "passes": false},\n\t{"id": "US-2", "title": "Second", "passes": false}\n], "goal": "the big idea"}',
    ['false', 'true'],
  ],
  [
    '.ralphy/tasks.yaml',
    '\uFEFFgoal: the big idea\r\ntasks: # mine\r\n  - title: First\r\n    completed: false\r\n  - title: Second\r\n    completed: false\r\n',
    ['false', 'true'],
  ],
  [
    '.ralphie/specs/active/a.md',
    'Goal: the big idea\n### T001: First\n- Status: pending\n\n**Verify:** `test -e T001.txt` and `README.md` explains it\n### T002: Second\n- Status: pending\n',
    ['pending', 'passed'],
  ],
  ['@fix_plan.md', '# the big idea\r\n* [ ] First\r\n\t* [ ] a step\r\n* [ ] Second', ['[ ]', '[x]']],
  [
    '.kiro/specs/a/tasks.md',
    '# the big idea\n- [ ] 1. Group\n  - [ ] 1.1 First\n  - [ ] 1.2 Second\n',
    ['[ ]', '[x]'],
  ],
])('%s is found, run, and left as if its author had ticked it', async (file, text, [open, done]) => {
  const project = sandbox.project({ [file]: text, 'PRD.md': 'Only prose.' });
  const result = await project.ralph(runAll());

  expect(result.code, result.output).toBe(0);
  expect(project.read(file)).toBe(text.replaceAll(open, done));
  expect(project.landed()).toHaveLength(2);
  expect(project.git('status', '--porcelain')).toBe('');
  const prompt = project.note(`prompt-${calls(project)[0]}-1`);
  expect(prompt).toMatch(/the big idea.*Your task: .*First/s);
  expect(prompt).not.toContain('Second');
});

test('a PRD of headings stays as it is, its log is appended to, and both are archived together', async () => {
  const prd = '# P\n## Task 1: a\n## Task 2: b\n## Task 3: c\n';
  const project = sandbox.project({
    'docs/tasks/PRD.md': prd,
    'docs/tasks/progress.txt': 'Task 1 completed.',
  });
  expect((await project.ralph(['archive'])).stderr).toContain('2 unfinished tasks: 2, 3');
  await project.ralph(['task', 'skip', 'Task 3']);

  expect((await project.ralph(runAll(`work; echo '{"progressNote": "Completed: Task 3"}'`))).code).toBe(0);
  expect(project.read('docs/tasks/PRD.md')).toBe(prd);
  expect(project.read('docs/tasks/progress.txt')).toMatch(
    /^Task 1 completed.\n.* Skipped: Task 3 - c\n.* Completed: Task 2 - b\n/,
  );
  expect(statuses(await project.status())).toEqual({ 1: 'done', 2: 'done', 3: 'skipped' });

  const { to } = (await project.ralph(['archive', '--json'])).json();
  expect(project.has('docs/tasks/progress.txt')).toBe(false);
  expect((await project.ralph(['spec-list', '--json'])).json().specs).toMatchObject([
    { path: to, archived: true, done: 2, skipped: 1 },
  ]);
});

test('a task is added under the id that is given, with notes for its agent', async () => {
  const project = sandbox.project(plan('T1'));
  await project.ralph(['task', 'add', 'Later', '--id', 'X9', '--notes', 'Mind the gap.']);
  await project.ralph(runAll());

  expect(project.landed()).toEqual(['T1', 'X9']);
  expect(project.note('prompt-X9-1')).toContain('Mind the gap.');
});

test('tasks are added and skipped during a run, and a half-saved plan pauses nothing and loses nothing', async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3', 'T4'));
  const run = project.start(runAll('work; case $id in T1|T2|T5) hold $id;; esac'));
  await project.noted('holding');
  expect(
    (await project.ralph(['task', 'add', 'Later', '--depends-on', 't4', '--verify', 'test -e T5.txt']))
      .stdout,
  ).toContain('Added T5');
  await project.ralph(['task', 'skip', 'T3']);
  expect((await project.ralph(['task', 'list'])).stdout).toMatch(/▶ T1.*- T3.*· T5 Later \(waits for T4\)/s);
  project.release('T1');

  await until(() => calls(project).includes('T2'));
  const saved = project.read('.ralph/tasks.json').replace('Later', 'Retitled');
  project.write({ '.ralph/tasks.json': saved.slice(0, 100) });
  project.release('T2');
  await until(() => calls(project).includes('T5'));
  expect(project.read('.ralph/tasks.json')).toBe(saved.slice(0, 100));
  project.write({
    '.ralph/tasks.json': saved.replace('Retitled', 'Later').replace('"version"', '"mine": 1, "version"'),
  });
  project.release('T5');

  const result = await run.done;
  expect([result.code, result.stdout]).toEqual([
    0,
    expect.stringContaining('Continuing with the last valid plan'),
  ]);
  expect(project.landed()).toEqual(['T1', 'T2', 'T4', 'T5']);
  expect(JSON.parse(project.read('.ralph/tasks.json'))).toMatchObject({
    mine: 1,
    tasks: ['done', 'done', 'skipped', 'done', 'done'].map((status) => ({ status })),
  });
});

test('skipping a dead letter wakes the run that waits on it', async () => {
  const project = sandbox.project({ 'PLAN.md': '## Phase 1\n- [ ] T001 a\n## Phase 2\n- [ ] T002 b\n' });
  expect((await project.ralph([...runAll('[ $id = T001 ] || work'), '--max-attempts', '1'])).code).toBe(1);
  expect((await project.ralph(['task', 'show', 'T002'])).stdout).toMatch(/Waits for phase 1/);
  await project.ralph(['task', 'skip', 'T001']);

  expect((await project.ralph(['attach'])).code).toBe(0);
  expect(project.read('PLAN.md')).toBe('## Phase 1\n- [ ] ~~T001 a~~\n## Phase 2\n- [x] T002 b\n');
});

test('under a budget tasks share an attempt, and each is done only by a check that failed before', async () => {
  const task = (id, tier, validation = `test -e ${id}.txt`) => ({ id, tier, validation });
  const project = sandbox.project(
    plan(
      task('A', 'simple'),
      task('big', 'complex'),
      task('B', 'simple'),
      task('missed', 'simple'),
      task('vacuous', 'simple', 'true'),
    ),
  );
  const script =
    'echo $RALPH_TASK_IDS >> "$NOTES/attempts"; for id in $RALPH_TASK_IDS; do [ $id$n = missed1 ] || work; done';
  const result = await project.ralph([...runAll(script), '--budget', '4']);

  expect(result.code, result.output).toBe(0);
  expect(project.note('attempts').split('\n')).toEqual(['A B missed', 'missed', 'big', 'vacuous']);
  expect(project.landed()).toEqual(['A', 'B', 'missed', 'big', 'vacuous']);
  expect(project.git('rev-list', '--count', 'HEAD')).toBe('5');
  expect(project.note('prompt-missed-2')).toContain('test -e missed.txt');
});

test("Ralphie's options and event names work", async () => {
  const project = sandbox.project({ ...plan('T1'), 'extra.md': 'From a file.' });
  const options = [
    '--cwd',
    project.dir,
    '--harness',
    'command',
    '--prompt',
    'From a flag.',
    '--prompt-file',
    'extra.md',
    '--greedy',
    '--headless',
  ];
  const result = await project.ralph(['run', ...agent(), ...options], { cwd: sandbox.dir });

  expect(project.note('prompt-T1-1')).toContain('From a file.\n\nFrom a flag.');
  const named = ['started', 'iteration', 'commit', 'task_complete', 'iteration_done', 'complete'];
  expect(result.events().filter(({ event }) => named.includes(event))).toMatchObject([
    { event: 'started', spec: '.ralph/tasks.json', tasks: 1, harness: 'command' },
    { event: 'iteration', n: 1, phase: 'starting' },
    { event: 'commit', hash: project.git('rev-parse', 'HEAD') },
    { event: 'task_complete', index: 1, text: 'Do T1' },
    { event: 'iteration_done', n: 1, stats: { writes: 0 } },
    { event: 'complete', tasks_done: 1 },
  ]);
});

test('validate needs no repository, lists several plans, and gives problems their lines', async () => {
  const project = sandbox.project({
    'prd.json': [{ id: 1, title: 'a', verify: 'make test' }],
    'fix_plan.md': '- [ ] a\n- [x] a\n',
  });
  rmSync(project.path('.git'), { recursive: true });

  expect((await project.ralph(['validate'])).stderr).toMatch(/several plans:\n {2}fix_plan.md\n {2}prd.json/);
  expect((await project.ralph(['validate', 'prd.json', '--json'])).json()).toMatchObject({
    format: 'tasks-json',
    tasks: [{ id: '1', title: 'a', status: 'todo', dependsOn: [], verify: 'make test' }],
    problems: [],
  });
  const invalid = await project.ralph(['validate', 'fix_plan.md']);
  expect([invalid.code, invalid.stdout]).toEqual([
    3,
    expect.stringMatching(/^fix_plan.md:2: error: .*line 1/),
  ]);
});

test('a Ralphie spec is archived with its unfinished tasks as they are', async () => {
  const text = '### T001: a\n- Status: pending\n';
  const project = sandbox.project({ '.ralphie/specs/active/a.md': text });
  const { to } = (await project.ralph(['archive', '--force', '--json'])).json();

  expect(to).toMatch(/^.ralphie\/specs\/completed\/\d{4}-\d\d-\d\d-a.md$/);
  expect(project.read(to)).toBe(text);
});

test("init keeps another tool's files, carries over its settings and names the rest", async () => {
  const project = sandbox.project({
    'docs/tasks/PRD.md': '## Task 1: a\n',
    'docs/tasks/prompt.md': 'Mine.',
    '.ralph-config.json': {
      'ralphCodex.cliProvider': 'codex',
      ralphCodex: { model: 'm', cliExecutionTimeoutMs: 90_000 },
      agentRole: 'build',
    },
    '.vscode/settings.json': '{ // mine\n"ralphLoop.maxIterations": 5, "editor.tabSize": 2 }',
  });
  const result = await project.ralph(['init']);

  expect(project.git('status', '--porcelain')).toBe('?? .ralph.toml');
  expect(project.read('.ralph.toml')).toMatch(
    /provider = "codex"\nprompt_file = "docs\/tasks\/prompt.md".*\[providers.codex\]\nmodel = "m".*agent = "90s"/s,
  );
  expect(result.stdout.match(/^not carried .*/gm)).toEqual([
    expect.stringContaining('maxIterations (use `ralph run -n N`)'),
    expect.stringContaining('agentRole'),
  ]);
});

test('init and doctor show the checks and the CI steps beyond them, and init leaves detection on', async () => {
  const project = sandbox.project({
    'package.json': { scripts: { test: 'node --test', lint: 'eslint .', e2e: 'playwright test' } },
    '.github/workflows/ci.yml':
      'on: push\njobs: { a: { steps: [{ run: npm ci }, { run: npm test }, { run: npm run e2e }] } }',
    '.ralph-config.json': { 'ralphCodex.validationCommandOverride': 'npm test' },
  });
  const { stdout } = await project.ralph(['init']);

  expect(project.read('.ralph.toml')).not.toContain('verify');
  expect(stdout.match(/^(?:check|CI only) .*/gm)).toEqual([
    'check   npm run lint (lint)',
    'check   npm test (test)',
    expect.stringMatching(
      /^CI only `npm run e2e` \(\.github\/workflows\/ci\.yml\)\. To run such a step for each task, set `verify`/,
    ),
  ]);
  expect((await project.ralph(['doctor'])).stdout).toMatch(
    /checks +npm run lint; npm test\n +Only CI runs `npm run e2e`/,
  );
});

test('plans in one folder each keep their own log', async () => {
  const project = sandbox.project({
    'docs/plans/auth.md': '## Task 1: Set up\n',
    'docs/plans/billing.md': '## Task 1: Set up\n',
  });
  for (const name of ['auth', 'billing', 'auth']) {
    const result = await project.ralph([...runAll('echo x >> work'), `docs/plans/${name}.md`]);
    expect(result.code, result.output).toBe(0);
  }

  expect(project.landed()).toEqual(['1', '1']);
  expect(project.read('docs/plans/billing.progress.txt')).toContain('Completed: Task 1');
});

test("a run warns of what it leaves out, stops at a person's task, and continues once that is ticked", async () => {
  const plan =
    '## Phase 1\n- [ ] T001 a\n- [ ] T002 Try it (manual)\n## Phase 2\n- [ ] T003 b\n## F1: Later\n';
  const project = sandbox.project({ 'PLAN.md': plan });
  const first = await project.ralph(runAll());

  expect(first.output).toContain('PLAN.md:6: this heading looks like a task');
  expect(first.output).toContain('1 task for a person, 1 waiting on it');
  expect(first.output).toContain(
    'T002, on line 3 of the plan, is meant for a person: do it, then tick its box.',
  );
  expect(project.landed()).toHaveLength(1);
  expect((await project.ralph(['requeue', 'T002'])).stderr).toContain('T002 is meant for a person');

  expect((await project.ralph(['task', 'done', 'T002'])).stdout).toContain('T002 is marked done');
  const second = await project.ralph(runAll());

  expect(second.code, second.output).toBe(0);
  expect(project.read('PLAN.md')).toBe(plan.replaceAll('[ ]', '[x]'));
});
