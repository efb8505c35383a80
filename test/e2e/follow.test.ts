import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { draft, drafted, prints } from '../support/crew.js';
import { calls, ownSandbox, sharedSandbox, until } from '../support/e2e.ts';
import { OPTIONS, onGitHub } from '../support/following.ts';
import { declines } from '../support/repair.ts';

const sandbox = sharedSandbox();

function openPull(github, files) {
  github.push('topic', files);
  return github.pulls.add({ head: 'topic', base: 'main', title: 'A topic' });
}

test('a pipeline with --merge repairs its CI, and ends when the base is green after the merge', async () => {
  const { project, remote, github, ralph } = await onGitHub(sandbox, {
    plan: draft(drafted('T1')),
    'build-T1': 'echo TODO > T1.txt',
    'build-ci': 'echo done > T1.txt',
  });
  github.issues.add({ title: 'Make it', body: 'Please.' });
  const result = await ralph('pipeline', 'start', '--issue', '1', '--autonomous', '--merge', ...OPTIONS);

  expect(result.code, result.output).toBe(0);
  expect(result.stdout).toMatch(
    /Running the failed checks again.*Repairing the CI failure.*Watching the CI.*Merged\./s,
  );
  expect([remote('show', 'main:T1.txt'), github.issues.get(1).state]).toEqual(['done', 'closed']);
  expect(project.note('prompt-build-ci')).toMatch(/lint.*1:TODO/s);
  expect((await ralph('pipeline', 'status')).stdout).toMatch(/Following +Merged\./);
  expect(project.git('branch', '--list', 'ralph/pr-*')).toBe('');
});

test("a repair that deletes the failing test is refused, and a person's fix is then merged", async () => {
  const { project, remote, github, ralph, said } = await onGitHub(sandbox, {
    'build-ci': 'rm test/sum.test.js',
  });
  const { number, sha } = openPull(github, { 'sum.js': 'module.exports = (a, b) => a - b;\n' });
  const result = await ralph(
    'pipeline',
    'follow',
    String(number),
    '--merge',
    '--max-attempts',
    '1',
    ...OPTIONS,
  );

  expect([result.code, remote('rev-parse', 'topic')], result.output).toEqual([1, sha]);
  expect(await until(() => said(number, 'need')[0])).toMatch(/could not repair these checks: .*test/);
  github.push('topic', { 'sum.js': 'module.exports = (a, b) => b + a;\n' });
  await until(() => github.pulls.get(number).mergeCommit);
  expect([calls(project), said(number, 'need').length]).toEqual([['build-ci'], 1]);
});

test('each kind of comment gets one reply, through an outage, a reboot and a lost database', async () => {
  const own = ownSandbox();
  const { project, github, ralph, said } = await onGitHub(own, {
    build: `case "\${prompt##*What you are to answer}" in
      *Typo*) echo fixed > topic.txt;;
      *Faster*) ${prints({ question: 'How much faster?' })};;
      *) ${declines('It is needed.')};;
    esac`,
  });
  const { number } = openPull(github, { 'topic.txt': 'tpyo\n' });
  project.git('fetch', '--quiet');
  project.git('switch', '--quiet', 'topic');
  expect((await ralph('pipeline', 'follow', '--detach', ...OPTIONS)).code).toBe(0);
  const followed = async () => (await ralph('pipeline', 'list', '--json')).json().pullRequests[0];
  await until(async () => (await followed()).activity === 'awaiting_merge');

  github.server.fail(/GET .*\/reviews$/, { status: 502, times: 3 });
  await until(async () => /502/.test((await followed()).trouble));
  await ralph('engine', 'stop');
  expect((await followed()).trouble).toContain('ralph watchdog');
  for (const suffix of ['', '-wal', '-shm'])
    rmSync(join(own.env.RALPH_HOME, `engine/temporal.db${suffix}`), { force: !!suffix });
  github.comments.add(number, 'Faster, please.');
  github.comments.review(number, {
    state: 'COMMENTED',
    body: 'Drop the file.',
    lines: [{ path: 'topic.txt', line: 1, body: 'Typo' }],
  });
  // The reply is posted, and its answer is lost.
  github.server.fail(/POST .*\/replies$/, { status: 502, applied: true });
  expect((await ralph('watchdog')).stdout).toContain('has no worker');

  await until(async () => (await followed()).needsPerson, 'the question');
  expect(
    said(number, 'reply')
      .map((body) => /Done in|How much faster|It is needed/.exec(body)[0])
      .sort(),
  ).toEqual(['Done in', 'How much faster', 'It is needed']);
  expect(calls(project).filter((name) => name.startsWith('build'))).toHaveLength(3);
  expect((await ralph('pipeline', 'follow', '--stop')).code).toBe(0);
  await until(async () => (await own.engine()).workerPids.length === 0);
});

test('what cannot be followed is refused, with the next step', async () => {
  const { project, github, ralph } = await onGitHub(sandbox);
  github.issues.add({ title: 'An issue' });
  github.issues.close(openPull(github, { 'a.txt': '' }).number);
  const refusals = [
    [['follow'], /no open pull request/],
    [['follow', '1'], /is an issue.*--issue 1 --follow/s],
    [['follow', '2'], /is closed/],
    [['follow', '9'], /no pull request 9/],
    [['follow', 'https://github.com/other/app/pull/2'], /clone of me\/app/],
    [['follow', '2', '--stop'], /not following/],
    [['start', 'Do it', '--follow', '--pr-per-parent'], /not a stack/],
  ];
  for (const [args, message] of refusals)
    expect(await ralph('pipeline', ...args)).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(message),
    });
  const noToken = await project.ralph(['backlog', 'start', '--label', 'ralph'], {
    env: { GITHUB_API_URL: github.env.GITHUB_API_URL },
  });
  expect(noToken.stderr).toMatch(/no token/);
});
