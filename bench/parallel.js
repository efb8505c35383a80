import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { plan, until } from '../test/support/sandbox.js';
import { idealSeconds, ids, randomTasks } from './graphs.js';
import { APPROVES, compare, median, ms, ratioRow, succeeded, timed, timeRow } from './measure.js';

const run = (agents, script, check) => [
  'run',
  '--all',
  '--json',
  '--parallel',
  `${agents}`,
  '--verify',
  check,
  '--agent-command',
  `${APPROVES}; cat >/dev/null; ${script}; echo done > $RALPH_TASK_ID.txt`,
];

async function wallTime(sandbox, files, args) {
  succeeded(await sandbox.ralph(['engine', 'start']));
  const once = () => {
    const project = sandbox.project(files);
    return timed(async () => succeeded(await project.ralph(args)));
  };
  return (await compare(3, [once]))[0];
}

export async function graph(sandbox) {
  const tasks = randomTasks(40, 2, 8);
  const files = plan(...tasks.map(({ seconds, ...task }) => task));
  const script = `case $RALPH_TASK_ID in ${tasks.map(({ id, seconds }) => `${id}) sleep ${seconds};;`).join(' ')} esac`;
  const times = [await wallTime(sandbox, files, run(8, script, 'true')), idealSeconds(tasks, 8) * 1000];
  return [ratioRow('A random graph of 40 tasks, 8 agents', times, 'a schedule with no overhead', 1.15)];
}

export async function slowCheck(sandbox) {
  succeeded(await sandbox.ralph(['engine', 'start']));
  const sinceFirstAgent = [];
  const once = async () => {
    const project = sandbox.project(plan(...ids(16)));
    const start = Date.now();
    const result = succeeded(await project.ralph(run(4, 'sleep 3', 'sleep 3')));
    sinceFirstAgent.push(Date.now() - Date.parse(result.events('iteration')[0].timestamp));
    return Date.now() - start;
  };
  const [elapsed] = await compare(3, [once]);
  return [
    timeRow('16 tasks of 3 s with a 3 s check, 4 agents; the ideal is 15 s', elapsed, 19_000),
    { name: 'The same, without the check before the first agent', measured: ms(median(sinceFirstAgent)) },
  ];
}

/** The first task ends only when all the others have landed, so the run finishes only if it never waits for that task. */
export async function endlessTask(sandbox, count = 2000) {
  const project = sandbox.project(plan(...ids(count)));
  const script = '[ $RALPH_TASK_ID != T1 ] || until [ -e "$NOTES/go" ]; do echo working; sleep 2; done';
  const running = project.start(run(8, script, 'true'), { env: { RALPH_AGENT_TIMEOUT: '24h' } });
  const endedCount = () => running.stdout.split('"event":"iteration_done"').length - 1;
  for (let ended = 0; ended < count - 1; ended = endedCount()) {
    await sleep(1000);
    await until(() => endedCount() > ended);
  }
  project.release();
  const events = succeeded(await running.done).events();
  let [started, ended, fewest] = [0, 0, Number.POSITIVE_INFINITY];
  for (const { event } of events) {
    if (event === 'iteration') started++;
    // The slots are still filling at first, and at the end no task is left for them.
    if (event === 'iteration_done' && ++ended > 20 && started < count)
      fewest = Math.min(fewest, started - ended);
  }
  return [
    {
      name: `${count} tasks with one that never ends, 8 agents`,
      measured: `the other ${count - 1} landed, and at least ${fewest} of the 16 slots were always in use`,
    },
  ];
}

export async function crowd(sandbox) {
  const project = sandbox.project(plan(...ids(64)));
  const script = 'echo >> "$NOTES/began" x; until [ -e "$NOTES/go" ]; do echo working; sleep 0.5; done';
  const running = project.start(run(32, script, 'true'));
  await project.noted('began');
  const { workerPids } = await sandbox.engine();
  let peak = 0;
  const sampling = setInterval(() => {
    const rss = execFileSync('sh', ['-c', `ps -o rss= -p ${workerPids[0]} || true`], { encoding: 'utf8' });
    peak = Math.max(peak, Number(rss) / 1024);
  }, 200);
  await until(() => project.note('began').split('\n').length === 32);
  setTimeout(() => project.release(), 10_000);
  succeeded(await running.done);
  clearInterval(sampling);
  return [
    {
      name: "The worker's peak memory with 32 agents",
      measured: `${peak.toFixed(0)} MB`,
      target: '400 MB',
      met: peak <= 400,
    },
  ];
}
