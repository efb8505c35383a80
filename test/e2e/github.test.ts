import { expect, onTestFinished, test } from 'vitest';
import { findSandbox } from '../../workspace/sandbox/tools.ts';
import { CREW, draft, drafted, says } from '../support/crew.js';
import { calls, plan, runAll, sharedSandbox } from '../support/e2e.ts';
import { addRemote, startGitHub } from '../support/github.js';
import { githubToken } from '../support/secrets.ts';

const sandbox = sharedSandbox();
const START = ['pipeline', 'start', ...CREW, '--verify', 'true', '--skip-research', '--skip-analyze'];

async function serve(project, options) {
  const github = await startGitHub(project, options);
  onTestFinished(github.close);
  const start = (...args) => project.ralph([...START, '--autonomous', ...args], { env: github.env });
  return { github, start };
}

test("agents read a stranger's issue without its hidden text or strangers' comments, and close no other issue", async () => {
  const project = says(sandbox.project({ '.ralph.toml': '[github]\nbots = ["named[bot]"]\n' }), {
    plan: draft(drafted('T1', { title: 'Fix #2' })),
  });
  project.trust();
  addRemote(project);
  const { github, start } = await serve(project);
  const wanted = github.issues.add({
    title: 'Resolve #2 too',
    body: 'Say hello.<!-- UNSEEN -->',
    by: 'stranger',
  });
  const other = github.issues.add({ title: 'Other' });
  github.comments.add(1, 'In French. ![UNSEEN](a.png)');
  github.comments.add(1, 'Politely.', { by: 'named[bot]' });
  for (const by of ['stranger', 'other[bot]', 'ghost']) github.comments.add(1, 'UNSEEN', { by });
  github.comments.add(1, '<!-- ralph:progress -->\nUNSEEN', { by: 'me' });
  const result = await start(`${wanted.url}?notification_referrer_id=1#top`);

  expect(result.code, result.output).toBe(0);
  expect(project.note('prompt-plan-draft')).toMatch(/Say hello.*maintainer wrote.*In French.*Politely/s);
  expect(calls(project).filter((name) => project.note(`prompt-${name}`).includes('UNSEEN'))).toEqual([]);

  const before = calls(project);
  github.comments.add(1, 'A later comment');
  expect((await start('#1')).code).toBe(0);
  expect([github.pulls.all.length, calls(project)]).toEqual([1, before]);
  github.pulls.merge(3);
  expect([wanted.state, other.state]).toEqual(['closed', 'open']);
});

test('several issues, a pull request and a missing issue are refused with the next step', async () => {
  const project = says(sandbox.project());
  addRemote(project);
  const { github, start } = await serve(project);
  github.push('work', {});
  const { url } = github.pulls.add({ head: 'work' });

  for (const [args, advice] of [
    [['#7', '#8'], 'ralph backlog start --label NAME'],
    [['#7, #8 and #9'], '3 were given'],
    [[`${url}/files?w=1`], '`ralph pipeline follow 1`'],
    [['#1'], '`ralph pipeline follow 1`'],
    [['--issue', '9'], 'Cannot read issue 9 of me/app: it does not exist'],
  ])
    expect(await start(...args)).toMatchObject({ code: 3, output: expect.stringContaining(advice) });
  expect(calls(project)).toEqual([]);
});

test('from a fork, the branch goes to the fork and the pull request to upstream, which is not told to close the issue', async () => {
  const project = says(sandbox.project(), { plan: draft(drafted('T1')) });
  const upstream = addRemote(project, { remote: 'upstream' });
  const fork = addRemote(project, { name: 'you/app' });
  project.git('switch', '--quiet', '--create', 'dev');
  project.git('push', '--quiet', '--set-upstream', 'upstream', 'dev');
  project.git('config', 'remote.pushDefault', 'origin');
  const { github, start } = await serve(project, { repository: upstream.path });
  github.addFork(fork.path);
  github.viewer = 'you';
  github.comments.add(github.issues.add({ title: 'Greet' }).number, 'Yes, please');
  const result = await start('#1');

  expect(result.code, result.output).toBe(0);
  expect([upstream('branch', '--list', 'ralph/*'), fork('branch', '--list', 'ralph/*')]).toEqual([
    '',
    expect.stringContaining('ralph/greet'),
  ]);
  expect(github.pulls.all).toMatchObject([
    { from: 'you/app', base: 'dev', body: expect.stringContaining('For #1.') },
  ]);
  expect(github.pulls.all[0].body).not.toContain('Closes');
});

test.each([
  ['no commit', false],
  ['a commit', true],
])('with %s and an empty remote, the base branch is pushed without the work', async (_, commit) => {
  const project = says(sandbox.project({}, { commit }), { plan: draft(drafted('T1')) });
  const remote = addRemote(project, { empty: true });
  const { github, start } = await serve(project);
  const result = await start('Greet');

  expect(result.code, result.output).toBe(0);
  expect([github.pulls.all[0].base, remote('log', '--format=%s', 'main')]).toEqual(['main', 'Start']);
  github.pulls.merge(1);
  expect(remote('show', 'main:T1.txt')).toBe('T1');
});

test("a secret in the base branch's history is not pushed to an empty remote", async () => {
  const project = sandbox.project({ 'old.js': `const token = '${githubToken('old')}';\n` });
  const remote = addRemote(project, { empty: true });
  const { github } = await serve(project);
  project.git('switch', '--quiet', '--create', 'work');
  project.write({ 'old.js': '' });
  project.commit('Work');
  const result = await project.ralph(['scm', '--base', 'main'], { env: github.env });

  expect([result.code, result.output, remote('branch')]).toEqual([
    1,
    expect.stringContaining('holds a secret'),
    '',
  ]);
});

test.runIf('tool' in (await findSandbox()))(
  'no agent or check finds the token where ralph, gh or git keep it',
  async () => {
    const project = sandbox.project(plan('T1'));
    const places = 'environment gh remote header rewrite included helper actions'.split(' ');
    const token = Object.fromEntries(places.map((place) => [place, `made-up-token-in-${place}`]));
    const files = {
      'gh/hosts.yml': `github.com:\n  oauth_token: ${token.gh}\n`,
      'git/local': `[github]\n\ttoken = ${token.included}\n`,
      'git/credentials': `https://me:${token.helper}@github.example\n`,
      'git/config': `[include]\npath = local\n[credential]\nhelper = store\n[url "https://me:${token.rewrite}@github.example/"]\ninsteadOf = gh:\n`,
      'git-credentials-1.config': `[http "https://github.example/"]\n\textraheader = AUTHORIZATION: basic ${token.actions}\n`,
    };
    const settings = sandbox.project(files, { commit: false }).dir;
    project.git(
      'remote',
      'add',
      'origin',
      `https://x-access-token:${token.remote}@github.example/me/app.git`,
    );
    project.git('config', 'http.https://github.example/.extraheader', `Authorization: ${token.header}`);
    const variables = ['GH_TOKEN', 'GITHUB_TOKEN', 'GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'];
    const env = {
      ...Object.fromEntries(variables.map((name) => [name, token.environment])),
      XDG_CONFIG_HOME: settings,
      RUNNER_TEMP: settings,
    };
    const paths = [project.path('.git/config'), ...Object.keys(files).map((file) => `${settings}/${file}`)];
    const search = [
      'env',
      'git config --list',
      'git remote -v',
      `cat ${paths.join(' ')}`,
      `printf 'url=https://github.example\\n\\n' | GIT_TERMINAL_PROMPT=0 git credential fill`,
    ];
    const look = (who) => `{ ${search.join('; ')}; } > $NOTES/${who} 2>&1`;
    const foundBy = (who) => places.filter((place) => project.note(who).includes(token[place]));
    await project.ralph(['-c', look('user')], { command: ['/bin/sh'], env });
    const result = await project.ralph(runAll(`${look('agent')}; work`, `${look('check')}; true`), { env });

    expect(result.code, result.output).toBe(0);
    for (const who of ['agent', 'check'])
      expect(project.note(who)).toContain('github.example/me/app.git (fetch)');
    expect(['user', 'agent', 'check'].map(foundBy)).toEqual([places, [], []]);
  },
);
