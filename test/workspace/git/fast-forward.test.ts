import { expect, test } from 'vitest';
import { fastForward } from '../../../workspace/git/checkout/fast-forward.ts';
import { scratchRepository } from '../../support/repository.ts';

const STATE = 'git rev-parse HEAD; git status --porcelain -uall; cat *.txt';

/** Git writes the files in order, so the filter of z.txt runs after the others have been written. */
function repositoryWithFilter(smudge) {
  const repository = scratchRepository({ 'a.txt': 'a\n', 'gone.txt': 'g\n', 'mine.txt': '', 'z.txt': 'z\n' });
  const next =
    repository.sh(`git switch -qc next; echo b >a.txt; echo new >new.txt; rm gone.txt; echo y >z.txt
    git add -A; git commit -qm next; git switch -q main; git rev-parse next
    echo mine >mine.txt; touch empty.txt; echo 'z.txt filter=f' >.git/info/attributes
    git config filter.f.clean cat; git config filter.f.required true; git config filter.f.smudge '${smudge}'`);
  return { ...repository, next };
}

/** Fails once for the new contents. */
const FAILS_ONCE = 'if [ -e .git/failed ]; then cat; else touch .git/failed; exit 1; fi';

test('a fast-forward that fails among the files leaves the checkout as it was, and can be repeated', async () => {
  const { git, sh, next } = repositoryWithFilter(FAILS_ONCE);
  const before = sh(STATE);

  expect(await fastForward(git, next)).toContain('z.txt');
  expect(sh(STATE)).toBe(before);
  expect(await fastForward(git, next)).toBeNull();
  expect(sh('git status --porcelain')).toBe(' M mine.txt\n?? empty.txt');
});

test('a file that git left empty is put back, and one that the user saved meanwhile is not', async () => {
  const { git, sh, next } = repositoryWithFilter(
    `[ -e .git/failed ] || { : >a.txt; echo saved >new.txt; }; ${FAILS_ONCE}`,
  );

  await fastForward(git, next);
  expect(sh('cat a.txt new.txt z.txt')).toBe('a\nsaved\nz');
});

test("the user's own empty file is not taken for one of git's", async () => {
  const { git, sh, next } = repositoryWithFilter('cat');
  const before = sh(`touch new.txt; rm a.txt; ${STATE}`);

  expect(await fastForward(git, next)).toContain('would be overwritten');
  expect(sh(STATE)).toBe(before);
});
