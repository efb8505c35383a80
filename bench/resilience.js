import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { plan } from '../test/support/sandbox.js';
import { APPROVES, compare, median, ratioRow, succeeded, timed, timeRow } from './measure.js';

const HOLD = 'echo $$ >> "$NOTES/calls"; until [ -e "$NOTES/go" ]; do sleep 0.01; done; touch x';
const run = (agent, check = 'true') => [
  'run',
  '--all',
  '--json',
  '--agent-command',
  `${APPROVES}; ${agent}`,
  '--verify',
  check,
];

export async function workerDeath(sandbox) {
  const once = async () => {
    const project = sandbox.project(plan('T1'));
    const running = project.start(run(HOLD, '[ ! -e x ] || echo yes > "$NOTES/checked"'));
    await project.noted('calls');
    const { workerPids } = await sandbox.engine();
    const elapsed = await timed(async () => {
      for (const pid of workerPids) process.kill(pid, 'SIGKILL');
      project.release();
      await project.noted('checked');
    });
    succeeded(await running.done);
    if (project.note('calls').includes('\n')) throw new Error('The agent ran twice.');
    return elapsed;
  };
  return [timeRow("From a worker's death to the next step", (await compare(7, [once]))[0], 3000)];
}

/** The pid and the resident size in kB of these processes and all their descendants. */
function processTree(roots) {
  const all = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/).map(Number));
  const pids = new Set(roots);
  for (const parent of pids) for (const [pid, ppid] of all) if (ppid === parent) pids.add(pid);
  return all.filter(([pid]) => pids.has(pid)).map(([pid, , rss]) => ({ pid, rss }));
}

/** Five tasks land, and then the sixth task's agent sleeps. No terminal is attached. */
export async function waitingMemory(sandbox) {
  const project = sandbox.project(plan('T1', 'T2', 'T3', 'T4', 'T5', 'T6'));
  const agent = 'touch $RALPH_TASK_ID; [ $RALPH_TASK_ID != T6 ] || { echo $$ > "$NOTES/calls"; sleep 600; }';
  succeeded(await project.ralph([...run(agent), '--detach']));
  await project.noted('calls');
  await sleep(30_000);
  const { serverPid, supervisorPids, workerPids } = await sandbox.engine();
  const processes = processTree([serverPid, ...supervisorPids, ...workerPids]);
  const megabytes = (sizeOf) => Math.round(processes.reduce((sum, one) => sum + sizeOf(one), 0) / 1024);
  const resident = megabytes(({ rss }) => rss);
  const rows = [
    {
      name: "All of ralph's processes while a run waits, as the sum of resident sizes",
      measured: `${resident} MB`,
      target: '300 MB',
      met: resident <= 300,
    },
  ];
  // A resident size includes the mapped pages of programs, so the sum counts Node's three times. Only Linux
  // says how much memory the processes take together.
  const mapOf = (pid) => `/proc/${pid}/smaps_rollup`;
  if (!existsSync(mapOf('self'))) return rows;
  const proportional = megabytes(({ pid }) =>
    Number(/^Pss:\s+(\d+)/m.exec(readFileSync(mapOf(pid), 'utf8'))[1]),
  );
  return [...rows, { name: 'The same, with shared pages counted once', measured: `${proportional} MB` }];
}

export async function stopNow(sandbox) {
  const stopping = (prefix) => async () => {
    const project = sandbox.project(plan('T1'));
    const running = project.start(run(prefix + HOLD));
    await project.noted('calls');
    const elapsed = await timed(async () => succeeded(await project.ralph(['stop', '--now'])));
    await running.done;
    return elapsed;
  };
  const [obeying, ignoring] = await compare(5, [stopping(''), stopping("trap '' TERM; ")]);
  return [
    timeRow('`stop --now`', obeying, 1000),
    timeRow('`stop --now`, the agent ignoring SIGTERM', ignoring, 4000),
  ];
}

const TASKS = 1000;

export async function longRun(sandbox) {
  const project = sandbox.project(plan(...Array.from({ length: TASKS }, (_, index) => `T${index + 1}`)));
  const running = project.start(run('echo $RALPH_TASK_ID > last; echo $RALPH_TASK_ID > "$NOTES/task"'));
  await project.noted('task');
  const { workerPids, address } = await sandbox.engine();
  const samples = [];
  const sampling = setInterval(() => {
    const task = Number(project.note('task').slice(1));
    const rss =
      task < TASKS && execFileSync('ps', ['-o', 'rss=', '-p', workerPids.join()], { encoding: 'utf8' });
    if (rss) samples.push({ task, megabytes: Number(rss) / 1024 });
  }, 1000);
  const result = succeeded(await running.done);
  clearInterval(sampling);

  const starts = result.events('iteration').map(({ timestamp }) => Date.parse(timestamp));
  const perTask = (from) => (starts[from + 99] - starts[from]) / 99;
  const memory = (from) =>
    median(samples.filter(({ task }) => task > from && task <= from + 100).map(({ megabytes }) => megabytes));
  const listed = await sandbox.temporal(
    'workflow',
    'list',
    '--address',
    address,
    '--query',
    'WorkflowType="loop"',
    '--output',
    'json',
  );
  const longest = Math.max(...JSON.parse(listed).map(({ historyLength = 0 }) => Number(historyLength)));
  const megabytes = (value) => `${value.toFixed(0)} MB`;
  return [
    ratioRow(
      'Time per task, the last 100 of 1,000',
      [perTask(TASKS - 100), perTask(0)],
      'the first 100',
      1.3,
    ),
    ratioRow(
      "The worker's memory, the same",
      [memory(TASKS - 100), memory(0)],
      'the first 100',
      1.3,
      megabytes,
    ),
    {
      name: 'The longest history in that run',
      measured: `${longest} events`,
      target: '5000 events',
      met: longest <= 5000,
    },
  ];
}
