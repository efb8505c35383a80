// The page's pure parts. test/views has the page itself, in a browser.
import { expect, test } from 'vitest';
import { layOut, NODE } from '../../client/dashboard/page/graph/layout.ts';
import { scaleOf } from '../../client/dashboard/page/timeline/scale.ts';
import { capitalised, describeEnding } from '../../client/dashboard/page/wording.ts';
import { ANY_LOCAL_RUN } from '../../domain/reporting/advice.ts';
import { describeStop } from '../../domain/reporting/text/stop.ts';

const MINUTE = 60_000;
const minutes = (...pairs) => pairs.map(([from, to]) => ({ from: from * MINUTE, to: to * MINUTE }));

test('a long idle time is folded, and a short one is not', () => {
  const { folded, placeOf, timeAt } = scaleOf(minutes([0, 10], [2, 4], [11, 20], [320, 340]));

  expect(folded).toEqual(minutes([20, 320]));
  expect([placeOf(0), placeOf(340 * MINUTE)]).toEqual([0, 1]);
  expect(placeOf(320 * MINUTE) - placeOf(20 * MINUTE)).toBeLessThan(0.1);
  expect(placeOf(20 * MINUTE)).toBeCloseTo(1 - placeOf(320 * MINUTE));
  for (const time of [5, 100, 330]) expect(timeAt(placeOf(time * MINUTE))).toBeCloseTo(time * MINUTE);
});

test('tasks that are not connected get rows of their own in the graph, and an arrow goes round a task', () => {
  const after = (id, ...dependsOn) => ({ id, edges: { dependsOn } });
  const { places, lines, height } = layOut([
    after('A1'),
    after('B1'),
    after('A2', 'A1'),
    after('B2', 'B1'),
    after('A3', 'A1', 'A2'),
    after('alone'),
  ]);
  const [a1, b1, a2, b2, a3, alone] = places.map(({ y }) => y);

  expect(Math.max(a1, a2, a3) + NODE.height).toBeLessThan(Math.min(b1, b2));
  expect([alone > b1 + NODE.height, height >= alone + NODE.height, lines.length]).toEqual([true, true, 4]);
  const longest = lines.toSorted((a, b) => b.length - a.length)[0];
  const level = Number(longest.split('C')[1].split(' ').at(-1));
  expect(level < a2 || level > a2 + NODE.height).toBe(true);
});

test.each([
  ['the check failed', 'The check failed'],
  ['done', 'Done'],
  ['index.js:77 has a conflict marker', 'index.js:77 has a conflict marker'],
  ['src/a is missing', 'src/a is missing'],
])('"%s" begins a sentence as "%s"', (text, sentence) => expect(capitalised(text)).toBe(sentence));

test('an attempt that has only just begun has a place', () => {
  expect(scaleOf(minutes([1, 1])).placeOf(MINUTE)).toBe(0);
});

test.each([
  { code: 'plan_done', reason: 'done', done: 1, skipped: 0 },
  { code: 'project_red', reason: 'red' },
  { code: 'too_many_set_aside', reason: 'alarm', limit: 5 },
  { code: 'same_diagnosis', reason: 'alarm', taskIds: ['T1'], detail: 'no database' },
  { code: 'provider_busy', reason: 'provider', forMs: MINUTE, detail: 'overloaded.' },
  ...['credit', 'model', 'program'].map((fix) => ({
    code: 'provider_unusable',
    reason: 'provider',
    fix,
    detail: 'No.',
  })),
  { code: 'iteration_limit', reason: 'iteration_limit', limit: 1, tasksLeft: 2 },
  { code: 'budget_spent', reason: 'budget', limit: 'costUsd', amount: 2 },
  { code: 'invalid_draft', reason: 'approval', detail: 'It has a cycle.' },
  { code: 'review_blocks_publishing', reason: 'held', review: { p1: 1, failed: [] } },
  {
    code: 'publish_blocked',
    reason: 'held',
    obstacle: { code: 'remote_ahead', branch: 'b', remote: 'origin' },
  },
  { code: 'error', reason: 'error', detail: 'It broke.', advice: 'Fix it. Then run `ralph run`.' },
  { code: 'workflow_lost', reason: 'interrupted' },
  { code: 'processes_gone', reason: 'interrupted', log: null },
  { code: 'processes_gone', reason: 'interrupted', log: null, stillRunning: 2 },
])('the page explains $code $fix without a command or a flag', (stop) => {
  const text = describeEnding({ ending: describeStop(stop, ANY_LOCAL_RUN), pipeline: null }, stop.code);

  expect(text).toMatch(/^\w.*\.$/);
  expect(text).not.toMatch(/`ralph |--\w/);
});
