import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { BoundedCache } from '../../../workspace/github/http/cache.ts';
import { openForge } from '../../../workspace/github/index.ts';
import { sharedSandbox } from '../../support/e2e.ts';
import { onStandIn } from '../../support/forge.ts';
import { problemsWith } from '../../support/github-description/index.js';

const sandbox = sharedSandbox();

test('fifty idle pull requests cost nothing to poll again, also through a new client', async () => {
  const { github, location, remote } = await onStandIn(sandbox);
  for (let n = 1; n <= 50; n++) {
    remote('branch', `work-${n}`, remote('commit-tree', '-p', 'main', '-m', `${n}`, 'main^{tree}'));
    const { number, sha } = github.pulls.add({ head: `work-${n}` });
    github.pulls.mergeableState(github.pulls.get(number));
    github.ci.addCheck(sha, { name: 'test', conclusion: 'success' });
    github.comments.add(number, 'Fine');
  }
  const poll = async () => {
    const before = github.server.charged;
    for (const { number } of github.pulls.all) {
      const forge = openForge(location, github.env);
      const { head, baseBranch } = await forge.pullRequest(number);
      const [{ author }] = await forge.comments(number, 'pull_request');
      await Promise.all([
        forge.checks(head.commit),
        forge.branchTip(baseBranch),
        forge.canWrite(author.login),
      ]);
    }
    return github.server.charged - before;
  };

  expect([await poll(), await poll()]).toEqual([352, 0]);
});

test('polling an idle issue is free too, even on a server without blockers', async () => {
  const { github, forge } = await onStandIn(sandbox);
  github.issues.add({ title: 'Wanted', labels: ['ralph'] });
  github.server.fail(/blocked_by|sub_issues/, { status: 404, message: 'Not Found', times: 10 });
  const poll = async () => {
    const [issue] = await forge.issuesLabelled('ralph');
    await forge.issueTextAt(issue, (await forge.labelling(1, 'ralph')).at);
    await Promise.all([forge.blockers(1), forge.issue(1), forge.viewer(), forge.defaultBranch()]);
    return github.server.charged;
  };

  expect(await poll()).toBe(await poll());
});

test('a new page is found behind a full page that has not changed', async () => {
  const { github, forge } = await onStandIn(sandbox);
  github.issues.add({ title: 'Busy' });
  for (let n = 0; n < 100; n++) github.comments.add(1, `${n}`);
  expect(await forge.comments(1, 'issue')).toHaveLength(100);
  github.comments.add(1, 'New');

  expect((await forge.comments(1, 'issue')).at(-1).body).toBe('New');
});

test.each(['primary', 'secondary'])(
  'a %s rate limit says how long to wait, and holds back other requests',
  async (kind) => {
    const { github, forge, location } = await onStandIn(sandbox);
    github.server.limitRate(kind, 600);
    const limited = { name: 'ForgeError', kind: 'rate_limit', waitMs: expect.closeTo(600_000, -5) };

    await expect(forge.canWrite('maintainer')).rejects.toMatchObject(limited);
    await expect(openForge(location, github.env).rerun('1')).rejects.toMatchObject(limited);
    expect(github.server.requests).toHaveLength(1);
  },
);

test('requests go on when a rate limit has passed', async () => {
  const { github, forge } = await onStandIn(sandbox);
  github.server.fail(/GET/, { status: 429, headers: { 'retry-after': 1 } });
  await sleep((await forge.defaultBranch().catch(({ waitMs }) => waitMs)) + 20);

  expect(await forge.defaultBranch()).toBe('main');
});

test.each([
  [{ status: 0 }, 'unavailable'],
  [{ status: 503 }, 'unavailable'],
  [{ status: 200, message: 'Log in to this network' }, 'unavailable'],
  [{ status: 403, message: 'Resource protected by SAML' }, 'refused'],
  [{ status: 403, message: 'You have exceeded a secondary rate limit' }, 'rate_limit'],
])('the failure %j is %s, and never the cached answer', async (failure, kind) => {
  const { github, forge } = await onStandIn(sandbox);
  await forge.defaultBranch();
  github.server.fail(/GET/, failure);

  await expect(forge.defaultBranch()).rejects.toMatchObject({ kind });
});

test.each(['wrong-token', 'two\nlines'])(
  'the token %j is refused, and is not in the message',
  async (token) => {
    const { location } = await onStandIn(sandbox);

    await expect(openForge(location, { GH_TOKEN: token }).viewer()).rejects.toMatchObject({
      kind: 'refused',
      message: expect.not.stringContaining(token.slice(0, 3)),
    });
  },
);

test('the cache drops what was used least recently', () => {
  const cache = new BoundedCache(10);
  for (const key of ['a', 'b']) cache.set(key, key, 4);
  cache.get('a');
  cache.set('c', 'c', 4);
  cache.set('huge', 'huge', 11);

  expect(['a', 'b', 'c', 'huge'].map((key) => cache.get(key))).toEqual(['a', undefined, 'c', undefined]);
});

test.each([
  ['GET /repos/a/b/pull/1', undefined, {}, 'no such operation'],
  ['GET /repos/a/b/pulls?status=open', undefined, [], 'no parameter status'],
  ['GET /repos/a/b/pulls?state=merged', undefined, [], 'allowed values'],
  ['GET /repos/a/b/pulls', undefined, [{ number: 1 }], 'required property'],
  [
    'PUT /repos/a/b/pulls/1/merge',
    { commit: 'a' },
    { merged: true, sha: 'a', message: '' },
    'no field commit',
  ],
  ['POST /graphql', { query: '{ viewer { nick } }' }, { data: {} }, 'Cannot query field'],
  ['POST /graphql', { query: '{ viewer { login } }' }, { data: { viewer: {} } }, 'non-nullable'],
])("GitHub's description objects to %s with %j", (line, body, answer, problem) => {
  const [method, path] = line.split(' ');
  const request = { method, url: new URL(path, 'http://localhost'), body };

  expect(problemsWith(request, { status: 200, body: answer })).toEqual([expect.stringContaining(problem)]);
});
