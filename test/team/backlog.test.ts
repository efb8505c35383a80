import { expect, onTestFinished, test } from 'vitest';
import { openDashboard } from '../support/browser.js';
import { draft, drafted, says } from '../support/crew.js';
import { calls, until } from '../support/e2e.ts';
import { CI, OPTIONS, PLANS_ONE_TASK } from '../support/following.ts';
import { startGitHub } from '../support/github.js';
import { SUM } from '../support/repair.ts';
import { sharedTeam } from './support.ts';

const { team, worker } = sharedTeam();

async function onWorkers(scripts, names) {
  const project = says(team.project(SUM), scripts);
  const github = await startGitHub(project, {
    repository: project.remote('rev-parse', '--absolute-git-dir'),
    ci: CI,
  });
  onTestFinished(github.close);
  const env = { ...github.env, RALPH_GITHUB_POLL: '1s' };
  const workers = await Promise.all(names.map((name) => worker(project, { name, env })));
  return { project, github, workers, ralph: (...args) => project.ralph([...args, '--remote'], { env }) };
}

test('two hosts work through a backlog, take each issue once, and go on when one of them is lost', async () => {
  const scripts = { plan: PLANS_ONE_TASK, 'build-I1': 'echo TODO > I1.txt', 'build-ci': 'echo one > I1.txt' };
  const { project, github, workers, ralph } = await onWorkers(scripts, ['one', 'two']);
  github.rules.approvals = 1;
  for (const number of [1, 2]) github.issues.add({ title: `Build I${number}`, labels: ['ralph'] });
  const starts = await Promise.all(
    [1, 2].map(() => ralph('backlog', 'start', '--label', 'ralph', '--merge', ...OPTIONS)),
  );
  expect(
    starts.map(({ code }) => code),
    starts[0].output,
  ).toEqual([0, 0]);

  const issues = async () => (await ralph('backlog', 'status', '--json')).json().issues;
  const allSay = async (pattern) => (await issues()).every(({ summary }) => pattern.test(summary));
  await until(() => allSay(/CI is green/), 'two green pull requests', 200_000);
  const dashboard = await openDashboard(project);
  onTestFinished(dashboard.close);
  const { origin, search } = new URL(dashboard.url);
  const shown = await until(async () => {
    const { standing } = await (await fetch(`${origin}/api/updates${search}`)).json();
    return standing.backlog && standing;
  });
  expect([shown.backlog.issues.length, shown.pulls.map(({ number }) => number).sort()]).toEqual([
    2,
    github.pulls.all.map(({ number }) => number),
  ]);
  workers[0].child.kill('SIGKILL');
  for (const { number } of github.pulls.all) github.comments.review(number, { state: 'APPROVED' });
  await until(
    () => [1, 2].every((number) => /merged/.test(github.comments.on(number)[0].body)),
    'two merges',
    200_000,
  );

  expect([
    github.pulls.all.length,
    project.remote('show', 'main:I1.txt'),
    project.remote('show', 'main:I2.txt'),
  ]).toEqual([2, 'one', 'I2']);
  expect(
    calls(project)
      .filter((name) => /^(?:plan|build)/.test(name))
      .sort(),
  ).toEqual(['build-I1', 'build-I2', 'build-ci', 'plan-draft', 'plan-draft']);
  expect(project.remote('branch', '--list', 'ralph/pr-*')).toBe('');
  const stopped = await fetch(`${origin}/api/stop_backlog${search}`, { method: 'POST', body: '{}' });
  expect((await stopped.json()).message).toContain('has stopped');
  expect((await ralph('backlog', 'stop')).stdout).toContain('No backlog is running');
  expect((await ralph('backlog', 'status', '--json')).json().state).toBe('stopped');
}, 480_000);

test("a team's pipeline follows and merges its pull request", async () => {
  const { project, github, ralph } = await onWorkers({ plan: draft(drafted('T1')) }, ['one']);
  const result = await ralph(
    'pipeline',
    'start',
    'Make it',
    '--autonomous',
    '--skip-research',
    '--skip-analyze',
    '--merge',
    ...OPTIONS,
  );

  expect([result.code, github.pulls.all[0].mergeCommit], result.output).toEqual([
    0,
    project.remote('rev-parse', 'main'),
  ]);
});
