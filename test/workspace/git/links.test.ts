import { expect, test } from 'vitest';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { ignoredFilesReplacedBy } from '../../../workspace/git/checkout/overwritten.ts';
import { escapingLinks, linksIn } from '../../../workspace/git/special-files/links.ts';
import { scratchRepository } from '../../support/repository.ts';

test.each([
  [{ a: 'b', 'x/y': '../a', root: '.', dangling: 'x/../none', loop: 'loop' }, []],
  [{ a: '/etc' }, ['a']],
  [{ a: '..', 'x/y': '../..', back: '../project/file' }, ['a', 'x/y', 'back']],
  [{ 'x/up': '..', a: 'x/up/..', b: 'X/UP/../file' }, ['a', 'b']],
  [{ deep: 'x/y', a: 'deep/../../file' }, []],
  [{ old: '/usr/share', a: 'old/file' }, ['old', 'a']],
  [{ a: '.git/config', 'x/y': '../.GIT' }, ['a', 'x/y']],
])('of the links %j, %j leave the repository', (links, escaping) => {
  expect(escapingLinks(new Map(Object.entries(links)))).toEqual(escaping);
});

test("a tree's links are read with their targets", async () => {
  const { git, sh } = scratchRepository();
  sh(`mkdir x; ln -s '../é 1\n2' x/one; ln -s a.txt two; git add -A`);

  expect(Object.fromEntries(await linksIn(git, sh('git write-tree')))).toEqual({
    'x/one': '../é 1\n2',
    two: 'a.txt',
  });
});

test('the ignored files that a merge would replace are found, also behind a file or in a folder', async () => {
  const { git, sh } = scratchRepository({ '.gitignore': 'file\nfolder/\nblocker\nshared/\n*.local\n' });
  const tree = sh(`mkdir blocker shared; touch file folder blocker/x shared/new plain absent.local
    git add -Af; git write-tree; git reset -q --hard`);
  sh('mkdir folder shared plain; touch file folder/x blocker shared/mine plain/a.local plain/b');

  const replaced = await ignoredFilesReplacedBy(git, await changesBetween(git, 'HEAD', tree));
  expect(replaced).toEqual(['blocker', 'file', 'folder', 'plain/a.local']);
});
