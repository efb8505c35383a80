import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bisect, lineOfHistory } from '../../../domain/regressions/bisect.ts';

const commits = (count) => Array.from({ length: count }, (_, index) => `c${index}`);

/** Bisects a line in which the check fails from commit number `broken` on. */
async function search(length, broken, { suspect, untestable = [] } = {}) {
  const tested = [];
  const test = async (commit) => {
    tested.push(commit);
    if (untestable.includes(commit)) return 'untestable';
    return Number(commit.slice(1)) < broken ? 'passes' : 'fails';
  };
  return { found: await bisect(commits(length), test, suspect), tested };
}

test('finds the first failing commit in a logarithmic number of runs, with any suspect', () =>
  fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 2, max: 1000 }),
      fc.nat(),
      fc.nat(1100),
      async (length, at, suspect) => {
        const broken = 1 + (at % (length - 1));
        const { found, tested } = await search(length, broken, { suspect: `c${suspect}` });
        expect(found).toBe(`c${broken}`);
        expect(tested.length).toBeLessThanOrEqual(3 + Math.ceil(Math.log2(length)));
      },
    ),
  ));

test('a correct suspect needs only two more runs', async () => {
  expect(await search(1000, 700, { suspect: 'c700' })).toEqual({
    found: 'c700',
    tested: ['c0', 'c699', 'c700'],
  });
});

test("no commit is blamed if the check does not pass on the task's own commit", async () => {
  expect(await search(5, 0)).toEqual({ found: null, tested: ['c0'] });
  expect(await search(1, 0)).toEqual({ found: null, tested: [] });
});

test('a commit that cannot be set up is passed over', async () => {
  expect((await search(9, 7, { untestable: ['c4'] })).found).toBe('c7');
});

test("the line of history follows the side of a merge that has the task's commit", () => {
  const parents = new Map([
    ['head', ['merge']],
    ['merge', ['users', 'later']],
    ['later', ['own']],
  ]);
  expect(lineOfHistory(parents, 'own', 'head')).toEqual(['own', 'later', 'merge', 'head']);
  expect(lineOfHistory(new Map(), 'own', 'own')).toEqual(['own']);
});
