import { expect, test } from 'vitest';
import { sharedSandbox } from '../../support/e2e.ts';
import { onStandIn } from '../../support/forge.ts';

const sandbox = sharedSandbox();

test('labelled issues come from every page, without pull requests or closed issues', async () => {
  const { github, forge, open } = await onStandIn(sandbox);
  open('work', undefined, { labels: ['for ralph'] });
  for (let n = 0; n < 120; n++) github.issues.add({ title: `Issue ${n}`, labels: ['For ralph'] });
  github.issues.add({ title: 'Other', labels: ['a, b'] });
  await forge.setIssueState(2, 'completed');

  const numbers = async (label) => (await forge.issuesLabelled(label)).map(({ number }) => number);
  expect(await numbers('for ralph')).toEqual(Array.from({ length: 119 }, (_, index) => index + 3));
  expect(await numbers('a, b')).toEqual([122]);
  expect((await forge.issue(2)).state).toBe('completed');
  await forge.setIssueState(2, 'open');
  expect(await forge.issue(2)).toMatchObject({
    state: 'open',
    body: '',
    isPullRequest: false,
    labels: ['For ralph'],
  });
});

test('an issue is gone only if its repository can still be seen', async () => {
  const { github, forge } = await onStandIn(sandbox);
  github.issues.add({ title: 'Deleted', deleted: true });
  github.issues.add({ title: 'Moved', url: 'https://github.example/me/other/issues/5' });
  expect(await Promise.all([1, 2, 3].map(forge.issue))).toEqual([null, null, null]);

  github.server.fail(/GET/, { status: 404, message: 'Not Found', times: 4 });
  await expect(forge.issue(2)).rejects.toMatchObject({ kind: 'not_found' });
  await expect(forge.branchTip('main')).rejects.toMatchObject({ kind: 'not_found' });
});

test('blockers include sub-issues and issues of other repositories', async () => {
  const { github, forge, open } = await onStandIn(sandbox);
  for (const reason of ['completed', 'not_planned'])
    github.issues.close(github.issues.add({ title: reason }).number, { reason });
  github.issues.close(open('unmerged').number);
  const other = 'https://github.example/me/other/issues/1';
  const { number } = github.issues.add({ title: 'Blocked', blockedBy: [1, other, 3], subIssues: [1, 2] });

  expect(await forge.blockers(number)).toMatchObject([
    { number: 1, state: 'completed' },
    { number: null, url: other, state: 'open' },
    { number: 3, state: 'dropped' },
    { number: 2, state: 'dropped' },
  ]);
});

test('an issue is read as it was when it was last labelled', async () => {
  const { github, forge } = await onStandIn(sandbox);
  const { issues } = github;
  const { revisions } = issues.add({ title: 'First', body: 'one', by: 'stranger', labels: ['ralph'] });
  const whenLabelled = async () =>
    forge.issueTextAt(await forge.issue(1), (await forge.labelling(1, 'ralph')).at);
  expect(await whenLabelled()).toEqual({ title: 'First', body: 'one' });
  issues.edit(1, { title: 'Second', body: 'two' });
  expect(await whenLabelled()).toEqual({ title: 'First', body: 'one' });

  issues.unlabel(1, 'ralph');
  expect(await forge.labelling(1, 'ralph')).toBeNull();
  issues.label(1, 'ralph', { by: 'maintainer' });
  issues.edit(1, { title: 'Third', body: 'three' });
  issues.edit(1, { title: 'Fourth' });
  expect((await forge.labelling(1, 'RALPH')).by.login).toBe('maintainer');
  expect(await whenLabelled()).toEqual({ title: 'Second', body: 'two' });

  revisions[1].deleted = true;
  issues.edit(1, { body: 'four' });
  expect(await whenLabelled()).toBeNull();
});

test.each([{ body: 'changed' }, { title: 'Changed' }])(
  'with the edit %j in the same second as the label, the text is unknown',
  async (edit) => {
    const { github, forge } = await onStandIn(sandbox);
    github.issues.add({ title: 'First', body: 'one', at: 1000 });
    github.issues.label(1, 'ralph', { at: 5100 });
    github.issues.edit(1, { ...edit, at: 5900 });

    expect(await forge.issueTextAt(await forge.issue(1), 5000)).toBeNull();
  },
);

test('write permission is checked afresh, and at no cost while it stays the same', async () => {
  const { github, forge } = await onStandIn(sandbox);
  const writers = () => Promise.all(['maintainer', 'stranger', 'ghost', 'lint[bot]'].map(forge.canWrite));
  expect(await writers()).toEqual([true, false, false, false]);
  const { charged } = github.server;
  await writers();
  expect(github.server.charged).toBe(charged);

  github.users.maintainer = 'read';
  expect(await forge.canWrite('maintainer')).toBe(false);
});

test('a user who may not see permissions trusts only themselves and the owner', async () => {
  const { github, forge } = await onStandIn(sandbox);
  github.viewer = 'you';

  expect(await Promise.all(['you', 'me', 'maintainer'].map(forge.canWrite))).toEqual([true, true, false]);
});

test("a CI job's token has no account", async () => {
  const { github, forge } = await onStandIn(sandbox);
  github.viewer = null;

  expect([await forge.viewer(), await forge.canWrite('maintainer')]).toEqual([null, true]);
});
