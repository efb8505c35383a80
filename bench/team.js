import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { plan } from '../test/support/sandbox.js';
import { Team } from '../test/support/team.js';
import { APPROVES, succeeded, timed } from './measure.js';

const TASKS = 24;
const SLOTS = 2;
const AGENT_SECONDS = 15;
const TARGET = 2.5;

/** Counts the history events of a workflow, its continue-as-new runs and all their children. */
async function eventsOf(team, workflowId) {
  const listed = await team.temporal(
    'workflow',
    'list',
    '-o',
    'json',
    '--query',
    `WorkflowId STARTS_WITH '${workflowId}'`,
  );
  return JSON.parse(listed).reduce((sum, { historyLength }) => sum + Number(historyLength), 0);
}

async function runOn(team, workers) {
  const project = team.project(plan(...Array.from({ length: TASKS }, (_, index) => `T${index + 1}`)));
  const trace = join(project.notes, 'trace');
  const started = [];
  for (let n = 0; n < workers; n++)
    started.push(await team.worker(project, { slots: SLOTS, env: { GIT_TRACE: trace } }));
  const agent = [
    '--agent-command',
    `${APPROVES}; sleep ${AGENT_SECONDS}; echo x > $RALPH_TASK_ID.txt`,
    '--verify',
    'true',
  ];
  let result;
  const elapsed = await timed(async () => {
    result = succeeded(
      await project.ralph([
        'run',
        '--all',
        '--remote',
        '--json',
        '--parallel',
        String(workers * SLOTS),
        ...agent,
      ]),
    );
  });
  for (const { child } of started) child.kill('SIGKILL');
  if (project.landedOn().length !== TASKS) throw new Error('Not every task has landed once.');
  const count = (command) => readFileSync(trace, 'utf8').split(`built-in: git ${command} `).length - 1;
  const events = await eventsOf(team, result.events('started')[0].workflowId);
  return { elapsed, events, pushes: count('push'), fetches: count('fetch') };
}

export async function hosts() {
  const team = new Team();
  try {
    await team.start();
    const [one, three] = [await runOn(team, 1), await runOn(team, 3)];
    const ratio = one.elapsed / three.elapsed;
    const each = (total) => (total / TASKS).toFixed(1);
    const seconds = ({ elapsed }) => `${(elapsed / 1000).toFixed(0)} s`;
    return [
      {
        name: `Three workers against one, ${TASKS} tasks of ${AGENT_SECONDS} s`,
        measured: `${seconds(three)}, ${ratio.toFixed(2)}× the throughput of one (${seconds(one)})`,
        target: `${TARGET}×`,
        least: true,
        met: ratio >= TARGET,
      },
      {
        name: 'For each of those tasks, on three workers',
        measured: `${each(three.events)} history events, ${each(three.pushes)} pushes, ${each(three.fetches)} fetches`,
      },
    ];
  } finally {
    await team.dispose();
  }
}
