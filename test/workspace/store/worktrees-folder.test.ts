import { existsSync, mkdirSync, readdirSync, realpathSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { WorktreesFolder, worktreeNameFor } from '../../../workspace/store/worktrees-folder.ts';
import { scratchFolder } from '../../support/scratch.ts';

afterEach(() => vi.unstubAllEnvs());

function machine(home = 'user') {
  const dir = scratchFolder();
  const path = (name) => join(dir, name);
  for (const name of ['user', 'disk', '.disk/user']) mkdirSync(path(name), { recursive: true });
  symlinkSync(path('.disk'), path('to-hidden'));
  symlinkSync(path('disk'), path('.to-visible'));
  vi.stubEnv('HOME', path(home));
  return { path, folderFor: (name) => new WorktreesFolder(path(name)) };
}

test('worktrees stay in a RALPH_HOME whose real path has no dot-folder', () => {
  const { path, folderFor } = machine();
  expect(folderFor('disk/ralph.d').dir).toBe(path('disk/ralph.d/checkouts'));
  expect(folderFor('.to-visible/ralph').dir).toBe(path('disk/ralph/checkouts'));
});

test("each other RALPH_HOME has its own folder in the user's home", () => {
  const { path, folderFor } = machine();
  const dirs = ['user/.ralph', 'user/.local/share/ralph', 'to-hidden/ralph'].map(
    (name) => folderFor(name).dir,
  );
  expect([new Set(dirs).size, ...new Set(dirs.map(dirname))]).toEqual([3, path('user')]);
  expect(folderFor('.disk/ralph').dir).toBe(dirs[2]);
});

test.each(['.disk/user', 'to-hidden/user', 'missing'])('with the home %s they are in /var/tmp', (home) => {
  expect(dirname(machine(home).folderFor('.disk/ralph').dir)).toBe(realpathSync('/var/tmp'));
});

test('the folder is private, and is deleted with the last worktree', () => {
  const { path, folderFor } = machine();
  const folder = folderFor('user/.ralph');
  for (const name of ['a/1', 'b/1']) folder.create(folder.path(name));
  expect(statSync(folder.dir).mode & 0o777).toBe(0o700);
  folder.removeEmpty(folder.path('a/1'));
  expect(readdirSync(folder.dir)).toEqual(['b']);
  folder.removeEmpty(folder.path('b/1'));
  expect([existsSync(folder.dir), existsSync(path('user'))]).toEqual([false, true]);
});

test("a worktree has the name of the repository's folder, without leading dots", () => {
  expect(['shop.js', '.dotfiles', '...', ''].map(worktreeNameFor)).toEqual([
    'shop.js',
    'dotfiles',
    'root',
    'root',
  ]);
});
