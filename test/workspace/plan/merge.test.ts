import { expect, test } from 'vitest';
import { statusCorrections } from '../../../workspace/plan/merge.ts';
import { read } from '../../support/plans.ts';

const boxes = ([one, two]) => read(`- [${one}] T1 Greet\n- [${two}] T2 Wave\n`);
const [KEPT_DONE, KEPT_OPEN] = [
  { taskId: 'T1', status: 'done' },
  { taskId: 'T2', status: 'todo' },
];

test.each([
  ['start', []],
  ['waiting', [KEPT_OPEN]],
  ['working', [KEPT_DONE, KEPT_OPEN]],
])('an edit that unticks T1 and ticks T2, read at %s', async (time, corrections) => {
  const [base, theirs] = await Promise.all([boxes('x '), boxes(' x')]);

  expect(statusCorrections({ base, ours: base, theirs }, time)).toEqual(corrections);
});

test("a task that has not reached the user's copy yet stays done after a wait", async () => {
  const [base, ours] = await Promise.all([boxes('  '), boxes('x ')]);

  expect(statusCorrections({ base, ours, theirs: base }, 'waiting')).toEqual([KEPT_DONE]);
});
