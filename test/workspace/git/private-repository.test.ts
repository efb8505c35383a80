import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Worktree } from '../../../workspace/git/worktree/worktree.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

async function worktreeOf({ git, sh }) {
  const folder = scratchFolder();
  const worktree = new Worktree(git, folder, join(folder, 'work'));
  const head = sh('git rev-parse HEAD');
  await worktree.create(head);
  await worktree.reset(head);
  await worktree.prepareForProcess();
  return { worktree, head, inside: (script) => sh(`cd '${worktree.dir}'; ${script}`) };
}

test("a worktree has the repository's settings without its logins, and changes only its own copy", async () => {
  const repository = scratchRepository({ a: '' });
  repository.sh(`git remote add origin https://me:made-up@example.com/a.git
    git config http.https://example.com/.extraheader 'Authorization: made-up'
    git config 'odd.a "b".c.name' 'back\\slash "quoted"
second line'`);
  const { inside } = await worktreeOf(repository);

  expect(inside('git config --local --list')).not.toContain('made-up');
  expect(inside('git config remote.origin.url')).toBe('https://example.com/a.git');
  expect(inside(`git config 'odd.a "b".c.name'`)).toBe('back\\slash "quoted"\nsecond line');
  inside('git config user.name Agent');
  expect(repository.sh('git config user.name')).toBe('Dev');
});

test('a shallow clone stays readable, and a deleted private repository is made again', async () => {
  const repository = scratchRepository({ a: '' });
  repository.sh('git commit -q --allow-empty -m second; git rev-parse HEAD > .git/shallow');
  const { worktree, inside } = await worktreeOf(repository);
  inside('rm -rf "$(git rev-parse --git-dir)"/*');
  await worktree.prepareForProcess();

  expect(inside('git log --format=%s; git status --short')).toBe('second');
});

test('commits on a branch that was left can be copied out, and the current branch is not listed', async () => {
  const repository = scratchRepository({ a: '' });
  const { worktree, head, inside } = await worktreeOf(repository);
  const left = inside('git switch -qc try/one; echo 1 > a; git commit -qam one; git rev-parse HEAD');
  inside('git switch -qc two main; echo 2 > a; git commit -qam two');
  const { privateRepository } = worktree;

  expect(privateRepository.commitsSetAside()).toEqual([left]);
  expect(await privateRepository.export(left, head)).toBe(true);
  expect(repository.sh(`git show ${left}:a; git branch --format='%(refname)'`)).toBe('1\nrefs/heads/main');
});

test("tools that install hooks in a worktree write neither to its files nor to the user's hooks", async () => {
  const repository = scratchRepository({ a: '' });
  repository.sh('git config core.hooksPath .husky/_');
  const { worktree, inside } = await worktreeOf(repository);

  expect(inside('git rev-parse --git-path hooks')).toBe(join(worktree.privateRepository.gitDir, 'hooks'));
});
