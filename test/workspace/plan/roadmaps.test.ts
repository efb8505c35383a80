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
