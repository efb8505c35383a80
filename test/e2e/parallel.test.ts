import { expect, test } from 'vitest';
import {
  APPROVE,
  calls,
  isRunning,
  plan,
  REJECT,
  reviews,
  reviewsWith,
  runAll,
  sharedSandbox,
  statuses,
  until,
} from '../support/e2e.ts';
import { withFakeClaude } from '../support/fake-claude.ts';

const sandbox = sharedSandbox();
const several = (count, script, check?) => [...runAll(script, check), '--parallel', String(count)];

/** `after NAME` waits for a note, and `landed ID` for a task's commit. */
const WAITS = `after() { until [ -e "$NOTES/$1" ]; do sleep 0.05; done; }
landed() { until git log --format=%B ralph/main | grep -qx "Ralph-Task: $1"; do sleep 0.05; done; }
`;
/** Notes the code that it is run on. */
const NOTING = `${WAITS}code=$(echo $(ls | sed 's/.txt//')); echo "$code" >> "$NOTES/checked"; touch "$NOTES/checking $code"`;
const checked = (project) => project.note('checked').split('\n').filter(Boolean).sort();

test('a slow task holds nobody up, a dependant sees what it depends on, and each slot has its own port', async () => {
  const project = sandbox.project(plan({ id: 'T1', size: 'L' }, 'T2', { id: 'T3', dependsOn: ['T2'] }, 'T4'));
  const script = `${WAITS}echo $RALPH_SLOT $RALPH_PORT > "$NOTES/seat-$id"
case $id in T1) landed T3; landed T4;; T3) test -e T2.txt || exit;; esac; work`;
  const check = '[ -z "$RALPH_TASK_ID" ] || grep -qx "$RALPH_SLOT $RALPH_PORT" "$NOTES/seat-$RALPH_TASK_ID"';
  const result = await project.ralph(several(2, script, check));

  expect([result.code, project.landed().at(-1), calls(project).length]).toEqual([0, 'T1', 4]);
  expect(result.stdout).toMatch(/^ {2}T1 ✓ landed/m);
  const [one, two] = ['T1', 'T2'].map((id) => project.note(`seat-${id}`).split(' '));
  expect([one[0] === two[0], one[1] === two[1]]).toEqual([false, false]);
  expect(Object.values(statuses(JSON.parse(project.read('.ralph/tasks.json'))))).toEqual(
    Array(4).fill('done'),
  );
  expect((await project.ralph(['evidence', 'verify', '--rerun', 'T1', '--json'])).stdout).toContain('seat-');
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

const IN_ORDER = `${WAITS}case $id/$n in T2/1) after 'checking T1';; T3/1) after 'checking T1 T2';; esac; work`;

test('checks run ahead on the exact combination, and none runs twice', async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3'));
  // No task's check ends before the last has begun.
  const result = await project.ralph(
    several(3, IN_ORDER, `${NOTING}; [ -z "$code" ] || after 'checking T1 T2 T3'`),
  );

  expect([result.code, project.landed()]).toEqual([0, ['T1', 'T2', 'T3']]);
  expect(checked(project)).toEqual(['T1', 'T1 T2', 'T1 T2 T3']);
  expect(project.git('status', '--short')).toBe('');
});

test('when an entry fails, those behind it are redone without it and spend no attempt', async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3'));
  const check = `${NOTING}; case $code in T1) after 'checking T1 T2 T3'; exit 1;; T1*) echo $$ >> "$NOTES/doomed"; after never;; esac`;
  const result = await project.ralph([...several(3, IN_ORDER, check), '--max-attempts', '1']);

  expect([result.code, project.landed(), calls(project).length]).toEqual([1, ['T2', 'T3'], 3]);
  expect(checked(project)).toEqual(['T1', 'T1', 'T1 T2', 'T1 T2 T3', 'T2', 'T2 T3']);
  expect(project.note('doomed').split('\n').filter(isRunning)).toEqual([]);
});

test('a failure on merged code is repeated once, on the work alone, and a flaky one costs no attempt', async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3'));
  // T2 is wrong. T3 fails once, by chance, when T2 has left the queue.
  const check = `${NOTING}; case $code in T1) after 'checking T1 T2 T3';; *T2*T3) after never;;
    *T2) after 'checking T1 T2 T3'; exit 1;; 'T1 T3') mkdir "$NOTES/failed" && exit 1;; esac; true`;
  const result = await project.ralph([...several(3, IN_ORDER, check), '--max-attempts', '1', '--json']);

  expect([project.landed(), calls(project).length]).toEqual([['T1', 'T3'], 3]);
  expect(checked(project)).toEqual(['T1', 'T1 T2', 'T1 T2 T3', 'T1 T3', 'T1 T3', 'T2', 'T3']);
  expect(result.events('check').filter(({ flaky }) => flaky)).toMatchObject([{ taskId: 'T3' }]);
});

const RIVALS = plan({ id: 'T1', title: 'Say hello', acceptance: ['It greets'] }, 'T2');

test('a conflict goes back to the later agent with both intents, and its markers cannot land', async () => {
  const project = sandbox.project({ ...RIVALS, words: 'start\n' });
  const script = `${WAITS}case $id/$n in T1/1) after prompt-T2-1; echo hello > words;; T2/1) landed T1; echo bye > words;;
T2/2) cp words "$NOTES/seen"; work;; T2/3) printf 'hello\\nbye\\n' > words;; esac`;
  const result = await project.ralph([...several(2, script), '--max-attempts', '2', '--json']);

  expect(result.events('iteration_done').map(({ outcome }) => outcome)).toEqual([
    'landed',
    'clashed',
    'refused',
    'landed',
  ]);
  expect(project.note('seen')).toMatch(/^<{7}.*\nhello\n={7}\nbye\n>{7}/);
  expect(project.note('prompt-T2-2')).toMatch(
    /Do T2[\s\S]*T1: Say hello[\s\S]*It greets[\s\S]*since, in: words/,
  );
  expect(project.note('prompt-T2-3')).toContain('words:1 has a conflict marker');
  expect([project.read('words'), project.git('log', '-G<<<<<<<', '--', 'words')]).toEqual([
    'hello\nbye\n',
    '',
  ]);
});

test('F9: of two tasks that fail only together the first stays, and the later ends as a dead letter', async () => {
  const project = sandbox.project(RIVALS);
  const script = `${WAITS}case $id/$n in T1/1) after prompt-T2-1;; T2/1) landed T1;; esac; work; echo $n > $id.log`;
  const check = 'if [ -e T1.txt ] && [ -e T2.txt ]; then echo Error: both; exit 1; fi';
  const result = await project.ralph([...several(2, script, check), '--max-attempts', '1']);

  expect([result.code, statuses(await project.status())]).toEqual([1, { T1: 'done', T2: 'dead_letter' }]);
  expect(project.note('prompt-T2-2')).toMatch(/passes alone[\s\S]*Error: both[\s\S]*T1: Say hello/);
  expect([calls(project).length, project.has('T2.txt')]).toEqual([3, false]);
});

test('tasks that all change one line all land, whatever the limit on attempts', async () => {
  const ids = ['T1', 'T2', 'T3', 'T4', 'T5', 'T6'];
  const project = sandbox.project({ ...plan(...ids), list: '' });
  const result = await project.ralph([
    ...several(4, `echo $(git show HEAD:list) $id > list`),
    '--max-attempts',
    '1',
  ]);

  expect([result.code, project.read('list').trim().split(' ').sort()]).toEqual([0, ids]);
});

test('max_checks keeps checks apart', async () => {
  const project = sandbox.project({ ...plan('T1', 'T2', 'T3'), '.ralph.toml': '[defaults]\nmax_checks = 1' });
  const check = 'mkdir "$NOTES/database" && sleep 0.4 && rm -r "$NOTES/database"';
  const result = await project.ralph([...several(3, 'work', check), '--json']);

  expect([result.code, result.events('check').map(({ passed }) => passed)]).toEqual([0, Array(4).fill(true)]);
});

test("the number of agents changes during a run, which takes in the user's commit, a skip, a pause and a stop", async () => {
  const project = sandbox.project(plan('T1', 'T2', 'T3', 'T4', 'T5', 'T6'));
  const run = project.start(
    several(1, `work; echo $$ > "$NOTES/pid-$id"; [ $id = T2 ] || hold $id`, 'echo $(ls) >> "$NOTES/files"'),
  );
  await project.noted('pid-T1');
  await project.ralph(['resume', '--parallel', '3']);
  await project.noted('pid-T4');
  await until(async () => (await project.status()).tasks[1].status === 'done');
  expect(await project.status()).toMatchObject({ parallel: 3, agents: { length: 3 } });
  expect(project.landed()).toEqual(['T2']);

  await project.ralph(['pause']);
  project.write({ mine: '' });
  project.commit('Mine');
  await project.ralph(['task', 'skip', 'T4']);
  await until(() => !isRunning(project.note('pid-T4')));
  project.release('T3');
  await until(() => project.landed().length === 2);
  expect(project.note('files').split('\n')).toContain('T2.txt T3.txt mine');
  expect(calls(project)).toHaveLength(4);

  await project.ralph(['resume']);
  await project.noted('pid-T6');
  await project.ralph(['stop', '--now']);
  expect((await run.done).code).toBe(2);
  expect(['T1', 'T5', 'T6'].filter((id) => isRunning(project.note(`pid-${id}`)))).toEqual([]);
  expect(project.git('for-each-ref', 'refs/ralph/work').match(/T\d/g)).toEqual(['T1', 'T4', 'T5', 'T6']);
});

test('agents share the budget, and a limit that one meets holds all', async () => {
  const script = `${WAITS}echo "$*" | sed 's/.*--max-budget-usd //; s/ .*//' >> "$NOTES/shares"
[ $id = T1 ] && limit 3600; after go; work; finish`;
  const project = withFakeClaude(sandbox, plan('T1', 'T2', 'T3'), script);
  const run = project.start(['run', '--all', '--parallel', '2', '--max-cost', '10']);
  await until(() => run.stdout.includes('waiting until'));
  project.release();
  await until(async () => (await project.status()).state === 'waiting');

  expect([project.landed(), calls(project).length]).toEqual([['T2'], 2]);
  // The third task could have started while another was verified, so it has a share too.
  expect(
    project
      .note('shares')
      .split('\n')
      .map((share) => Number(share).toFixed(1)),
  ).toEqual(['3.3', '3.3']);
  await project.ralph(['stop']);
});

test('a bad key halts the run only once the other agents have landed their work', async () => {
  const script = `${WAITS}[ $id = T1 ] && refuse 401; after go; work; finish`;
  const project = withFakeClaude(sandbox, plan('T1', 'T2', 'T3'), script);
  const run = project.start(['run', '--all', '--parallel', '2', '--json']);
  await until(() => run.stdout.includes('unusable'));
  project.release();
  const result = await run.done;

  expect([result.events().at(-1).reason, project.landed(), calls(project).length]).toEqual([
    'provider',
    ['T2'],
    2,
  ]);
});

test('what was built or approved beside work that then fails counts for nothing', async () => {
  const project = sandbox.project({ ...plan('T1', 'T2'), '.gitignore': 'dist\n' });
  const check = `mkdir -p dist; cp *.txt dist/; ls dist > "$NOTES/built"; test ! -e dist/T1.txt || [ -e T1.txt ]`;
  reviewsWith(
    project,
    `${WAITS}echo $(ls *.txt) >> "$NOTES/seen"
if [ $id = T1 ]; then after approved; ${REJECT}; else ${APPROVE}; touch "$NOTES/approved"; fi`,
  );
  const script = `${WAITS}[ $id = T1 ] || after seen; work`;
  await project.ralph([...several(2, script, check), '--review-each', '--max-attempts', '1']);

  expect([project.landed(), project.note('built')]).toEqual([['T2'], 'T2.txt']);
  expect(project.note('seen').split('\n')).toEqual(['T1.txt', 'T1.txt T2.txt', 'T2.txt']);
});

test('approved work is not reviewed again after a stop, an unrelated commit and a resume', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  reviewsWith(project, `${WAITS}[ $id = T2 ] || { echo x > "$NOTES/reviewing"; after go; }; ${APPROVE}`);
  const run = project.start([...several(2, `${WAITS}[ $id = T1 ] || after reviewing; work`), '--json']);
  await until(() => run.stdout.includes('"verdict":"approve"'));
  await project.ralph(['stop', '--now']);
  await run.done;
  project.write({ 'other.js': '// Unrelated.\n' });
  project.commit('Add another file');
  project.release();
  await project.ralph(['resume']);

  expect([(await project.ralph(['attach'])).code, project.landed()]).toEqual([0, ['T1', 'T2']]);
  expect([calls(project).length, reviews(project)]).toEqual([2, ['T1', 'T2', 'T1']]);
  expect((await project.status()).tasks.map(({ proof }) => proof)).toEqual(['reviewed', 'reviewed']);
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

test('a task that is rewritten meanwhile is not done by the old work, and finished work is not paid for twice', async () => {
  const project = sandbox.project(plan('T1', 'T2'));
  const run = project.start(
    several(
      2,
      'work; hold $id',
      `${WAITS}[ "$RALPH_TASK_ID" != T2 ] || { echo x > "$NOTES/checking"; after go; }`,
    ),
  );
  await until(() => calls(project).length === 2);
  project.write(plan('T1', { id: 'T2', notes: 'In French' }));
  project.release('T1');
  await until(() => project.note('prompt-T2-1').includes('In French'));
  project.release('T2');
  await project.noted('checking');
  await project.ralph(['stop', '--now']);
  await run.done;
  project.release();
  await project.ralph(['resume']);

  expect([(await project.ralph(['attach'])).code, calls(project).sort()]).toEqual([0, ['T1', 'T2', 'T2']]);
});

test('a conflict that has no markers is not settled by doing nothing', async () => {
  const project = sandbox.project({ ...RIVALS, old: 'old\n' });
  reviewsWith(project, `[ $id = T1 ] && ${APPROVE} || ${REJECT}`);
  const script = `${WAITS}case $id/$n in T1/1) after prompt-T2-1; rm old;; T2/1) landed T1; echo new >> old;; esac`;
  const result = await project.ralph([...several(2, script), '--max-attempts', '1']);

  expect([project.has('old'), result.stdout]).toEqual([
    false,
    expect.stringContaining('did not touch the conflict in old'),
  ]);
});
