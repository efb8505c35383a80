import { expect, test, vi } from 'vitest';
import { submodules } from '../../../activities/gates/submodules.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { resolveSubmoduleUrl } from '../../../workspace/git/special-files/submodules.ts';
import { scratchRepository } from '../../support/repository.ts';

// By default git refuses a local path as a submodule's URL.
vi.stubEnv('GIT_ALLOW_PROTOCOL', 'file');

test('a gitlink lands only with a URL from which its commit can be fetched', async () => {
  const library = scratchRepository();
  const { dir, git, sh } = scratchRepository();
  const [published, unknown] = [library.sh('git rev-parse HEAD'), '1'.repeat(40)];
  const script = `add() {
      git update-index --add --cacheinfo 160000,$2,$1
      [ -z "$3" ] || { git config -f .gitmodules submodule.$1.path $1; git config -f .gitmodules submodule.$1.url $3; }
      git add .gitmodules
    }`;
  sh(`${script}; add replaced ${published} ${library.dir}; add old ${unknown}; git commit -qm base`);
  const tree = sh(`${script}; add good ${published} ${library.dir}; add unpushed ${unknown} ${library.dir}
    add orphan ${published}; add nowhere ${published} ../none; ln -s a.txt replaced; git add replaced; git write-tree`);
  const files = (await changesBetween(git, 'HEAD', tree)).map((change) => ({ ...change, change }));
  const run = { git, checkout: { root: dir, home: { dir: '/none' } } };

  const findings = await submodules.inspect({ run, input: { base: 'HEAD' }, tree, files } as never);
  expect(findings.map(({ message }) => message)).toEqual([
    expect.stringContaining('the submodule replaced is replaced by a file or link'),
    expect.stringContaining('the URL of the submodule nowhere cannot be fetched'),
    expect.stringContaining('orphan is recorded as a submodule, but .gitmodules has no URL'),
    expect.stringContaining('the submodule unpushed is at the commit 111111111111'),
  ]);
});

test.each([
  ['https://example.com/me/app.git', 'https://example.com/me/lib.git'],
  ['git@example.com:me/app.git', 'git@example.com:me/lib.git'],
  ['/srv/app.git', '/srv/lib.git'],
])('beside the remote %s, ../lib.git is %s', async (remote, resolved) => {
  const { git, sh } = scratchRepository();
  sh(`git remote add origin ${remote}`);
  expect(await resolveSubmoduleUrl(git, '../lib.git')).toBe(resolved);
});
