import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Git } from '../../../workspace/git/git.ts';
import { allLandings } from '../../../workspace/store/all-landings.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

const land = (id: string) => `git commit -q --allow-empty -m ${id} -m 'Ralph-Task: ${id}'`;

function listerFor(dir: string) {
  const checkout = new Checkout(new Home({ RALPH_HOME: scratchFolder() }), dir);
  mkdirSync(checkout.privatePath(), { recursive: true });
  return async () => (await allLandings(checkout, ['HEAD'])).flatMap(({ taskIds }) => taskIds).sort();
}

test('the history before the first task is searched once, and a merge of older tasks is still found', async () => {
  const { dir, sh } = scratchRepository();
  sh(
    `git switch -qc old; ${land('T0')}; git switch -q main; git commit -q --allow-empty -m more; ${land('T1')}`,
  );
  const list = listerFor(dir);
  expect(await list()).toEqual(['T1']);

  const calls = vi.spyOn(Git.prototype, 'list');
  onTestFinished(() => calls.mockRestore());
  expect(await list()).toEqual(['T1']);
  expect(calls.mock.lastCall?.[0]).toContain(`^${sh('git rev-parse HEAD^')}`);

  sh('git merge -q --no-edit old');
  expect(await list()).toEqual(['T0', 'T1']);
  expect(await list()).toEqual(['T0', 'T1']);
});

test('tasks are found after the searched commit has been deleted', async () => {
  const { dir, sh } = scratchRepository();
  sh(land('T1'));
  const list = listerFor(dir);
  await list();
  sh(`git checkout -q --orphan new; ${land('T2')}; git branch -qD main
      git reflog expire --expire=now --all; git gc -q --prune=now`);
  expect(await list()).toEqual(['T2']);
});

test('tasks are found that a shallow clone gets later', async () => {
  const { dir, sh } = scratchRepository();
  const clone = join(scratchFolder(), 'clone');
  sh(
    `${land('T1')}; git commit -q --allow-empty -m more; ${land('T2')}; git clone -q --depth 2 file://${dir} ${clone}`,
  );
  const list = listerFor(clone);
  expect(await list()).toEqual(['T2']);
  sh(`git -C ${clone} fetch -q --unshallow`);
  expect(await list()).toEqual(['T1', 'T2']);
});
