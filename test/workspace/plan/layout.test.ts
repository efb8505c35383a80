import { expect, test } from 'vitest';
import { addTaskToPlan, splitTask } from '../../../workspace/plan/edit.ts';
import { read } from '../../support/plans.ts';

// Each expected text is one that Prettier 3 or markdownlint accepts.
const text = (...lines) => `${lines.join('\n')}\n`;
const reread = ({ plan }) => read(plan);
const marked = async (before, status, index = 0) => {
  const plan = await read(before);
  return plan.mark([{ taskId: plan.tasks[index].id, status }]).plan;
};
const added = async (before, task) =>
  (await addTaskToPlan(await read(before), task, reread)).plan.documents.plan;

test("a table in Prettier's layout is fitted again, by display width and alignment", async () => {
  const before = text(
    '| ID  | Task     |      Status |',
    '| :-: | -------- | ----------: |',
    '| K1  | 保存风筝 | in progress |',
    '| K2  | List     |          ✅ |',
  );
  expect(await marked(before, 'done')).toBe(
    text(
      '| ID  | Task     | Status |',
      '| :-: | -------- | -----: |',
      '| K1  | 保存风筝 |     ✅ |',
      '| K2  | List     |     ✅ |',
    ),
  );
});

test('a table lined up by hand keeps its spare room, and widens only where it must', async () => {
  const before = text(
    '| ID | Task     | Status |',
    '|----|----------|--------|',
    '| K1 | Store    | todo   |',
  );
  expect(await marked(before, 'done')).toBe(before.replace('todo', 'done'));
  expect(await marked(before, 'skipped')).toBe(
    text('| ID | Task     | Status  |', '|----|----------|---------|', '| K1 | Store    | skipped |'),
  );
});

test.each([
  [
    text('|ID|Task|Status|', '|-|-|-|', '|K1|Store|todo|'),
    text(
      '|ID|Task|Status|Verify|Notes|',
      '|-|-|-|---|---|',
      '|K1|Store|todo|||',
      '|K2|List|todo|`make test`|By name.|',
    ),
  ],
  [
    text('ID | Task | Status', '--- | --- | ---', 'K1 | Store | todo'),
    text(
      'ID | Task | Status | Verify | Notes',
      '--- | --- | --- | --- | ---',
      'K1 | Store | todo | - | -',
      'K2 | List | todo | `make test` | By name.',
    ),
  ],
])("a new row's details get columns in the table's style: %j", async (before, after) => {
  expect(await added(before, { title: 'List', notes: 'By name.', verify: 'make test' })).toBe(after);
});

test('the first status keeps every table of the plan a table of tasks', async () => {
  const table = (row) => text('| ID | Task |', '|-|-|', row, '');
  const after = await read(await marked(table('| K1 | Store |') + table('| K2 | List |'), 'done'));
  expect(after.tasks.map(({ status }) => status)).toEqual(['done', 'todo']);
});

test.each([
  ['1. [ ] a\n2. [ ] b\n', '1. [ ] a\n2. [ ] c\n   - Part of: ID\n3. [ ] b\n'],
  ['1. [ ] a\n1. [ ] b\n', '1. [ ] a\n1. [ ] c\n   - Part of: ID\n1. [ ] b\n'],
  ['* [ ] a\n* [ ] b\n    * why\n', '* [ ] a\n* [ ] c\n    * Part of: ID\n* [ ] b\n    * why\n'],
  ['- [ ] a\n\n  Why.\n\n- [ ] b\n', '- [ ] a\n\n  Why.\n\n- [ ] c\n  - Part of: ID\n\n- [ ] b\n'],
])('a new item follows the numbers, markers and spacing of %j', async (before, after) => {
  const plan = await read(before);
  const [parent] = plan.tasks;
  const split = await splitTask(plan, parent, [{ title: 'c' }], reread);
  expect(split.documents.plan).toBe(after.replace('ID', parent.id));
});

test('a plan of steps can be split, and its new steps are labelled alike', async () => {
  const plan = await read('# Plan\n\n## Step 1: a\n\n## Step 2: b\n');
  const split = await splitTask(plan, plan.tasks[0], [{ title: 'c' }, { title: 'd' }], reread);
  expect(split.documents.plan).toContain('## Step 1.2: d\n');
  expect(split.tasks[2]).toMatchObject({ parentId: 'STEP-1', dependsOn: ['STEP-1.1'] });
});

test('a wrapped item is indented for its mark', async () => {
  const [open, blocked] = ['- [ ] Store\n      kites\n', '- [!] Store\n  kites\n'];
  expect(await marked(open, 'blocked')).toBe(blocked);
  expect(await marked(blocked, 'todo')).toBe(open);
});

test('a status line keeps the blank line under its heading', async () => {
  const done = await marked('## T001: a\n\n* why\n', 'done');
  expect(done).toBe('## T001: a\n\n* Status: passed\n\n* why\n');
  expect(await added(done, { title: 'b' })).toBe(`${done}\n## T002: b\n\n* Status: pending\n`);
});
