import { describe, expect, test } from 'vitest';
import { planWarnings } from '../../../domain/plan/warnings.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { scheduleSnapshot } from '../../../domain/scheduling/schedule-snapshot.ts';
import { addTaskToPlan, applyEdit, splitTask } from '../../../workspace/plan/edit.ts';
import { statusCorrections } from '../../../workspace/plan/merge.ts';
import { read } from '../../support/plans.ts';

const lines = (...all) => `${all.join('\n')}\n`;
const reread = ({ plan, progress }) => read(plan, { progress });
const field = (plan, name) => plan.tasks.map((task) => task[name]);
const order = (plan) => plannedOrder(plan.graph).map(({ title }) => title);
const problems = (plan) => plan.problems.map(({ severity, line }) => `${severity} ${line}`);
const marked = (plan, taskId, status) => reread(plan.mark([{ taskId, status }]));
const schedule = ({ graph }) =>
  scheduleSnapshot(graph, { tracked: [], busy: [], parallel: 4, freeSlots: 4 }, () => '');

describe('phases', () => {
  test.each([
    ['## Phase 1: Store', '## Phase 2: Show'],
    ['## 🚀 **Stage I** - Store', '## Stage II - Show'],
    ['**Phase One: Store**', '**Phase Two: Show**'],
    ['Milestone A:', 'Milestone B:'],
    ['## 第一阶段：保存', '## 第二阶段：显示'],
    ['## Fase 0', '## Fase 0.5'],
  ])('%s comes before %s, even with several agents', async (first, second) => {
    const plan = await read(lines(first, '- [ ] a', '- [ ] b', '', second, '- [ ] c'));

    expect(field(plan, 'stage')).toEqual([1, 1, 2]);
    expect(schedule(plan).ready.map(({ task }) => task.title)).toEqual(['a', 'b']);
    expect(plan.problems).toEqual([]);
  });

  test.each([
    ['## High priority', '## Low priority'],
    ['## Priority 1', '## Priority 2'],
    ['## 1. Server', '## 2. Client'],
    ['## Stage lighting', '## Day view'],
  ])('%s and %s are not phases', async (first, second) => {
    const plan = await read(lines('# Plan', first, '- [ ] a', second, '- [ ] b'));

    expect(field(plan, 'stage')).toEqual([null, null]);
    expect(plan.problems).toEqual([]);
  });

  test.each([
    '**Depends on:** Phase 3',
    '_Dependencies: Phases 1 and 3_',
    '- Blocked by: phase 3 (the API)',
    'Requires completion of Phase 3.',
    'Prerequisites: Phase 1, Phase 3 complete',
    'This phase depends on Phase III.',
  ])('"%s" puts a phase after a later phase', async (wording) => {
    const plan = await read(
      lines('## Phase 1', '- [ ] a', '## Phase 2', wording, '', '- [ ] b', '## Phase 3', '- [ ] c'),
    );

    expect(order(plan)).toEqual(['a', 'c', 'b']);
    expect(plan.problems).toEqual([]);
  });

  test('a task or a plain section can wait for a phase', async () => {
    const plan = await read(
      lines(
        '# Plan',
        '## Docs',
        'Depends on: Phase 2',
        '- [ ] a',
        '## Other',
        '- [ ] b',
        '  - Depends on: Phases 1, 2',
        '## Phase 1',
        '- [ ] c',
        '## Phase 2',
        '- [ ] d',
      ),
    );

    expect(order(plan)).toEqual(['c', 'd', 'a', 'b']);
  });

  test('an id that begins like a phase is still an id', async () => {
    const plan = await read(lines('- [ ] Phase 1: Store and list'));
    const { task } = await addTaskToPlan(plan, { title: 'b', dependsOn: field(plan, 'id') }, reread);

    expect(task.dependsOn).toEqual(field(plan, 'id'));
  });

  test('a cycle is refused, and a missing phase is reported', async () => {
    const plan = (needed) =>
      read(
        lines(
          '## Phase 1',
          `Depends on: Phase ${needed}`,
          '- [ ] a',
          '## Phase 2 (after Phase 1)',
          '- [ ] b',
        ),
      );

    expect(problems(await plan(2))).toEqual(['error 1']);
    expect(problems(await plan(7))).toEqual(['warning 2']);
  });

  test('phases add no dependencies between tasks, so a large plan stays small', async () => {
    const phase = (number) =>
      `## Phase ${number}\nDepends on: Phase ${number - 1 || 'none'}\n${Array.from({ length: 2500 }, (_, index) => `- [ ] Item ${number} ${index}\n`).join('')}`;
    const plan = await read([1, 2, 3, 4].map(phase).join(''));

    expect(field(plan, 'dependsOn').flat()).toEqual([]);
    expect(plannedOrder(plan.graph).at(-1).stage).toBe(4);
  });
});

describe('tasks for a person', () => {
  test.each([
    '- [ ] Rotate the key (manual)',
    '- [ ] **[HUMAN]** Rotate the key',
    '- [ ] USER: rotate the key',
    '- [ ] Task: Manual check of phase 2 by the user',
    "- [ ] Task: Conductor - User Manual Verification 'Storage'",
    '- [ ] Manually test the form',
    '- [ ] Rotate the key\n  - Owner: human',
    '### Manual verification\n- [ ] The page looks right',
    '**Manual testing:**\n- [ ] The page looks right',
    '## [HUMAN] Task 1: Rotate the key',
    '- [ ] TBD',
    '- [ ] _TBD after the review_',
    '## Task 1: Billing\n\nTBD',
  ])('%s waits, until it is marked done', async (text) => {
    const plan = await read(text);
    const [{ id }] = plan.tasks;

    expect(schedule(plan)).toMatchObject({ ready: [], forPerson: { count: 1, taskId: id, due: true } });
    expect(field(await marked(plan, id, 'done'), 'status')).toEqual(['done']);
    expect(field(await marked(plan, id, 'skipped'), 'status')).toEqual(['skipped']);
  });

  test.each([
    'Write the user manual',
    'Add a manual review queue',
    'Manual override for the thermostat',
    'User: add an email field',
    'Add a role (user)',
    'Replace TBD in the README',
    'Show human-readable sizes',
    'Filter posts by the user',
    'Parse the `[HUMAN]` tag',
  ])('"%s" is for an agent', async (title) => {
    expect(order(await read(`## User tasks\n- [ ] ${title}`))).toHaveLength(1);
  });

  test("a person's tick counts during a run", async () => {
    const ours = await read(lines('- [ ] a', '- [ ] b (manual)'));
    const theirs = await read(lines('- [x] a', '- [x] b (manual)'));

    expect(statusCorrections({ base: ours, ours, theirs }, true)).toEqual([
      { taskId: ours.tasks[0].id, status: 'todo' },
    ]);
  });
});

describe('task headings', () => {
  test.each([
    '任务 1：',
    '任务一：',
    'タスク1: ',
    'Tarea 1: ',
    'Tâche 1 : ',
    'Aufgabe 1 – ',
    'Задача 1. ',
    '작업 1: ',
    '第1个任务：',
    '1. feladat: ',
  ])('%s begins a task', async (label) => {
    const plan = await read(lines(`### ${label}Kites`, '- [ ] a', '- [ ] b'));
    const added = await addTaskToPlan(plan, { title: 'More' }, reread);

    expect(added.plan.tasks).toMatchObject([
      { id: '1', title: 'Kites' },
      { id: '2', title: 'More' },
    ]);
  });

  test.each(['状态：待办', '| Field | Value |\n|---|---|\n| **Status** | Pending |'])(
    'the status in %j is read and written, and does not undo progress in a log or in boxes',
    async (status) => {
      const text = lines('## Task 1: Store', status);
      const logged = await read(text, { progress: '[2026-01-02 03:04] Completed: Task 1 - Store\n' });
      const done = await marked(await read(text), '1', 'done');

      expect(done.documents.progress).toBe(null);
      for (const plan of [done, logged, await read(`${text}\n- [x] a`)])
        expect(field(plan, 'status')).toEqual(['done']);
    },
  );

  test('ids with several prefixes keep their own statuses and dependencies', async () => {
    const plan = await read(
      lines('## T1: Same', '## BUG-1: Same', 'Depends on: F1, S3', '## F1: Other', 'Depends on: Task 1'),
    );

    expect(field(plan, 'dependsOn')).toEqual([[], ['F1'], ['T1']]);
    expect(field(await marked(plan, 'BUG-1', 'done'), 'status')).toEqual(['todo', 'done', 'todo']);
    expect(field(await marked(plan, 'T1', 'done'), 'status')).toEqual(['done', 'todo', 'todo']);
  });

  test.each([
    [lines('## FEAT-1: a', '- [ ] x', '- [ ] y', '## BUG-1: b', '- [ ] z'), ['FEAT-1', 'BUG-1']],
    [
      lines('## Stage 1: a', '**Status**: Complete', '## Stage 2: b', '**Status**: Not Started'),
      ['STAGE-1', 'STAGE-2'],
    ],
    [lines('## Step 1: a', '## Step 2: b'), ['STEP-1', 'STEP-2']],
    [lines('## T9-01. a', '## T9-02. b'), ['T9-01', 'T9-02']],
    [lines('## FR-1: Need', '## Task 1: a', '### E1: An error'), ['1']],
  ])('%s has the tasks %j', async (text, ids) => {
    const plan = await read(text);

    expect(field(plan, 'id')).toEqual(ids);
    expect(plan.problems).toEqual([]);
    expect(field(await marked(plan, ids.at(-1), 'done'), 'status').at(-1)).toBe('done');
  });
});

test.each([
  ['Run: `npm test -- a`\nExpected: PASS', 'npm test -- a'],
  ['Run:\n\n```bash\nnpm test\n```\n\nExpected: all 3 tests pass, 0 failures.', 'npm test'],
  ['- [ ] **Run:** `pytest -q | tail -5` Expected: PASS', 'pytest -q'],
  [
    'Run: `make a`\nExpected: FAIL\n\nRun: `make test`\nExpected: FAIL\n\nRun: `make test`\nExpected: PASS',
    'make test',
  ],
  ['Run: `make test`\nExpected: PASS\n\nRun: `make test`\nExpected: FAIL with "no such pass"', null],
  ['Run: `make test`\nExpected: the old tests pass, and the new test fails', null],
  ['Run: `grep -r old src`\nExpected: no output', null],
  ['Run: `node cli.js --version`\nExpected: `1.2.0`', null],
  ['Run: `git commit -m done`\nExpected: succeeds', null],
  ['Run: `cd /home/ann/kites && npm test`\nExpected: PASS', null],
  ['Run: go test ./... → Expected: PASS', 'go test ./...'],
  ['Run: `npm run dev`\nExpected: success', null],
  ['Verify: `make check`\n\nRun: `make test`\nExpected: PASS', 'make check'],
])('the steps %j give the check %j', async (steps, check) => {
  expect(field(await read(`### Task 1: Kites\n\n${steps}\n`), 'verify')).toEqual([check]);
});

describe('tables', () => {
  const TABLE = lines(
    '| ID | Task       | Status  | Depends on | Verify |',
    '|----|------------|---------|------------|--------|',
    '| K1 | Store      | Done    | —          |        |',
    '| K2 | List       | Planned | K1, K3     | `make test \\| cat` |',
    '| K3 | Sort       | Planned | Store      |        |',
  );

  test('rows are tasks, and a status changes only its own cell', async () => {
    const plan = await read(TABLE);

    expect(plan.tasks).toMatchObject([
      { id: 'K1', status: 'done', dependsOn: [] },
      { id: 'K2', dependsOn: ['K1', 'K3'], verify: 'make test | cat' },
      { id: 'K3', dependsOn: ['K1'] },
    ]);
    expect(plan.mark([{ taskId: 'K3', status: 'done' }]).plan).toBe(
      TABLE.replace('Planned | Store', 'Done | Store'),
    );
  });

  test.each([
    ['⬜', '✅'],
    ['[ ]', '[x]'],
    ['⏳ Pending', '✅ Completed'],
    ['`TODO`', '`DONE`'],
    ['no', 'yes'],
  ])('%s becomes %s', async (before, after) => {
    const table = (status) => `Task | Status\r\n--- | ---\r\nStore | ${status}\r\n`;
    const plan = await read(table(before));
    const [{ id }] = plan.tasks;

    expect(plan.mark([{ taskId: id, status: 'done' }]).plan).toBe(table(after));
    for (const status of ['skipped', 'blocked'])
      expect(field(await marked(plan, id, status), 'status')).toEqual([status]);
  });

  test('a table with no status column gains one', async () => {
    const plan = await read(lines('| # | Task |', '|---|---|', '| 1 | a |', '| 2 | b |'));

    expect(field(await marked(plan, '2', 'done'), 'status')).toEqual(['todo', 'done']);
  });

  test('a blank line between rows does not end the tasks', async () => {
    expect(field(await read(TABLE.replace('| K3 | Sort', '\n| K3 | Sort')), 'id')).toEqual([
      'K1',
      'K2',
      'K3',
    ]);
  });

  test('an unknown status is refused', async () => {
    expect(problems(await read(TABLE.replace('Done', 'Hmm')))).toEqual(['error 3']);
  });
});

const GSD = lines(
  '<tasks>',
  '<task type="auto">',
  '  <name>Task 1: Store</name>',
  '  <files>src/a.ts, src/b.ts</files>',
  '  <action>Keep a < b.\n- [ ] A step</action>',
  '  <verify><automated>make a &amp;&amp; make b</automated><manual>Run `make c`</manual></verify>',
  '  <done>It is stored</done>',
  '</task>',
  '<task type="checkpoint:human-verify" gate="blocking">',
  '  <what-built>The store</what-built>',
  '</task>',
  '<task type="auto"><name>Task 3: List</name><verify>npm test passes</verify></task>',
  '</tasks>',
  '<success_criteria>',
  '- [ ] It builds',
  '</success_criteria>',
);

test("GSD's tasks run in order, and a checkpoint waits for a person", async () => {
  const plan = await read(GSD);

  expect(plan.tasks).toMatchObject([
    {
      id: '1',
      title: 'Store',
      verify: 'make a && make b',
      files: ['src/a.ts', 'src/b.ts'],
      acceptance: ['It is stored'],
    },
    { title: 'Check: The store', status: 'blocked' },
    { id: '3', verify: 'npm test' },
  ]);
  expect(plan.problems).toEqual([]);
  expect(order(plan)).toEqual(['Store']);
  expect(order(await marked(plan, plan.tasks[1].id, 'skipped'))).toEqual(['Store', 'List']);
  expect(plan.mark([{ taskId: '1', status: 'done' }]).plan).toBe(
    GSD.replace('"auto"', '"auto" status="done"'),
  );
});

test.each([
  ['GSD', GSD],
  ['a checklist', lines('- [ ] Store')],
  ['a table with few columns', lines('| Task | Status |', '|---|---|', '| Store | todo |')],
  [
    'a table with ids',
    lines('| ID | Task | Status | Deps |', '|---|---|---|---|', '| K1 | Store | todo | |'),
  ],
])('%s takes a new task, subtasks and a clarification', async (_, text) => {
  const plan = await read(text);
  const [first] = plan.tasks;
  const added = await addTaskToPlan(
    plan,
    { title: 'a | <b>', notes: 'Gently.', verify: 'make test | cat', dependsOn: [first.id] },
    reread,
  );
  const split = await splitTask(added.plan, first, [{ title: 'One' }, { title: 'Two' }], reread);
  const { documents } = await applyEdit(split, { taskId: first.id, clarification: 'Use SQL.' }, reread);

  expect(added.task.title).toBe('a | <b>');
  expect(order(await reread(documents)).slice(0, 3)).toEqual(['One', 'Two', 'Store']);
  expect((await reread(documents)).tasks[0].description).toContain('Use SQL.');
});

describe('structure that is not read as tasks', () => {
  const ROWS = [
    '| ID | Task | Status |',
    '|---|---|---|',
    '| K1 | a | todo |',
    '| K2 | b | done |',
    '| K3 | c | todo |',
    '',
  ];

  test.each([
    ['a table beside headings', lines('## Task 1: x', '## More', ...ROWS), 'warning 5'],
    ['a table that says done', lines(...ROWS, '## Task 1: a', '## Task 2: b', '## Task 3: c'), 'warning 4'],
    ['a table beside a checklist in use', lines(...ROWS, '- [x] x'), 'warning 3'],
    ['a table beside an untouched checklist', lines(...ROWS, '- [ ] x'), 'error 3'],
    ['a story among tasks', lines('## Task 1: x', '## Story 1.2: y'), 'warning 2'],
    ['a heading with an id beside a checklist', lines('- [ ] x', '## F1: y'), 'warning 2'],
    ['boxes under a heading with an id', lines('# Plan', '## F1: y', '- [ ] x'), 'warning 2'],
    ['a box beside <task> elements', lines(GSD, '- [ ] x'), 'warning 19'],
    ['a phase without boxes', lines('## Phase 1', '- [ ] x', '## Phase 2', '- y'), 'warning 3'],
    ['an item with another mark', lines('- [ ] x', '- [o] y'), 'warning 2'],
    ["a person's step", lines('- [ ] x', '  - [ ] y (manual)'), 'warning 2'],
    ['a phase that a summary shows as done', lines('| Phase 1 | ✅ |', '## Phase 1', '- [ ] x'), 'warning 1'],
    [
      'the steps of a design',
      lines('# App', '## Sign-up flow', '### Step 1: Welcome', '### Step 2: Name'),
      'error 3',
    ],
    ['a <task> with no name', lines(GSD, '<task>Do it</task>'), 'warning 19'],
    ['a table of features', lines('', '| Feature | Status |', '|-|-|', '| a | planned |'), 'error 2'],
    [
      'a second table with unknown columns',
      lines(...ROWS, '| Area | Task mapping | Status |', '|-|-|-|', '| PAY-1 | Cards | open |'),
      'warning 9',
    ],
    ['phases of prose', lines('Intro', '## Phase 1: x', '## Phase 2: y'), 'error 2'],
  ])('%s is reported with its line', async (_, text, problem) => {
    expect(problems(await read(text))).toEqual([problem]);
  });

  test("a run shows these warnings, but not Ralphie's advice on wording", async () => {
    const plan = await read(lines('- [ ] x', '### T001: a', '- Status: pending', '- Use Redis to cache'));

    expect(plan.problems).toHaveLength(2);
    expect(planWarnings(plan, 'plan.md')).toEqual([
      'plan.md:1: this box is under no task heading, so it is not a task.',
    ]);
  });
});
