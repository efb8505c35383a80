import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { plan, until } from '../test/support/sandbox.js';
import { APPROVES, compare, ratioRow, succeeded, timed } from './measure.js';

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
const ids = (count) => Array.from({ length: count }, (_, index) => `T${index + 1}`);

/** The run time of an ideal scheduler: no overhead, every duration known, longest remaining path first. */
function idealSeconds(tasks, agents) {
  const path = new Map();
  for (const { id, seconds } of tasks.toReversed()) {
    const after = tasks.filter(({ dependsOn }) => dependsOn.includes(id)).map((task) => path.get(task.id));
    path.set(id, seconds + Math.max(0, ...after));
  }
  const ends = new Map();
  for (let now = 0; ends.size < tasks.length; now++) {
    const free = agents - [...ends.values()].filter((end) => end > now).length;
    const ready = tasks.filter(
      ({ id, dependsOn }) => !ends.has(id) && dependsOn.every((other) => ends.get(other) <= now),
    );
    for (const { id, seconds } of ready.sort((a, b) => path.get(b.id) - path.get(a.id)).slice(0, free))
      ends.set(id, now + seconds);
  }
  return Math.max(...ends.values());
}

async function wallTime(sandbox, files, args) {
  succeeded(await sandbox.ralph(['engine', 'start']));
  const once = () => {
    const project = sandbox.project(files);
    return timed(async () => succeeded(await project.ralph(args)));
  };
  return (await compare(3, [once]))[0];
}

export async function graph(sandbox) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed: 1, numRuns: 200 });
  const random = (below) => numbers.pop() % below;
  const tasks = ids(40).map((id, index) => ({
    id,
    seconds: 2 + random(7),
    dependsOn: [...new Set(Array.from({ length: index && random(3) }, () => `T${1 + random(index)}`))],
  }));
  const sizeOf = (seconds) => (seconds < 4 ? 'S' : seconds < 7 ? 'M' : 'L');
  const files = plan(...tasks.map(({ seconds, ...task }) => ({ ...task, size: sizeOf(seconds) })));
  const script = `case $RALPH_TASK_ID in ${tasks.map(({ id, seconds }) => `${id}) sleep ${seconds};;`).join(' ')} esac`;
  const times = [await wallTime(sandbox, files, run(8, script, 'true')), idealSeconds(tasks, 8) * 1000];
  return [ratioRow('A random graph of 40 tasks, 8 agents', times, 'a schedule with no overhead', 1.15)];
}

export async function slowCheck(sandbox) {
  const elapsed = await wallTime(sandbox, plan(...ids(16)), run(4, 'sleep 3', 'sleep 3'));
  return [ratioRow('16 tasks of 3 s with a 3 s check, 4 agents', [elapsed, 24_000], 'the ideal', 1.3)];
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
