// Rounds on a pull request whose own code breaks the project's set-up. npm is real, and every package is a folder.
import { expect, test } from 'vitest';
import { says } from '../support/crew.js';
import { calls, sharedSandbox } from '../support/e2e.ts';
import { withPullRequest } from '../support/pull-request.ts';
import { ci, personPushes, SUM } from '../support/repair.ts';

const sandbox = sharedSandbox();
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const FILES = {
  '.gitignore': 'node_modules\n',
  '.npmrc': 'offline=true\naudit=false\nfund=false\n',
  ...Object.fromEntries(
    ['a', 'b', 'c', 'd'].map((name) => [`lib/${name}/package.json`, json({ name, version: '1.0.0' })]),
  ),
};

/** The manifest and the lockfile of a project with these dependencies, as npm writes them. */
function needing(...names) {
  const dependencies = Object.fromEntries(names.map((name) => [name, `file:lib/${name}`]));
  const packages = Object.fromEntries([
    ['', { name: 'app', dependencies }],
    ...names.map((name) => [`lib/${name}`, { version: '1.0.0' }]),
    ...names.map((name) => [`node_modules/${name}`, { resolved: `lib/${name}`, link: true }]),
  ]);
  return {
    'package.json': json({ name: 'app', scripts: { test: 'node --test' }, dependencies }),
    'package-lock.json': json({ name: 'app', lockfileVersion: 3, requires: true, packages }),
  };
}
const stale = (...names) => ({ 'package.json': needing(...names)['package.json'] });

test("a stale lockfile is repaired if it is the branch's fault, and costs no agent if the base has it too", async () => {
  const { project, remote, round } = withPullRequest(
    sandbox,
    // The branch has renamed a test. That is not the repair's doing.
    { ...stale('a', 'b'), 'test/sum.test.js': SUM['test/sum.test.js'].replace('adds two', 'sums two') },
    {
      build: `cp "$NOTES/prompt-$name" "$NOTES/prompt-$time"; case $time in
1) echo two >> words.txt;;
2) npm install; echo 'module.exports = () => 0;' > sum.js;;
*) git checkout HEAD -- sum.js words.txt;; esac`,
    },
    { ...FILES, ...needing('a') },
  );
  const tip = remote('rev-parse', 'topic');
  const result = await round({ tasks: [ci] }, { verify: undefined });

  expect(result, JSON.stringify(result)).toMatchObject({ reason: 'done', tasks: [{ outcome: 'committed' }] });
  expect(remote('diff', '--name-only', tip, 'topic')).toBe('package-lock.json');
  expect(project.note('prompt-1')).toMatch(/\$ npm ci.*Missing: b@1\.0\.0 from lock file/s);
  expect(project.note('prompt-2')).toContain('was refused: the set-up command exited');
  expect(project.note('prompt-3')).toContain('was refused: the project check exited');
  const paid = ['build-ci', 'build-ci', 'build-ci', 'review-ci'];
  expect(calls(project)).toEqual(paid);

  remote('update-ref', 'refs/heads/main', personPushes(project, 'topic', stale('a', 'b', 'c')));
  personPushes(project, 'topic', { 'words.txt': 'more\n' });
  const { stop } = await round({ tasks: [ci] }, { verify: undefined });
  expect([JSON.stringify(stop), calls(project)]).toEqual([
    expect.stringContaining('Cannot prepare a worktree'),
    paid,
  ]);
});

test('a merge that conflicts in package.json and the lockfile ends with the packages of both sides', async () => {
  const { project, remote, round, parents } = withPullRequest(
    sandbox,
    needing('a', 'b'),
    { build: `printf '%s' '${stale('a', 'b', 'c')['package.json']}' > package.json; npm install` },
    { ...FILES, ...needing('a') },
  );
  const sides = [remote('rev-parse', 'topic'), personPushes(project, 'main', needing('a', 'c'))];
  const result = await round({ merge: true }, { verify: 'ls node_modules/b && node --test' });

  expect(result, JSON.stringify(result)).toMatchObject({ reason: 'done', mergeFailure: null });
  expect(parents()).toEqual(sides);
  expect(Object.keys(JSON.parse(remote('show', 'topic:package-lock.json')).packages)).toEqual(
    expect.arrayContaining(['node_modules/b', 'node_modules/c']),
  );
  const id = `merge-${sides[1].slice(0, 7)}`;
  expect(project.note(`prompt-build-${id}`)).toMatch(/conflict.*package-lock\.json\npackage\.json/s);
  expect(calls(project)).toEqual([`build-${id}`, `review-${id}`]);

  // A merge that git makes cleanly still needs an agent if the branch's own lockfile is out of date.
  says(project, { build: 'npm install' });
  personPushes(project, 'topic', stale('a', 'b', 'c', 'd'));
  personPushes(project, 'main', { 'other.txt': '' });
  expect(await round({ merge: true })).toMatchObject({ reason: 'done', mergeFailure: null });
  expect(remote('show', 'topic:package-lock.json')).toContain('node_modules/d');
});

test('tests that cannot start on the branch, but can on its base, must pass after a merge', async () => {
  const { project, remote, round } = withPullRequest(
    sandbox,
    { 'runner.txt': 'nodde\n', 'words.txt': 'topic\n' },
    { build: 'echo both > words.txt; [ $time = 1 ] || echo node > runner.txt' },
    { 'runner.txt': 'node\n' },
  );
  const id = `merge-${personPushes(project, 'main', { 'words.txt': 'main\n' }).slice(0, 7)}`;
  const result = await round({ merge: true }, { verify: 'true && $(cat runner.txt) --test' });

  expect(result, JSON.stringify(result)).toMatchObject({ reason: 'done', mergeFailure: null });
  expect(remote('show', 'topic:runner.txt')).toBe('node');
  expect(project.note(`prompt-review-${id}`)).toMatch(/works on the base.*nodde: (?:command )?not found/s);
  expect(calls(project)).toEqual([`build-${id}`, `build-${id}`, `review-${id}`]);
});
