import { expect, test } from 'vitest';
import { startTeamRun } from '../../client/index.ts';
import { useEnvironmentOf } from '../support/api.ts';
import { CREW, says } from '../support/crew.js';
import { calls, until } from '../support/e2e.ts';
import { comment, declines, personPushes, roundOn, SUM } from '../support/repair.ts';
import { sharedTeam } from './support.ts';

const { team, worker } = sharedTeam();

test("a round on a pull request merges, answers and pushes on a team's workers", async () => {
  const project = says(team.project(SUM), {
    build: "printf 'one\\ntopic\\nmain\\n' > words.txt",
    'build-c1': 'hold; touch c1.txt',
    'build-c2': declines('It is needed.'),
  });
  const { remote } = project;
  personPushes(project, 'topic', { 'words.txt': 'one\ntopic\n' }, 'main');
  const main = personPushes(project, 'main', { 'words.txt': 'one\nmain\n' });
  await Promise.all(['one', 'two'].map((name) => worker(project, { name })));
  useEnvironmentOf(project);
  const round = roundOn(remote, 1, { merge: true, tasks: [comment('c1'), comment('c2')] });
  const start = () =>
    startTeamRun({ cwd: project.dir, agentCommand: CREW[1], ...round }, {}, { say() {}, submitted() {} });

  const { checkout } = await start();
  await project.noted('holding');
  const theirs = personPushes(project, 'topic', { 'theirs.txt': '' });
  project.release();
  const ended = await project.ralph(['attach']);
  expect(ended.code, ended.output).toBe(0);

  const { repair } = checkout.snapshot.read().state.pipeline;
  expect(repair).toMatchObject({
    pushed: remote('rev-parse', 'topic'),
    mergeFailure: null,
    tasks: [{ outcome: 'committed', commit: remote('rev-parse', 'topic^') }, { outcome: 'declined' }],
  });
  expect(remote('rev-parse', 'topic^2', 'topic~2^2')).toBe(`${theirs}\n${main}`);
  expect(remote('diff', '--name-only', 'main', 'topic')).toBe('c1.txt\ntheirs.txt\nwords.txt');
  await until(() => remote('branch', '--list', 'ralph/*') === '');
  const paid = calls(project);
  expect([(await start()).joined, calls(project)]).toEqual([true, paid]);
  expect((await project.ralph(['status'])).stdout).toMatch(/2\/3 tasks done.*Pushed/s);
});
