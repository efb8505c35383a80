import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configureFilters } from '../../activities/sandbox/filters.ts';
import { refuseExposure, refuseUnfiltered } from '../../activities/worktrees/capture/filtered-files.ts';
import { snapshotFiles } from '../../workspace/git/checkout/snapshots.ts';
import { mergeTrees } from '../../workspace/git/merge.ts';
import { Worktree } from '../../workspace/git/worktree/worktree.ts';
import { scratchRepository } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';

/** Like git-crypt, this filter looks for its key in the git directory. */
const CRYPT = `echo n-za-m > .git/key
  for step in clean smudge; do
    git config filter.crypt.$step 'key=$(cat "$(git rev-parse --git-dir)/key") && tr a-z "$key"'
  done
  git config crypt.password made-up`;

function encryptedRepository() {
  const repository = scratchRepository({
    '.gitattributes': 'private/* filter=crypt\n',
    example: 'changeme\n',
  });
  repository.sh(`${CRYPT}; mkdir private; printf 'hidden one\\nhidden two\\n' > private/a; cp example private/b
    git add -A; git commit -qm private`);
  return repository;
}

function slotOf({ dir, git, sh }) {
  const folder = scratchFolder();
  const worktree = new Worktree(git, folder, join(folder, 'work'));
  const base = sh('git rev-parse HEAD');
  const take = async () => {
    if (!worktree.exists) await worktree.create(base);
    worktree.privateRepository.discard();
    const sandbox = { tool: null, readable: [], writable: [], passEnv: [] };
    const paths = {
      home: folder,
      checkout: dir,
      work: worktree.dir,
      gitDir: worktree.gitDir,
      scratch: folder,
    };
    await configureFilters(worktree, { sandbox, keyVariables: [], ...paths } as never);
    await worktree.reset(base);
    worktree.staging.saveIndex();
    await worktree.prepareForProcess();
  };
  const capture = async (remote?) => {
    const context = { run: { remote }, slot: { worktree, claim: { base } } } as never;
    const exposure = await refuseExposure(context);
    const unfiltered = await refuseUnfiltered(context, await worktree.staging.stageAll(base, []));
    const tree = await worktree.git.run(['write-tree']);
    const changed = sh(`git diff-tree -r --name-only ${base} ${tree}`);
    return { refusal: (exposure ?? unfiltered)?.failure.detail, tree, changed };
  };
  return { take, capture, inside: (script) => sh(`cd '${worktree.dir}'; ${script}`) };
}

const ALL_OBJECTS = 'git cat-file --batch-all-objects --batch';

test("an agent's git works on encrypted files without the key, and no object holds their clear text", async () => {
  const repository = encryptedRepository();
  const { take, capture, inside } = slotOf(repository);
  await take();

  expect(inside('touch private/*; git status --short; git config crypt.password || cat private/b')).toBe(
    'changeme',
  );
  inside('echo hidden three >> private/a; echo hidden four > private/c; git stash -uq; git stash pop -q');
  expect(inside('git add -A; git commit -qm mine; git status --short; cat private/c')).toBe('hidden four');
  expect(inside(ALL_OBJECTS)).not.toContain('hidden');
  const { tree, changed } = await capture();
  expect([changed, repository.sh(`git show ${tree}:private/c`)]).toEqual([
    'private/a\nprivate/c',
    'uvqqra sbhe',
  ]);
});

test('work that would commit an encrypted file in clear is undone before git stores it', async () => {
  const repository = encryptedRepository();
  const { take, capture, inside } = slotOf(repository);
  for (const [script, path] of [
    ['cp private/a copy', 'copy'],
    ['git mv private/a moved; echo more >> moved', 'moved'],
    ["echo 'a -filter' > private/.gitattributes", 'private/a'],
    ['rm .gitattributes; touch private/a', 'private/a, private/b'],
  ]) {
    await take();
    inside(`${script}; cp example honest`);
    expect(await capture()).toMatchObject({
      refusal: `${path} would put encrypted content into git as clear text`,
      changed: 'honest',
    });
  }
  repository.sh("printf 'hidden five\\r\\n' > private/crlf; echo 'private/crlf text' >> .gitattributes");
  await snapshotFiles(repository.git, { session: 'one', entries: 0 });
  expect(repository.sh(ALL_OBJECTS)).not.toContain('hidden');
});

test("two changes to an encrypted file conflict, and the user's copy is not overwritten", async () => {
  const { git, sh } = encryptedRepository();
  sh(`echo 'private/* merge=crypt' > .git/info/attributes; git config merge.crypt.driver 'echo merged > %P'
    for side in left right; do git switch -qc $side main; echo $side >> private/b; git commit -qam $side; done`);

  expect(await mergeTrees(git, 'main', ['left', 'right'])).toEqual({ conflicts: ['private/b'] });
  expect(sh('git status --short')).toBe('');
});

test('a file is not committed without its filter, and a worktree is decrypted after an unlock', async () => {
  const repository = encryptedRepository();
  repository.sh('git config --remove-section filter.crypt');
  const { take, capture, inside } = slotOf(repository);
  await take();
  inside("echo '*.ipynb filter=strip' >> .gitattributes; echo 1 > private/c; echo 2 > n.ipynb");

  expect(await capture()).toMatchObject({
    refusal: 'private/c cannot be committed without the git filter crypt: unlock the repository first',
    changed: '.gitattributes\nn.ipynb',
  });
  expect((await capture({})).refusal).toMatch(/^n.ipynb .* strip: set it up in each worker's/);
  repository.sh(CRYPT);
  await take();
  expect(inside('cat private/b')).toBe('changeme');
});

test("a filter's script is found in the checkout, and a missing program is the user's to fix", async () => {
  const repository = scratchRepository({
    '.gitattributes': '*.ipynb filter=strip\n',
    '.gitignore': '.venv\n',
    '.venv/strip': '#!/bin/sh\nsed /output/d\n',
    'a.ipynb': 'code\n',
  });
  chmodSync(join(repository.dir, '.venv/strip'), 0o755);
  repository.sh(`git config filter.strip.clean '".venv/strip"'; git config filter.strip.smudge cat
    git config filter.strip.required true`);
  const { take, capture, inside } = slotOf(repository);
  await take();
  inside('printf "more\\noutput\\n" >> a.ipynb; git commit -qam mine');
  expect(repository.sh(`git show ${(await capture()).tree}:a.ipynb`)).toBe('code\nmore');

  for (const step of ['clean', 'smudge', 'process']) {
    repository.sh(`git config filter.strip.${step} 'absent-${step} --flag'`);
    await expect(take()).rejects.toMatchObject({
      name: 'UserError',
      message: expect.stringMatching(`requires has failed: .*absent-${step}.* not found`),
    });
  }
});
