import { expect, test } from 'vitest';
import { newTask } from '../../../domain/plan/task.ts';
import { assignTitleIds, pickTask } from '../../../workspace/plan/identity.ts';
import { read } from '../../support/plans.ts';

const readItems = (...titles) => read(titles.map((title) => `- [ ] ${title}\n`).join(''));

function idOfWholeText(title) {
  const task = newTask({ id: '', title, line: 1 });
  assignTitleIds([task]);
  return task.id;
}

test.each([
  'Add refund flow. Run: `node test/refund.js` Expected: PASS',
  'Add refund flow — run `node test/refund.js`, expected: exit 0',
  'Add refund flow (Run: `node test/refund.js` Expected: PASS)',
  'Add refund flow. Run: `node test/refund.js`\n  Expected: PASS',
  'Add refund flow Verify: `node test/refund.js`',
])('a check follows the title, and the id is still that of the whole line: %s', async (text) => {
  expect((await readItems(text)).tasks).toMatchObject([
    { id: idOfWholeText(text.split('\n')[0]), shortTitle: 'Add refund flow', verify: 'node test/refund.js' },
  ]);
});

test.each([
  'Write the test. Run: `node test/refund.js` Expected: FAIL',
  'Add a script, run `npm run seed` from it',
  'Add email validation: `max length 50`',
  'Print `Done. Verify: npm test` at the end',
])('there is no check in: %s', async (text) => {
  const [task] = (await readItems(text)).tasks;
  expect([task.verify, task.shortTitle]).toEqual([null, undefined]);
});

test('the labels of a series name their tasks, which keep their derived ids', async () => {
  const { tasks, problems } = await readItems(
    'S1 Add helper one',
    'S2: Add helper two\n  - Depends on: S3',
    '**S3** Add helper three (after S1)',
  );
  expect(problems).toEqual([]);
  expect(tasks).toMatchObject([
    { id: idOfWholeText('S1 Add helper one'), shortTitle: 'Add helper one' },
    { shortTitle: 'Add helper two', dependsOn: [tasks[2].id] },
    { shortTitle: 'Add helper three (after S1)', dependsOn: [tasks[0].id] },
  ]);
  expect(pickTask(tasks, 'S2')).toBe(tasks[1]);
});

test.each([
  ['S3 upload', 'Add a cart'],
  ['S3 Upload', 'S3 Download'],
  ['L1 cache', 'L2 cache'],
  ['P1 Fix the total', 'P2 Add a cart'],
])('"%s" and "%s" are no series', async (...titles) => {
  expect((await readItems(...titles)).tasks.filter(({ shortTitle }) => shortTitle)).toEqual([]);
});

test.each([
  ['- [ ] T1 Add a cart\n- [ ] T2 Add a receipt\n', '- [ ] T3 Add tax\n'],
  ['- [ ] Add a cart\n- [ ] Add a receipt\n', '- [ ] Add tax\n'],
])('a task that is added to %j has an id only if the others do', async (text, added) => {
  expect((await read(text)).add({ title: 'Add tax' }).plan).toBe(text + added);
});
