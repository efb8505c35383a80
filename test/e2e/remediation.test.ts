import { expect, test } from 'vitest';
import {
  agent,
  calls,
  diagnosesWith,
  isRunning,
  plan,
  planStatuses,
  runAll,
  sharedSandbox,
  statuses,
  until,
} from '../support/e2e.ts';

const sandbox = sharedSandbox();
const BREAK = 'echo "it broke" > broken';
const PARTS = [{ title: 'First half', notes: 'Begin.' }, { title: 'Second half' }];
const classes = (result) => result.events('iteration_done').map((event) => event.class);
const attach = async (project) => (await project.ralph(['attach'])).code;

test('the same failure twice is diagnosed, and the guidance reaches the next attempt; what the diagnosis wrote is dropped', async () => {
  const project = sandbox.project(plan('T1'));
  diagnosesWith(
    project,
    `cat broken > "$NOTES/saw"; touch stray; echo '{"category": "implementation_error", "summary": "A file.", "guidance": "Remove it."}'`,
  );
  const script = `work; echo $n > n; echo "Done, I think"; if grep -q "Remove it" "$NOTES/prompt-$id-$n"; then rm broken; else ${BREAK}; fi`;
  const result = await project.ralph([...runAll(script), '--json']);

  expect(result.code, result.output).toBe(0);
  expect(classes(result)).toEqual(['partial_progress', 'failed', 'complete']);
  expect(result.events('diagnosis')).toMatchObject([{ remedy: 'retry', applied: true }]);
  expect(project.note('diagnose-T1-2')).toMatch(
    /same way[\s\S]*it broke[\s\S]*Done, I think[\s\S]*\+it broke/,
  );
  expect([project.note('saw'), project.has('stray')]).toEqual(['it broke', false]);
});

test('each remedy is tried once, and then the task is set aside with attempts to spare', async () => {
  const project = sandbox.project(plan('T1'));
  diagnosesWith(project, { category: 'implementation_error' });
  const result = await project.ralph([
    ...runAll(`ls broken >> "$NOTES/found-$n"; ${BREAK}`),
    '--json',
    '--max-attempts',
    '20',
  ]);

  expect(result.events('diagnosis').map(({ remedy }) => remedy)).toEqual(['retry', 'restart', 'give_up']);
  expect([4, 5].map((n) => project.note(`found-${n}`))).toEqual(['broken', '']);
  expect([result.code, calls(project).length]).toEqual([1, 6]);
});

test('a broken environment is set up afresh, and the kept work lands with no further agent', async () => {
  const project = sandbox.project({
    ...plan('T1'),
    '.gitignore': 'node_modules\n',
  });
  diagnosesWith(project, { category: 'environment_issue' });
  const result = await project.ralph([
    // The first run of the check damages the installed packages.
    ...runAll(
      'work',
      '[ ! -e node_modules/bad ] && { [ -e "$NOTES/once" ] || { mkdir node_modules; touch node_modules/bad "$NOTES/once"; }; }',
    ),
    '--json',
  ]);

  expect([result.code, calls(project), project.landed()]).toEqual([0, ['T1', 'T1'], ['T1']]);
  expect(result.events('check').some(({ flaky }) => flaky)).toBe(false);
});

test('a check that fails and then passes on the same files is reported as flaky', async () => {
  const project = sandbox.project(
    plan({ id: 'T1', validation: '[ -e "$NOTES/ran" ] || { touch "$NOTES/ran"; false; }' }),
  );
  const result = await project.ralph(runAll());

  expect(result.code).toBe(0);
  expect(result.stdout).toMatch(/! flaky[\s\S]*Flaky: for T1/);
  expect(project.read('.ralph/latest-summary.md')).toContain('Flaky: for T1');
});

test('a split waits for approval while other tasks go on', async () => {
  const project = sandbox.project(
    plan({ id: 'T1', validation: 'test -f T1.2.txt' }, 'T2', { id: 'T3', dependsOn: ['T1'] }),
  );
  diagnosesWith(project, { category: 'task_ambiguity', parts: PARTS });
  const result = await project.ralph(runAll('[ $id = T1 ] || work'));
  expect([result.code, project.landed()]).toEqual([1, ['T2']]);
  expect(result.stdout).toContain('`ralph approve T1` will split');
  expect(project.read('.ralph/tasks.json')).not.toContain('First half');

  const { address } = await sandbox.engine();
  const { workflowId } = await project.status();
  await sandbox.temporal(
    'workflow',
    'signal',
    '--address',
    address,
    '-w',
    workflowId,
    '--name',
    'approve',
    '-i',
    '{"taskId":"T1"}',
  );
  expect((await project.ralph(['dead-letter', 'show', 'T1'])).stdout).toMatch(
    /Part 1 +First half: Begin[\s\S]*ralph approve T1/,
  );

  expect((await project.ralph(['approve'])).code).toBe(0);
  expect(await attach(project)).toBe(0);
  expect(project.landed()).toEqual(['T2', 'T1.1', 'T1.2', 'T1', 'T3']);
  expect(calls(project)).toEqual(['T1', 'T1', 'T2', 'T1.1', 'T1.2', 'T3']);
});

test('--autonomous splits a checklist by itself, but never a part of a split', async () => {
  const project = sandbox.project({ 'plan.md': '- [ ] One\n- [ ] Small job\n' });
  diagnosesWith(project, { category: 'task_ambiguity', parts: PARTS });
  await project.ralph([...runAll('case $id in one*|second*) ;; *) work ;; esac'), '--autonomous']);

  expect((await project.status()).tasks.map(({ title, status }) => `${title}: ${status}`)).toEqual([
    'One: todo',
    'First half: done',
    'Second half: dead_letter',
    'Small job: done',
  ]);
});

test('--autonomous clarifies a task, and marks one blocked', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  diagnosesWith(
    project,
    `[ $id = T1 ] && echo '{"category": "task_ambiguity", "summary": "Vague.", "clarification": "In blue."}' || echo '{"category": "dependency_missing", "summary": "No account."}'`,
  );
  const result = await project.ralph([
    ...runAll('grep -q "In blue" "$NOTES/prompt-$id-$n" && work; true'),
    '--autonomous',
  ]);

  expect([result.code, planStatuses(project)]).toEqual([1, { T1: 'done', T2: 'blocked' }]);
  expect(result.stdout).toContain('No task can run: T2 set aside.');
  expect(project.read('.ralph/tasks.json')).toContain('"clarification": "In blue."');

  project.write({ '.ralph/tasks.json': project.read('.ralph/tasks.json').replace('"blocked"', '"todo"') });
  expect((await project.ralph(runAll())).code).toBe(0);
});

test("an agent's question is parked until it is answered", async () => {
  const project = sandbox.project(plan('T1'));
  const result = await project.ralph([
    ...runAll(`[ $n = 2 ] && work || echo '{"question": "Which colour?"}'`),
    '--json',
  ]);
  expect(classes(result)).toEqual(['needs_person']);
  expect((await project.ralph(['dead-letter', 'list'])).stdout).toMatch(
    /asks: Which colour\?\n.*Answer with/,
  );

  await project.ralph(['requeue', 'T1', '--hint', 'Blue.']);
  expect(await attach(project)).toBe(0);
  expect(project.note('prompt-T1-2')).toMatch(/Which colour\?\s+Blue\./);
});

test('with no diagnosis a task still reaches the dead letters, and a plain signal revives it and its dependants', async () => {
  const project = sandbox.project(plan('T1', { id: 'T2', dependsOn: ['T1'] }));
  diagnosesWith(project, 'exit 127');
  const result = await project.ralph(runAll(`work; [ $id = T1 -a $n -lt 4 ] && ${BREAK} || rm -f broken`));
  const [letter] = JSON.parse(project.read('.ralph/dead-letter.json')).entries;
  expect([result.code, project.note('diagnoses'), project.git('status', '--short')]).toEqual([1, 'T1', '']);
  expect(letter).toMatchObject({
    taskId: 'T1',
    cause: 'the project check exited with status 1',
    diagnosisFailure: expect.stringContaining('127'),
    history: [{ class: 'partial_progress' }, { class: 'no_progress' }, { class: 'no_progress' }],
  });
  expect(project.git('show', `${letter.ref}:broken`)).toBe('it broke');

  const { address } = await sandbox.engine();
  const { workflowId } = await project.status();
  const signal = (name, input) =>
    sandbox.temporal(
      'workflow',
      'signal',
      '--address',
      address,
      '-w',
      workflowId,
      '--name',
      name,
      '-i',
      input,
    );
  await signal('requeue', '{"taskId": "nobody"}');
  await signal('nonsense', '{}');
  await Promise.allSettled([signal('requeue', '{"taskId": "T1"}'), signal('requeue', '{"taskId": "T1"}')]);
  await until(async () => (await project.status()).state === 'done');
  expect(project.landed()).toEqual(['T1', 'T2']);
  expect(JSON.parse(project.read('.ralph/dead-letter.json')).entries).toEqual([]);
});

test('three tasks dying of one cause pause the run, and requeue --all brings them back', async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3', 'T4'));
  const check =
    '[ ! -e "$RALPH_TASK_ID.txt" -o -e "$NOTES/go" ] || { echo "Error: no database (pid $$) for $RALPH_TASK_ID"; exit 1; }';
  const result = await project.ralph(['run', '-n', '3', ...agent('work', check), '--max-attempts', '1']);
  expect([result.code, calls(project)]).toEqual([1, ['T1', 'T2', 'T3']]);
  expect(result.stdout).toContain('T1, T2, T3 failed for one cause');

  project.release();
  await project.ralph(['requeue', '--all']);
  expect([await attach(project), project.landed()]).toEqual([2, ['T1', 'T2', 'T3']]);
});

test('diagnose works after the run has closed and starts no attempt; recover applies its remedy', async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2'),
    '.ralph.toml': '[defaults]\ndiagnose = false\nmax_attempts = 1',
  });
  diagnosesWith(project, { category: 'task_ambiguity', parts: PARTS });
  await project.ralph(['run', ...agent('[ $id = T1 ] || work')]);

  for (const _ of ['asked', 'on record'])
    expect((await project.ralph(['diagnose', 'T1', '--json'])).json()).toMatchObject({ remedy: 'split' });
  expect([project.note('diagnoses'), calls(project)]).toEqual(['T1', ['T1']]);

  await project.ralph(['task', 'recover', 'T1']);
  await attach(project);
  expect(statuses(await project.status())).toMatchObject({ T1: 'todo', 'T1.1': 'todo', 'T1.2': 'todo' });
  expect((await project.ralph(runAll())).code).toBe(0);
});

test('task split by hand wakes the run', async () => {
  const project = sandbox.project({
    'spec.md': '### T001: Big\n- Status: pending\n\n**Verify:** `test -f T001.1.txt`\n',
  });
  await project.ralph([...runAll('[ $id = T001 ] || work', null), '--max-attempts', '1']);

  expect((await project.ralph(['task', 'split', 'T001', 'One', 'Two'])).stdout).toContain('Added T001.2');
  expect(await attach(project)).toBe(0);
  expect(project.landed()).toEqual(['T001.1', 'T001.2', 'T001']);
});

test('release ends a stuck agent for no attempt, and the next one is steered', async () => {
  const project = sandbox.project(plan('T1', { id: 'T2', status: 'in_progress', dependsOn: ['T1'] }));
  const run = project.start(runAll('[ -e half ] || { touch half; hold; }; work'));
  const stuck = await project.noted('holding');
  await project.ralph(['steer', 'Use', 'spaces.']);
  await project.ralph(['steer', '--clear']);
  await project.ralph(['steer', 'Use', 'tabs.']);
  expect((await project.ralph(['task', 'release', 'T2'])).stdout).toContain('no longer marked');
  await project.ralph(['task', 'release', 'T1']);

  expect([(await run.done).code, isRunning(stuck)]).toEqual([0, false]);
  expect(calls(project)).toEqual(['T1', 'T1', 'T2']);
  for (const prompt of ['prompt-T1-1', 'prompt-T2-1']) expect(project.note(prompt)).toContain('Use tabs.');
  expect(project.note('prompt-T2-1')).not.toContain('Use spaces.');
  expect((await project.ralph(['steer', '--json'])).json()).toEqual({ guidance: [] });
});

test('a split that the plan cannot take sets the task aside, with no further attempt', async () => {
  const project = sandbox.project({ 'plan.md': '- [ ] Big job\n' });
  diagnosesWith(project, {
    category: 'task_ambiguity',
    parts: [{ title: 'a', notes: 'Verify: `make evil`' }, { title: 'b' }],
  });
  const result = await project.ralph([...runAll('true'), '--autonomous']);

  expect([result.code, calls(project).length, project.read('plan.md')]).toEqual([1, 2, '- [ ] Big job\n']);
  expect(result.stdout).toMatch(/read as a check[\s\S]*set aside/);
});

test('a diagnosis that is due can be asked for, and a hint given during the last attempt earns another', async () => {
  const project = sandbox.project(plan('T1'));
  diagnosesWith(project, { category: 'implementation_error' });
  await project.ralph(['run', '-n', '2', ...agent('true')]);
  expect((await project.ralph(['diagnose', 'T1'])).stdout).toContain('implementation error');
  diagnosesWith(project, { category: 'environment_issue' });
  expect((await project.ralph(['diagnose', 'T1'])).stdout).toContain('implementation error');
  expect((await project.ralph(['diagnose', 'T1', '--again'])).stdout).toContain('environment issue');
  diagnosesWith(project, { category: 'implementation_error' });
  await project.ralph(['diagnose', 'T1', '--again']);

  const run = project.start(runAll('grep -q Psst "$NOTES/prompt-$id-$n" && work || hold'));
  await project.noted('holding');
  await project.ralph(['requeue', 'T1', '--hint', 'Psst']);
  project.release();
  expect([(await run.done).code, calls(project).length]).toEqual([0, 4]);
});
