import { expect, test } from 'vitest';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { read } from '../../support/plans.ts';

const readLines = (...lines) => read(`${lines.join('\n')}\n`);
const field = (plan, name) => plan.tasks.map((task) => task[name]);
const problems = (plan) => plan.problems.map(({ severity, line }) => `${severity} ${line}`);

test('a checkbox that sums up a phase is the parent of the work in that phase', async () => {
  const plan = await readLines(
    '## Phases\n- [ ] **Phase 1: Store**\n- [ ] **Phase 2: Show**\n- [ ] **Phase 3: Sell**',
    '## Details\n### Phase 1: Store\n- [ ] a\n### Phase 2: Show\n- [ ] b',
  );
  expect(plannedOrder(plan.graph).map(({ title }) => title)).toEqual([
    'a',
    'Phase 1: Store',
    'b',
    'Phase 2: Show',
    'Phase 3: Sell',
  ]);
  expect(plan.graph.parts.size).toBe(2);
});

test('work for later waits for every phase, and other sections do not', async () => {
  const plan = await readLines(
    '## M1: Store\n- [ ] a\n## M2: Show\n- [ ] b\n## Bugs\n- [ ] c\n## Future ideas\n- [ ] d',
  );
  expect(field(plan, 'stage')).toEqual([1, 2, null, 3]);
});

test("a design document's numbered sections are not tasks, but a plan's numbered steps are", async () => {
  const titled = (first) => readLines('# Kites Implementation Plan', `## 1. ${first}`, '## 2. Storage');
  expect((await titled('Product Goal')).tasks).toEqual([]);
  expect((await titled('Scope the cache by user')).tasks).toHaveLength(2);
});

test("a story's list of files is not work", async () => {
  const plan = await readLines('## Tasks / Subtasks\n- [ ] a\n## File List\n- [ ] `a.ts`');
  expect(field(plan, 'title')).toEqual(['a']);
});

test.each(['**Estimate**: 1h | **의존성**: Task 1', '**Prerequisites:** Task 1', 'Dependências: Tarefa 1'])(
  '%s is a dependency',
  async (line) => {
    expect(field(await readLines('## Task 1: a', '## Task 2: b', line), 'dependsOn')).toEqual([[], ['1']]);
  },
);

test("spec-kit's tasks as headings keep their checks and their tasks for a person", async () => {
  const plan = await readLines(
    '### T001 Build\n**Command**: `npm test`\n**Description**: All of it\n**Expected**: PASS\n```\nx\n```',
    '### T002 [P] Manual testing with the guide',
  );
  expect(plan.tasks).toMatchObject([{ verify: 'npm test' }, { needsPerson: 'manual' }]);
  expect(problems(plan)).toEqual([]);
});

test('a tick in an index of the tasks is reported while its task is open', async () => {
  const plan = await readLines(
    '- [x] Task 1: Store kites',
    '## Task 1: Store kites',
    '## Task 2: Show kites',
  );
  expect(problems(plan)).toEqual(['warning 1']);
});

test('a table of tasks with priorities needs no ids or statuses', async () => {
  const plan = await readLines('| Task | Priority |', '|-|-|', '| Store | P1 |', '| Show | P0 |');
  expect(field(await read(plan.mark([{ taskId: plan.tasks[0].id, status: 'done' }]).plan), 'status')).toEqual(
    ['done', 'todo'],
  );
});

test('sample data with statuses is not reported as open work', async () => {
  const invoices = [{ description: 'Rent', status: 'pending' }];
  expect(problems(await read(JSON.stringify({ invoices, tasks: [{ title: 'a' }] })))).toEqual([]);
});

test('"None" under a heading is not a task', async () => {
  const plan = await readLines(
    '## Open\n- [ ] None of the links work',
    '## Blocked\n- [ ] None - all fixed\n- [ ] _(none yet)_',
  );
  expect(field(plan, 'title')).toEqual(['None of the links work']);
});

test('open headings under a heading of finished work are reported, and so are the phases left out', async () => {
  const plan = await readLines(
    '## Fixes applied\n### FIX-1: a\n### FIX-2: b',
    '## Work\n### Phase 1: c\n### Phase 2: d',
  );
  expect(problems(plan)).toEqual(['warning 2', 'warning 5']);
});

test('a quoted dependency counts, but a quoted check does not', async () => {
  const tasks = await readLines('## Task 1: a\n> Depends on: Task 2\n> Verify: `make test`', '## Task 2: b');
  const phases = await readLines('## Phase 1\n> **Depends on:** Phase 2\n\n- [ ] a', '## Phase 2\n- [ ] b');
  expect(tasks.tasks[0]).toMatchObject({ dependsOn: ['2'], verify: null });
  expect(field(phases, 'stage')).toEqual([2, 1]);
});

test('a remark in a title is a dependency only if it names a task of the plan', async () => {
  const plan = await readLines(
    '- [ ] T1 a (blocked by T2)',
    '- [ ] T2 b (after 30s)',
    '- [ ] T3 c (after T1, T2)',
  );
  expect(field(plan, 'dependsOn')).toEqual([['T2'], [], ['T1', 'T2']]);
});

test.each(['Задача №2.', 'Tâche n° 2 :', 'Úloha č. 2:', 'المهمة ٢:', 'कार्य २:'])(
  '"%s" is task 2',
  async (label) => {
    expect((await readLines(`## ${label} a`, '- [ ] x')).tasks).toMatchObject([{ id: '2', title: 'a' }]);
  },
);

test.each([
  ['- [ ] a\n## Store\nStatus: Not started\n## Show\nStatus: Done', 2],
  ['## Phase 1: a\n## Phase 2: b\n## Testing plan\n- [ ] Shows kites', 1],
  ['## Task 1: a\n## Final Task: b', 2],
  ['## Task A: a\n- [ ] x\n## Task B: b\n- [ ] y', 1],
  ['## Phase 1: a\n**Status:** Complete\n- [ ] x', 2],
  ["- [ ] a\n- [ ] b (won't do)", 2],
  ['- [ ] Show BLOCKED tasks\n- [ ] b — DEFERRED to v2', 2],
])('%j has a warning on line %i', async (text, line) => {
  expect(problems(await readLines(text))).toEqual([`warning ${line}`]);
});

test('checks of the work are criteria, come last, or wait for a person', async () => {
  const plan = await readLines(
    '## Security checklist\n- [ ] a',
    '## Phase 1\n- [ ] Manual walkthrough: the form\n### 验证标准\n- [ ] b',
  );
  expect(plan.tasks).toMatchObject([{ stage: 2 }, { stage: 1, needsPerson: 'manual' }]);
});

test('a status label may be given in two languages', async () => {
  const plan = await readLines(
    '## Stage 1: a\n**狀態（Status）**: Complete',
    '## Stage 2: b\n**狀態（Status）**: Not Started',
  );
  expect(field(plan, 'status')).toEqual(['done', 'todo']);
});

test.each([
  [
    ['## P0: Scope', '## P1：Kernel', '## P2'],
    [1, 2, 3],
  ],
  [
    ['## Session 2 — Show', '## Session 1 — Store'],
    [2, 1],
  ],
  [
    ['## Server\n### P0', '### P1', '## Client\n### P0'],
    [1, 3, 2],
  ],
  [
    ['## Phase 1', '## P0 bugs', '## P1 bugs'],
    [1, null, null],
  ],
  [
    ['## P2P sync', '## P1 bugs', '## Session 2026-01-02', '## Session 2026-01-03'],
    [null, null, null, null],
  ],
])('the headings %j give the stages %j', async (headings, stages) => {
  const plan = await readLines(...headings.map((heading, index) => `${heading}\n- [ ] Add part ${index}`));
  expect(field(plan, 'stage')).toEqual(stages);
  expect(problems(plan)).toEqual([]);
});
