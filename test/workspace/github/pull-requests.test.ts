import { expect, test } from 'vitest';
import { openForge } from '../../../workspace/github/index.ts';
import { sharedSandbox } from '../../support/e2e.ts';
import { onStandIn } from '../../support/forge.ts';
import { addRemote } from '../../support/github.js';

const sandbox = sharedSandbox();
const own = (text) => `<!-- ralph: begin -->${text}<!-- ralph: end -->`;
const WANTED = { head: 'ralph/work#1', base: 'main', title: 'Work', body: own('one'), draft: true };

/** GitHub works out mergeability only once it has been asked. */
async function mergeability(forge, number) {
  await forge.pullRequest(number);
  return (await forge.pullRequest(number)).mergeability;
}

test('publishing twice updates one pull request, also when the first answer was lost', async () => {
  const { github, forge } = await onStandIn(sandbox);
  const commit = github.push(WANTED.head, { 'b.txt': '' });
  github.server.fail(/POST .*pulls$/, { status: 0, applied: true });
  await expect(forge.publish(WANTED)).rejects.toMatchObject({ kind: 'unavailable' });
  github.pulls.all[0].body += ' Mine';

  expect(await forge.publish({ ...WANTED, body: own('two'), draft: false })).toEqual({
    number: 1,
    url: 'https://github.example/me/app/pull/1',
  });
  expect(github.pulls.all).toMatchObject([{ body: `${own('two')} Mine`, draft: false }]);
  expect(await forge.pullRequestsOf(WANTED.head)).toMatchObject([
    { state: 'open', mergeCommit: null, head: { commit, repository: 'me/app' }, author: { login: 'me' } },
  ]);
  expect([await forge.branchTip(WANTED.head), await forge.branchTip('ralph')]).toEqual([commit, null]);
  await expect(forge.publish({ ...WANTED, head: 'none' })).rejects.toMatchObject({
    kind: 'invalid',
    message: 'GitHub answered 422: Validation Failed: head invalid',
  });
});

test("a fork's pull request is not confused with a branch of the same name", async () => {
  const { project, github, location, open } = await onStandIn(sandbox);
  open('work');
  github.addFork(addRemote(project, { remote: 'fork', name: 'you/app' }).path);
  project.commit('In the fork');
  project.git('push', '--quiet', 'fork', 'main:work');
  const forge = openForge({ ...location, push: { name: 'you/app', remote: 'fork' } }, github.env);
  await forge.publish({ ...WANTED, head: 'work' });

  expect(await forge.pullRequestsOf('work')).toMatchObject([{ number: 2, head: { repository: 'you/app' } }]);
});

test('a merge takes only the checked commit, obeys the rules, and is safe to repeat', async () => {
  const { github, forge, open, remote } = await onStandIn(sandbox);
  github.rules.approvals = 1;
  const issue = github.issues.add({ title: 'Wanted' });
  const { number, sha: old } = open('work', undefined, { body: 'Closes #1' });
  expect((await forge.pullRequest(number)).mergeability).toBe('unknown');
  expect(await mergeability(forge, number)).toBe('blocked');
  expect(await forge.merge(number, old)).toEqual({ refused: expect.stringContaining('approving review') });

  github.comments.review(number, { state: 'APPROVED' });
  const commit = github.push('work', { 'more.txt': '' });
  expect(await mergeability(forge, number)).toBe('ready');
  expect(await forge.merge(number, old)).toEqual({ refused: expect.stringContaining('was modified') });

  github.server.fail(/PUT/, { applied: true });
  await expect(forge.merge(number, commit)).rejects.toMatchObject({ kind: 'unavailable' });
  const mergeCommit = remote('rev-parse', 'main');
  expect(await forge.merge(number, commit)).toEqual({ mergeCommit });
  expect(await forge.merge(number, old)).toHaveProperty('refused');
  expect(await forge.pullRequest(number)).toMatchObject({ state: 'merged', mergeCommit });
  expect([remote('rev-parse', 'main^2'), issue.state]).toEqual([commit, 'closed']);
});

test.each([
  [['squash', 'rebase'], 'work (#1)'],
  [['rebase'], 'A change by a person'],
])('where only %j is allowed, the merge is made that way', async (methods, subject) => {
  const { github, forge, open, remote } = await onStandIn(sandbox);
  github.rules.methods = methods;
  const { number, sha } = open('work');

  expect(await forge.merge(number, sha)).toEqual({ mergeCommit: remote('rev-parse', 'main') });
  expect(remote('log', '--format=%s', 'main')).toBe(`${subject}\nStart`);
});

test("if the branch's rules forbid a merge commit, it squashes", async () => {
  const { github, forge, open, remote } = await onStandIn(sandbox);
  const { number, sha } = open('work');
  github.server.fail(/PUT/, { status: 405, message: 'This branch must not contain merge commits.' });
  await forge.merge(number, sha);

  expect(remote('log', '-1', '--format=%s', 'main')).toBe('work (#1)');
});

test('a conflict and a draft cannot be merged, and a merge into another branch closes no issue', async () => {
  const { github, forge, open } = await onStandIn(sandbox);
  const issue = github.issues.add({ title: 'Wanted' });
  const conflicting = open('one', { 'a.txt': 'mine\n' });
  const draft = open('two', undefined, { draft: true });
  github.push('main', { 'a.txt': 'theirs\n' });
  expect(await mergeability(forge, conflicting.number)).toBe('conflicts');
  expect(await mergeability(forge, draft.number)).toBe('blocked');
  expect(await forge.merge(conflicting.number, conflicting.sha)).toHaveProperty('refused');

  github.push('dev', {});
  const other = open('three', undefined, { base: 'dev', body: 'Closes #1' });
  expect(await forge.merge(other.number, other.sha)).toHaveProperty('mergeCommit');
  expect(issue.state).toBe('open');
});

test('comments of all three kinds come oldest first, without a review that is not submitted', async () => {
  const { github, forge, open } = await onStandIn(sandbox);
  const { number } = open('work');
  const lines = [{ path: 'a.txt', line: 2, body: 'Here' }];
  github.comments.add(number, 'From a bot', { by: 'lint[bot]', at: 3000 });
  const review = github.comments.review(number, { state: 'CHANGES_REQUESTED', body: 'No', lines, at: 2000 });
  github.comments.review(number, { state: 'PENDING', body: 'Unsent', lines, by: 'me' });
  github.comments.add(number, 'Gone', { by: 'ghost', at: 1000 });
  const thread = review.lines[0].id;
  await forge.addComment(number, 'Done', thread);
  await forge.addComment(number, 'Working');
  await forge.editComment(github.comments.all.at(-1).id, 'Finished');

  const place = { path: 'a.txt', line: 2, diff: expect.stringMatching(/\+two$/), thread };
  expect(await forge.comments(number, 'pull_request')).toMatchObject([
    { kind: 'conversation', body: 'Gone', author: null, createdAt: 1000 },
    { key: `review-${review.id}`, body: 'No', verdict: 'changes_requested' },
    { kind: 'line', body: 'Here', place, author: { login: 'maintainer', isBot: false } },
    { body: 'From a bot', author: { isBot: true } },
    { kind: 'review', body: '', verdict: 'commented' },
    { kind: 'line', body: 'Done', place },
    { kind: 'conversation', body: 'Finished' },
  ]);
});
