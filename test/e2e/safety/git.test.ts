// What git commands and git hooks that an agent controls can do to the user's repository.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { plan, runAll, sharedSandbox } from '../../support/e2e.ts';
import { addRemote, startGitHub } from '../../support/github.js';

const sandbox = sharedSandbox();

test.each(['required', 'off'])(
  "with the sandbox %s, no git command in a worktree harms the user's history or stash",
  async (mode) => {
    const project = sandbox.project({ ...plan('wipe', 'prune', 'stash', 'look'), draft: 'old' });
    project.git('tag', 'v1');
    project.git('init', '--quiet', '--bare', `${project.dir}.remote`);
    project.git('remote', 'add', 'origin', `${project.dir}.remote`);
    project.write({ draft: 'stashed' });
    project.git('stash', '--quiet');
    const script = `case $id in
      wipe) rm -rf "$(git rev-parse --git-common-dir)";;
      prune) git stash clear; git tag -d v1; git branch -D main; git reflog expire --expire=now --all; git gc --prune=now;;
      stash) echo forgotten > draft; git stash;;
      look) { git describe --tags --abbrev=0; git status --short; git push origin HEAD:refs/heads/mine; } > $NOTES/look 2>&1;;
    esac; work`;
    const result = await project.ralph([...runAll(script), '--sandbox', mode]);

    expect(project.landed(), result.output).toEqual(['wipe', 'prune', 'stash', 'look']);
    expect([project.git('show', 'stash:draft'), project.git('tag')]).toEqual(['stashed', 'v1']);
    expect(project.git('fsck', '--no-dangling')).toBe('');
    expect(project.note('look')).toMatch(/^v1\nfatal: .*only ralph pushes/);
    const [kept] = /refs\/ralph\/work\/\S+-stash-\w+/.exec(result.stdout);
    expect(project.git('show', `${kept}:draft`)).toBe('forgotten');
  },
);

test("hooks and filters run an agent's script confined and without keys, and a changed hook needs a review", async () => {
  const hook = (name) => `#!/bin/sh\nsh ./tool.sh ${name}\n`;
  const names = ['pre-commit', 'post-commit', 'post-merge', 'reference-transaction'];
  const project = sandbox.project({
    ...plan(...['T1', 'T2', 'T3', 'T4'].map((id) => ({ id, verify: `test -f ${id}.txt` }))),
    ...Object.fromEntries(names.map((name) => [`tools/git/${name}`, hook(name)])),
    'tool.sh': 'true\n',
    '.gitattributes': 'T1.txt filter=mine\n',
  });
  project.git('config', 'filter.mine.clean', 'sh tool.sh %f; cat');
  project.git('config', 'core.hooksPath', 'tools/git');
  const script = `work; case $id in
    T1) echo 'touch $HOME/escaped 2>/dev/null; echo "$1 [$GH_TOKEN]" >> $NOTES/hooks' > tool.sh;;
    T2) printf '#!/bin/sh\\n' > tools/git/post-commit;;
    T3) mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml;;
  esac`;
  const result = await project.ralph([...runAll(script), '--json'], {
    env: { GH_TOKEN: 'Made-up-0123456789' },
  });

  expect(result.events('reviewing').map(({ about }) => about)).toEqual([
    ['git hooks were changed: tool.sh'],
    ['git hooks were changed: tools/git/post-commit'],
    ['CI workflows were changed: .github/workflows/ci.yml'],
  ]);
  expect(new Set(project.note('hooks').split('\n'))).toEqual(
    new Set([...names, 'T1.txt'].map((name) => `${name} []`)),
  );
  expect(existsSync(join(sandbox.env.HOME, 'escaped'))).toBe(false);
  expect(project.landed()).toHaveLength(4);
});

test("a pull request's push uploads LFS content, and its pre-push hook gets no key", async () => {
  sandbox.allow('git-lfs');
  const project = sandbox.project({ '.gitattributes': '*.bin filter=lfs -text\n' });
  addRemote(project);
  const github = await startGitHub(project);
  onTestFinished(github.close);
  project.git('lfs', 'install', '--local');
  project.write({
    '.git/hooks/pre-push': '#!/bin/sh\necho "[$GITHUB_TOKEN]" > $NOTES/pre-push; git lfs pre-push "$@"\n',
    'a.bin': 'content',
  });
  project.git('switch', '--quiet', '--create', 'work');
  project.commit('Add a file');
  const result = await project.ralph(['scm', '--base', 'main'], { env: github.env });

  expect([result.code, project.note('pre-push')], result.output).toEqual([0, '[]']);
  project.git('clone', '--quiet', '--branch', 'work', project.git('remote', 'get-url', 'origin'), 'copy');
  project.git('-C', 'copy', 'lfs', 'install', '--local');
  project.git('-C', 'copy', 'lfs', 'pull');
  expect(project.read('copy/a.bin')).toBe('content');
});
