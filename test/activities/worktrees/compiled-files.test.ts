import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeCompiledFiles } from '../../../activities/worktrees/compiled-files.ts';
import { Worktree } from '../../../workspace/git/worktree/worktree.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

test('a new program is work only if it is a fixture, or if the builder staged it', async () => {
  const { git, sh } = scratchRepository();
  const folder = scratchFolder();
  const worktree = new Worktree(git, folder, join(folder, 'work'));
  const base = sh('git rev-parse HEAD');
  await worktree.create(base);
  await worktree.reset(base);
  worktree.staging.saveIndex();
  await worktree.prepareForProcess();
  sh(`cd '${worktree.dir}'; mkdir test testdata; echo 'int a;' > a.c; touch empty; ln -s a.o link
      printf '\\177ELF' | tee a.o test/run testdata/sample > staged; git add staged`);
  const messages = [];
  const run = { journal: { append: (_, { message }) => messages.push(message) } };
  const context = { run, slot: { worktree, claim: { base } } } as never;

  const changes = await removeCompiledFiles(context, await worktree.staging.stageAll(base, []));

  const kept = ['a.c', 'empty', 'link', 'staged', 'testdata/sample'];
  expect(changes.map(({ path }) => path)).toEqual(kept);
  expect(await worktree.git.run(['diff', '--cached', '--name-only', base])).toBe(kept.join('\n'));
  expect(messages).toEqual([expect.stringMatching(/left out of the work: a\.o.*test\/run/)]);
});
