import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Git } from '../../../workspace/git/git.ts';
import {
  findToken,
  locateForge,
  locateReference,
  parseReference,
  tokenAdvice,
} from '../../../workspace/github/index.ts';
import { sharedSandbox } from '../../support/e2e.ts';

const sandbox = sharedSandbox();
const UNSET = { apiUrl: null, repository: null };
const at = (name, remote = 'origin') => ({ name, remote });
const PUBLIC = { apiUrl: 'https://api.github.com', host: 'github.com' };
const ENTERPRISE = { apiUrl: 'https://git.example/api/v3', host: 'git.example' };

beforeEach(() => {
  vi.stubEnv('GIT_SSH_COMMAND', '');
});
afterEach(() => vi.unstubAllEnvs());

function locate(config, settings = {}, remote = null) {
  const project = sandbox.project({
    ssh: 'Host work\n  HostName ssh.github.com\nHost other\n  HostName gitlab.example\n',
  });
  for (const entry of Object.entries({ 'core.sshCommand': 'ssh -F ssh', ...config }))
    project.git('config', ...entry);
  return locateForge(new Git(project.dir), { ...UNSET, ...settings }, { remote, branch: 'main' });
}

test.each([
  ['git@github.com:me/app.git', {}],
  ['ssh://git@ssh.github.com:443/me/app', {}],
  ['https://me:made-up@github.com/me/app.git/', {}],
  ['git@work:me/app.git', {}],
  ['ssh://work/me/app.git', {}],
  ['gh:me/app', { 'url.https://github.com/.insteadOf': 'gh:' }],
  ['mine:app', { 'url.git@work:me/.insteadOf': 'mine:' }],
  ['https://github.com/me/app', { 'url./srv/mirror.insteadOf': 'https://github.com/me/app' }],
])('%s is me/app on github.com', async (url, config) => {
  expect(await locate({ 'remote.origin.url': url, ...config })).toEqual({
    ...PUBLIC,
    upstream: at('me/app'),
    push: at('me/app'),
  });
});

test.each([
  'git@other:me/app.git',
  'https://work/me/app',
  'https://github.com.example/me/app',
  '/srv/me/app.git',
])('%s is not on GitHub', async (url) => {
  expect(await locate({ 'remote.origin.url': url })).toEqual({
    reason: expect.stringContaining('not on github.com'),
  });
});

const FORK = {
  'remote.origin.url': 'git@github.com:you/app',
  'remote.upstream.url': 'https://github.com/me/app',
};
const TRACKING = { ...FORK, 'branch.main.remote': 'upstream' };
const UPSTREAM = at('me/app', 'upstream');

test.each([
  ['remote.pushDefault', [{ ...TRACKING, 'remote.pushDefault': 'origin' }], UPSTREAM, at('you/app')],
  [
    "the branch's pushRemote",
    [{ ...TRACKING, 'remote.pushDefault': 'upstream', 'branch.main.pushRemote': 'origin' }],
    UPSTREAM,
    at('you/app'),
  ],
  [
    'a push URL',
    [{ ...TRACKING, 'remote.upstream.pushurl': 'https://made-up@github.com/you/app' }],
    UPSTREAM,
    at('you/app', 'https://github.com/you/app'),
  ],
  ['a repository that another remote has', [FORK, { repository: 'me/app' }], UPSTREAM, at('you/app')],
  ['a repository that no remote has', [FORK, { repository: 'a/b' }], at('a/b'), at('a/b')],
  [
    'a named remote',
    [{ ...TRACKING, 'remote.pushDefault': 'upstream' }, {}, 'origin'],
    at('you/app'),
    at('you/app'),
  ],
])('with %s, the two repositories are found', async (_, args, upstream, push) => {
  expect(await locate(...args)).toEqual({ ...PUBLIC, upstream, push });
});

test.each([
  ['https://git.example/api/v3/', 'git.example'],
  ['https://api.acme.ghe.com', 'acme.ghe.com'],
])('the API %s takes the token of %s', async (apiUrl, host) => {
  expect(await locate({ 'remote.origin.url': 'git@git.example:me/app.git' }, { apiUrl })).toMatchObject({
    host,
    upstream: at('me/app'),
  });
});

test.each([
  ['#7', 'either'],
  [' 7 ', 'either'],
  ['https://github.com/me/app/issues/7?notification_referrer_id=a#issuecomment-1', 'issue'],
  ['https://github.com/me/app/issues/7/', 'issue'],
  ['https://github.com/me/app/pull/7/files?w=1', 'pull_request'],
  ['#7 is broken', null],
  ['#0', null],
  ['https://github.com/me/app/issues/7x', null],
  ['https://github.com/me/../issues/7', null],
])('the reference %j is %s', (text, kind) => {
  expect(parseReference(text)).toEqual(kind && expect.objectContaining({ kind, number: 7 }));
});

test('a URL leads to its own repository, and never to an API that the user has not named', () => {
  const own = { ...PUBLIC, upstream: at('me/app'), push: at('you/app') };
  const locateUrl = (url) => locateReference(parseReference(`https://${url}/issues/7`), UNSET, own);

  expect(locateUrl('github.com/Me/App')).toBe(own);
  expect(locateUrl('github.com/a/b')).toMatchObject({ ...PUBLIC, upstream: { name: 'a/b' } });
  expect(locateUrl('git.example/me/app')).toHaveProperty('reason');
});

const PUBLIC_TOKENS = { GH_TOKEN: 'gh', GITHUB_TOKEN: 'github' };

test.each([
  [PUBLIC, { ...PUBLIC_TOKENS, GH_ENTERPRISE_TOKEN: 'enterprise' }, 'gh'],
  [PUBLIC, { GH_ENTERPRISE_TOKEN: 'enterprise' }, undefined],
  [ENTERPRISE, { ...PUBLIC_TOKENS, GITHUB_ENTERPRISE_TOKEN: 'enterprise' }, 'enterprise'],
  [ENTERPRISE, PUBLIC_TOKENS, undefined],
  [ENTERPRISE, { ...PUBLIC_TOKENS, GITHUB_API_URL: PUBLIC.apiUrl }, undefined],
  [ENTERPRISE, { GITHUB_TOKEN: 'github', GITHUB_API_URL: ENTERPRISE.apiUrl }, 'github'],
])('for %j, the token in %j is %s', async (server, env, token) => {
  expect(await findToken(server, { PATH: sandbox.bin, ...env })).toBe(token);
});

test("gh is asked once for the host's own login, and cannot answer with GH_TOKEN", async () => {
  const project = sandbox.project({
    gh: '#!/bin/sh\necho >> "$HOME/asked"; echo "$GH_TOKEN$GITHUB_TOKEN$4"\n',
  });
  const env = { PATH: project.dir, HOME: project.dir, ...PUBLIC_TOKENS };
  const server = { apiUrl: 'https://logged-in.example/api/v3', host: 'logged-in.example' };

  expect([await findToken(server, env), await findToken(server, env)]).toEqual([server.host, server.host]);
  expect(project.read('asked')).toBe('\n');
  expect(tokenAdvice(server, env)).toBe(
    'Set GH_ENTERPRISE_TOKEN or run `gh auth login --hostname logged-in.example`',
  );
});
