import { execFileSync } from 'node:child_process';
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { prepareReadOnlySlot, stopReadOnlyAgent } from '../../../activities/agents/read-only.ts';
import { Slot } from '../../../activities/worktrees/slot.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

function readOnlySlot(files = {}) {
  const { dir, sh, git } = scratchRepository({ a: 'a\n', same: 'same\n', '.gitignore': '*.log\n', ...files });
  const checkout = new Checkout(new Home({ RALPH_HOME: join(scratchFolder(), 'home') }), dir);
  const slot = new Slot(checkout, git, 'read-1', '', async () => {});
  const run = { git, readOnlySlot: () => slot };
  const base = sh('git rev-parse HEAD');
  let owners = 0;
  return {
    slot,
    candidate: (script = ':') => sh(`${script}; git -c core.safecrlf=false add -A; git write-tree`),
    prepare: (tree) => prepareReadOnlySlot({ run, slot }, { owner: `review-${++owners}`, base }, tree),
    stop: () => stopReadOnlyAgent(run, 1),
    inWorktree: (script) =>
      execFileSync('sh', ['-ec', script], { cwd: slot.worktree.dir, encoding: 'utf8' }).trimEnd(),
  };
}

test('the next reviewer reuses the worktree, and sees its candidate without what the last reviewer did', async () => {
  const { slot, candidate, prepare, stop, inWorktree } = readOnlySlot({ b: 'b\n', c: 'c\n' });
  const written = () => statSync(join(slot.worktree.dir, 'same'), { bigint: true }).ctimeNs;
  await prepare(candidate('echo first > first'));
  await slot.worktree.prepareForProcess();
  const before = written();
  inWorktree(`echo x > a; git update-index --assume-unchanged a; rm b; chmod +x c
    echo x > stray; echo x > notes.log; git init -q nested; echo stray >> .gitignore`);
  await stop();

  await prepare(candidate('rm first; echo second > second'));
  expect(inWorktree('LC_ALL=C ls -AF').split('\n')).toEqual('.git .gitignore a b c same second'.split(' '));
  expect(inWorktree('cat a b .gitignore')).toBe('a\nb\n*.log');
  expect(written()).toBe(before);
});

test("a candidate's attributes do not affect the files that the next reviewer sees", async () => {
  const { candidate, prepare, inWorktree } = readOnlySlot({ 'sub/d': 'd\ne\n' });
  await prepare(candidate('echo "* eol=crlf" > sub/.gitattributes'));
  expect(inWorktree('cat sub/d')).toBe('d\r\ne');
  await prepare(candidate('rm sub/.gitattributes'));
  expect(inWorktree('cat sub/d')).toBe('d\ne');
});

test("what a reviewer put in a submodule's folder does not reach the next reviewer", async () => {
  const { candidate, prepare, inWorktree } = readOnlySlot({ '.gitmodules': '' });
  const tree = candidate('mkdir lib; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib');
  await prepare(tree);
  inWorktree('echo x > lib/stray');
  await prepare(tree);
  expect(inWorktree('ls -A lib')).toBe('');
});

test("a worktree that was given the user's ignored files is deleted when its agent stops", async () => {
  const { slot, candidate, prepare, stop } = readOnlySlot();
  const tree = candidate();
  await prepare(tree);
  await prepare(async () => {
    writeFileSync(join(slot.worktree.dir, 'secret.log'), 'secret');
    return tree;
  });
  await stop();
  expect(slot.worktree.exists).toBe(false);
});
