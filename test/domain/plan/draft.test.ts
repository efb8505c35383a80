import { expect, test } from 'vitest';
import { asTasksJson, withOwnersEdits } from '../../../domain/plan/draft.ts';
import { read } from '../../support/plans.ts';

const task = (id, title, more = {}) => ({
  id,
  title,
  description: '',
  dependsOn: [],
  size: 'S',
  acceptance: ['It works'],
  quality: [],
  check: `test -f ${title}`,
  ...more,
});
const tasksOf = async (entries) => (await read(asTasksJson(entries), { name: 'tasks.json' })).tasks;

const DRAFTED = [task('T1', 'greet'), task('T2', 'wave')];
const EDITED = [DRAFTED[0], { ...DRAFTED[1], skipped: true }, task('T3', 'bow', { dependsOn: ['T1'] })];

async function revise(...revised) {
  const { tasks } = withOwnersEdits(revised, DRAFTED, await tasksOf(EDITED));
  return (await tasksOf(tasks)).map(({ id, title, status, dependsOn, verify }) =>
    [id, title, status, ...dependsOn, verify].join(' '),
  );
}

test('an added task and a skip outlast a revision that renumbers the tasks', async () => {
  expect(await revise(task('T1', 'smile'), task('T2', 'greet'), task('T3', 'wave'))).toEqual([
    'T1 smile todo test -f smile',
    'T2 greet todo test -f greet',
    'T3 wave skipped test -f wave',
    'T4 bow todo T2 test -f bow',
  ]);
});

test('the planner may drop its own tasks and skipped ones, and reword an added one', async () => {
  expect(await revise(task('T3', 'Take a bow', { check: 'test -f bow' }))).toEqual([
    'T3 Take a bow todo test -f bow',
  ]);
});
