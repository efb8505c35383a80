import { setTimeout as sleep } from 'node:timers/promises';
import { startGitHub } from '../demo/github/index.js';
import { addRemote } from '../test/support/github.js';
import { until } from '../test/support/sandbox.js';
import { succeeded } from './measure.js';

const HOURLY_LIMIT = 5000;
const DEFAULT_POLLS_PER_HOUR = 120;

/** Follows green pull requests that wait for a person, and returns once all of them are idle. */
async function idlePulls(sandbox, count, poll) {
  const project = sandbox.project({ 'a.txt': '' });
  const github = await startGitHub({ repository: addRemote(project).path, ci: 'true', env: sandbox.env });
  const env = { ...github.env, RALPH_GITHUB_POLL: poll };
  for (let index = 0; index < count; index++) {
    github.push(`topic-${index}`, { [`${index}.txt`]: '' });
    const { number } = github.pulls.add({ head: `topic-${index}`, base: 'main', title: `Topic ${index}` });
    github.comments.review(number, { state: 'APPROVED', body: 'Good.' });
    const args = [
      'pipeline',
      'follow',
      String(number),
      '--detach',
      '--agent-command',
      'false',
      '--verify',
      'true',
    ];
    succeeded(await project.ralph(args, { env }));
  }
  const followed = async () => (await project.ralph(['pipeline', 'list', '--json'])).json().pullRequests;
  await until(async () => (await followed()).every(({ activity }) => activity === 'awaiting_merge'));
  const polls = () => github.server.requests.filter(({ path }) => /\/pulls\/\d+$/.test(path)).length;
  return { github, polls };
}

export async function idlePullRequests(sandbox) {
  const { github, polls } = await idlePulls(sandbox, 50, '5s');
  const before = { polls: polls(), charged: github.server.charged, requests: github.server.requests.length };
  await sleep(60_000);
  const perHour = (count) => Math.round((count / (polls() - before.polls)) * 50 * DEFAULT_POLLS_PER_HOUR);
  const charged = perHour(github.server.charged - before.charged);
  const all = perHour(github.server.requests.length - before.requests);
  await github.close();
  return [
    {
      name: "50 idle pull requests, against a token's 5,000 requests an hour",
      measured: `${charged} that count, and ${all} answered "not modified"`,
      target: `${HOURLY_LIMIT / 5}`,
      met: charged < HOURLY_LIMIT / 5,
    },
  ];
}

export async function manyPolls(sandbox) {
  const { github, polls } = await idlePulls(sandbox, 20, '10ms');
  const { address } = await sandbox.engine();
  const events = async () => {
    const listed = await sandbox.temporal('workflow', 'list', '--output', 'json', '--address', address);
    const lengths = [];
    for (const { execution } of JSON.parse(listed)) {
      const described = await sandbox.temporal(
        'workflow',
        'describe',
        '-w',
        execution.workflowId,
        '-o',
        'json',
        '--address',
        address,
      );
      lengths.push(Number(JSON.parse(described).workflowExecutionInfo.historyLength));
    }
    return Math.max(...lengths);
  };
  const before = { polls: polls(), events: await events() };
  while (polls() - before.polls < 1000) await sleep(2000);
  const after = await events();
  await github.close();
  return [
    {
      name: 'The longest history after 1,000 polls',
      measured: `${after} events, ${after - before.events} more than before them`,
      target: '5000 events',
      met: after <= 5000,
    },
  ];
}
