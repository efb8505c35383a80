import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { checkOutLocalSubmodules } from '../../../activities/worktrees/capture/submodules.ts';
import { Git } from '../../../workspace/git/git.ts';
import { readBranches } from '../../../workspace/git/refs.ts';
import { Worktree } from '../../../workspace/git/worktree/worktree.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

test("submodules that cannot be fetched are checked out from the user's copies, at any depth", async () => {
  const [inner, library, { dir, git, sh }] = [1, 2, 3].map(() => scratchRepository());
  const submodule = 'git -c protocol.file.allow=always submodule --quiet';
  library.sh(`${submodule} add ${inner.dir} inner; git commit -qm inner`);
  sh(`${submodule} add ${library.dir} lib; ${submodule} update --init --recursive
    ${submodule} add ${inner.dir} unused; git commit -qm modules; ${submodule} deinit unused
    echo unpushed > lib/a.txt; git -C lib -c user.name=Dev -c user.email=dev@example.com commit -qam local
    git commit -qam move`);
  const folder = scratchFolder();
  const worktree = new Worktree(git, folder, join(folder, 'work'));
  await worktree.create('HEAD');
  await worktree.reset(sh('git rev-parse HEAD'));
  const run = { checkout: { root: dir }, journal: { append: vi.fn() } };

  expect(await checkOutLocalSubmodules({ run: { ...run, remote: {} }, slot: { worktree } } as never)).toBe(
    false,
  );
  expect(await checkOutLocalSubmodules({ run, slot: { worktree } } as never)).toBe(true);
  expect(sh(`cd '${worktree.dir}'; cat lib/a.txt lib/inner/a.txt; ls -A unused`)).toBe('unpushed\na');
  expect(run.journal.append).toHaveBeenCalledOnce();
  // Git itself names a submodule's git directory as the place where its branch is checked out.
  const branches = await readBranches(new Git(join(dir, 'lib')), ['main']);
  expect(branches.get('main').checkedOutIn).toBe(join(dir, 'lib'));
});
