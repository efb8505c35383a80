import { expect, test } from 'vitest';
import { reasonToDecline } from '../../../domain/attempt/builder-report.ts';
import { failure } from '../../../domain/attempt/failure.ts';
import { resultOfRound } from '../../../domain/pipeline/repair-result.ts';
import { tasksOfRepair } from '../../../domain/pipeline/repair-tasks.ts';

const head = { remote: 'origin', branch: 'topic', commit: 'aaaaaaaa' };
const main = { remote: 'origin', branch: 'main', commit: 'bbbbbbbb' };
const tasks = ['c1', 'c2'].map((id) => ({ id, kind: 'comment', title: id, description: '' }));
const REPAIR = { id: '1', pull: 12, head, merge: null, tasks };
const NOTHING = { commits: [], setAside: [], merges: [], hasMerge: false, unpushed: null };
const landed = (id, pushed) => ({ commit: `commit-${id}`, subject: `Fix ${id}`, taskIds: [id], pushed });

test('merges that an agent can finish come before the other tasks', () => {
  const merges = [
    { ...main, problem: 'impossible', detail: '' },
    { ...head, commit: 'cccccccc', problem: 'conflict', detail: 'a.txt' },
  ];
  expect(tasksOfRepair(REPAIR, merges).map(({ id, title }) => `${id} ${title}`)).toEqual([
    'merge-ccccccc Merge the new commits of topic',
    'c1 c1',
    'c2 c2',
  ]);
});

test('a task that the round did not finish has no outcome', () => {
  expect(resultOfRound(REPAIR, { ...NOTHING, commits: [landed('c1', true)] })).toEqual({
    pushed: 'commit-c1',
    mergeFailure: null,
    tasks: [{ id: 'c1', outcome: 'committed', commit: 'commit-c1', detail: 'Fix c1' }],
  });
});

test.each([
  [{ code: 'deleted' }, 'topic has been deleted'],
  [{ code: 'rewritten' }, 'has been rewritten'],
  [{ code: 'moving' }, 'kept getting new commits'],
  [{ code: 'unmerged', commit: 'cccccccc' }, 'Merging the new commits of topic failed: a has a marker.'],
])('a commit counts only if the pull request has it: %j', (unpushed, why) => {
  const result = resultOfRound(REPAIR, {
    ...NOTHING,
    commits: [landed('c2', false), landed('c1', true)],
    merges: [{ ...head, commit: 'cccccccc', problem: 'conflict', detail: 'a' }],
    setAside: [{ taskId: 'merge-ccccccc', failure: failure('gate', 'a has a marker') }],
    unpushed,
  });
  expect(result).toMatchObject({
    pushed: 'commit-c1',
    tasks: [
      { outcome: 'committed' },
      { outcome: 'failed', commit: null, detail: expect.stringContaining(why) },
    ],
  });
});

test.each([
  [{ hasMerge: true }, null],
  [{}, 'The round ended before it had merged main.'],
  [
    { merges: [{ ...main, problem: 'impossible', detail: 'it is gone' }] },
    'Merging main failed: it is gone.',
  ],
  [{ unpushed: { code: 'deleted' } }, 'The work was not pushed, because topic has been deleted.'],
])('why the base was not merged, with %j', (facts, why) => {
  expect(resultOfRound({ ...REPAIR, merge: main }, { ...NOTHING, ...facts }).mergeFailure).toBe(why);
});

test.each([
  ['I looked.\n{"declined": "It is needed."}', true, 'It is needed.'],
  ['It already does that.\n{"requestedStatus": "done"}', false, 'It already does that.'],
  ['I have renamed it.', true, undefined],
  ['{"requestedStatus": "done"}', false, undefined],
  ['Not there yet.\n{"requestedStatus": "in_progress"}', false, undefined],
])('the reason to decline in %j, with changes: %s', (answer, changed, reason) => {
  expect(reasonToDecline(answer, changed)).toBe(reason);
});
