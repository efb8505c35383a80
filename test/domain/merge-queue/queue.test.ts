import { expect, test } from 'vitest';
import {
  arrange,
  landingLockHeld,
  needsArranging,
  withArrangement,
  withLockOnJoining,
  withoutMissingCommits,
  withQueueRequest,
} from '../../../domain/merge-queue/queue.ts';
import { branchSynced } from '../../../domain/run/transitions.ts';
import { branchIsReserved } from '../../../domain/scheduling/next-step.ts';
import { start } from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const IDS = ['A', 'B', 'C'];
const request = (state, id, candidate = { commit: id, tree: id }) =>
  withQueueRequest(state, { runId: 'run', sequence: IDS.indexOf(id) + 1, candidate });
const started = () => IDS.reduce((state, id) => start(state, id).state, stateOf());
const queued = () => IDS.reduce((state, id) => request(state, id), started());

/** A commit is named by the tasks in it. A trailing `*` stands for a change to ralph's own files. */
function fakeGit(conflicting = []) {
  const merged = [];
  return {
    merged,
    sameCode: async (a, b) => a.replace('*', '') === b.replace('*', ''),
    async merge({ taskId }, onto) {
      merged.push(taskId);
      const commit = `${onto}+${taskId}`;
      return conflicting.includes(taskId)
        ? { onto, tree: null, commit: onto, conflicts: ['file'] }
        : { onto, tree: commit, commit, conflicts: [] };
    },
  };
}
const arranged = async (state, head = 'head', git = fakeGit()) =>
  withArrangement(state, await arrange(state.queue, head, git));
const commits = ({ queue }) => queue.map(({ placement }) => placement?.commit);
const locks = ({ queue }) => queue.map(({ hasLock }) => hasLock);

test("the queue is arranged although the lock's holder has landed, and its own commit is gone", async () => {
  const state = request(await arranged(request(started(), 'A'), 'moved'), 'B');
  const usable = withoutMissingCommits(state.queue, new Set(['A']));

  expect(commits(withArrangement(state, await arrange(usable, 'head', fakeGit())))).toEqual([
    'moved+A',
    'moved+A+B',
  ]);
});

test.each([
  ['the placement that holds the lock', 'A'],
  ['a candidate that was withdrawn', 'B'],
])('nothing is arranged while %s is gone, until its entry has left', async (_, gone) => {
  const state = request(await arranged(request(request(started(), 'A'), 'B')), 'C');
  const missing = new Set([gone]);
  expect(withArrangement(state, withoutMissingCommits(state.queue, missing)).queue).toEqual(state.queue);

  const left = request(state, gone, null);
  expect(withoutMissingCommits(left.queue, missing).map(({ taskId }) => taskId)).toEqual(
    IDS.filter((id) => id !== gone),
  );
});

test('an entry that was placed on a commit that is gone is placed again', async () => {
  const state = request(await arranged(queued()), 'A', null);
  const usable = withoutMissingCommits(state.queue, new Set(['A']));

  expect(commits({ queue: await arrange(usable, 'landed', fakeGit()) })).toEqual(['landed+B', 'landed+B+C']);
  expect(usable.map(({ placement }) => placement?.commit)).toEqual([undefined, 'A+B+C']);
});

test('each candidate is merged onto those ahead of it, and only the first gets the landing lock', async () => {
  const git = fakeGit();
  const state = await arranged(queued(), 'head', git);

  expect(commits(state)).toEqual(['A', 'A+B', 'A+B+C']);
  expect(git.merged).toEqual(['B', 'C']);
  expect(locks(state)).toEqual([true, false, false]);
  expect([queued(), state].map((one) => needsArranging(one.queue))).toEqual([true, false]);
  expect([queued(), state].map((one) => landingLockHeld(one))).toEqual([false, true]);
});

test('a task for which the branch is reserved gets, as it joins, what arranging the queue would give it', async () => {
  const { state } = start(stateOf(), 'A');
  const joined = withLockOnJoining(state, {
    runId: 'run',
    sequence: 1,
    candidate: { commit: 'A', tree: 'A' },
  });

  expect(joined.queue).toEqual((await arranged(request(state, 'A'))).queue);
  expect(locks(joined)).toEqual([true]);
});

test('the branch is no longer reserved for a task once a sync has moved it', () => {
  const { state } = start(stateOf(), 'A');

  expect(['head', 'edited'].map((head) => branchIsReserved(branchSynced(state, head)))).toEqual([
    true,
    false,
  ]);
});

test('when the first candidate lands, the others keep their merges, so their checks need not run again', async () => {
  const git = fakeGit();
  const state = await arranged(request(await arranged(queued()), 'A', null), 'A*', git);

  expect([commits(state), locks(state), git.merged]).toEqual([['A+B', 'A+B+C'], [true, false], []]);
});

test('when a candidate leaves without landing, those behind it are merged again without it', async () => {
  const left = request(await arranged(queued()), 'B', null);

  expect(needsArranging(left.queue)).toBe(true);
  expect(commits(await arranged(left))).toEqual(['A', 'A+C']);
});

test('a candidate that conflicts is left out of the merges behind it', async () => {
  expect(commits(await arranged(queued(), 'head', fakeGit(['B'])))).toEqual(['A', 'A', 'A+C']);
});

test('the holder of the landing lock keeps its placement after it has moved the branch', async () => {
  expect(commits(await arranged(await arranged(queued()), 'A'))).toEqual(['A', 'A+B', 'A+B+C']);
});

test('an entry that became first during an arrangement does not get the lock from it', async () => {
  const entries = await arrange(queued().queue, 'head', fakeGit());

  expect(locks(withArrangement(request(queued(), 'A', null), entries))).toEqual([false, false]);
});

test('a new candidate joins at the back, and never gets the placement of the one that it replaces', async () => {
  const entries = await arrange(queued().queue, 'head', fakeGit());
  const state = withArrangement(request(queued(), 'B', { commit: 'B2', tree: 'B2' }), entries);

  expect(state.queue.at(-1)).toMatchObject({ taskId: 'B', commit: 'B2', placement: null });
  expect(state.queue).toHaveLength(3);
});

test('a request from another run, or from an attempt that has ended, is ignored', () => {
  const state = started();
  const candidate = { commit: 'A', tree: 'A' };

  expect(withQueueRequest(state, { runId: 'other', sequence: 1, candidate })).toBe(state);
  expect(withQueueRequest(state, { runId: 'run', sequence: 9, candidate })).toBe(state);
});
