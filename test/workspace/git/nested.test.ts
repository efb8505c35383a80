import { expect, test } from 'vitest';
import { addAllFiles, filesOfRepositories } from '../../../workspace/git/special-files/nested.ts';
import { scratchRepository } from '../../support/repository.ts';

const SCAFFOLD = `commit() { git -C "$1" add -A 2>/dev/null; git -C "$1" -c user.name=A -c user.email=a@b.c commit -qm init; }
  git init -q app; echo a > app/index.js; echo out/ > app/.gitignore; mkdir app/out; touch app/out/bundle; commit app
  git init -q 'new [app]'; touch 'new [app]/f'
  git init -q empty
  git init -q one; git init -q one/two; git init -q one/two/three; touch one/two/three/f
  git clone -q app vendor/copy`;

test('nested repositories are staged as their files, and are not changed', async () => {
  const { git, sh } = scratchRepository();
  sh(SCAFFOLD);

  expect((await addAllFiles(git)).ok).toBe(true);
  expect(sh('git ls-files').split('\n')).toEqual([
    'a.txt',
    'app/.gitignore',
    'app/index.js',
    'new [app]/f',
    'one/two/three/f',
    'vendor/copy/.gitignore',
    'vendor/copy/index.js',
  ]);
  expect(sh('git -C app log --format=%s; git -C app status --short')).toBe('init');
});

test('a repository that .gitmodules lists stays a gitlink', async () => {
  const { git, sh } = scratchRepository();
  sh(`${SCAFFOLD}; git config -f .gitmodules submodule.copy.path vendor/copy`);

  await addAllFiles(git);
  expect(sh('git ls-files --stage vendor')).toMatch(/^160000 \w+ 0\tvendor\/copy$/);
});

test("the files of chosen repositories are read without touching the checkout's index", async () => {
  const { git, sh } = scratchRepository();
  sh(SCAFFOLD);

  const files = await filesOfRepositories(git, ['app', 'one', 'empty']);
  expect([...files.keys()]).toEqual(['app/.gitignore', 'app/index.js', 'one/two/three/f']);
  expect(sh('git ls-files')).toBe('a.txt');
});
