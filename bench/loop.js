import { statSync } from 'node:fs';
import { join } from 'node:path';
import { plan, Sandbox } from '../test/support/sandbox.js';
import { APPROVES, compare, ratioRow, succeeded, timed, timeRow } from './measure.js';

const TASKS = 40;
const FILES = {
  'agent.sh': `#!/bin/sh\n${APPROVES}\ncat >/dev/null\necho done > "$RALPH_TASK_ID.txt"\n`,
  'check.sh': '#!/bin/sh\nls ./*.sh >/dev/null\n',
};
const RUN = ['run', '--all', '--json', '--agent-command', './agent.sh', '--verify', './check.sh'];
const ids = (count) => Array.from({ length: count }, (_, index) => `T${index + 1}`);

/**
 * Measures the time per task for ralph and for a bare shell loop. `freshProject` creates a repository with
 * the given files.
 */
function perTaskTimes(freshProject, rounds, tasks) {
  const ralph = async () => {
    const result = succeeded(await freshProject({ ...FILES, ...plan(...ids(tasks)) }).ralph(RUN));
    // Measure from the start of the first task to the end of the run. The cold start is a separate benchmark.
    const [first, last] = [result.events('iteration')[0], result.events().at(-1)];
    return (Date.parse(last.timestamp) - Date.parse(first.timestamp)) / tasks;
  };
  const bare = async () => {
    const loop = `for id in ${ids(tasks).join(' ')}; do echo "Do $id" | RALPH_TASK_ID=$id ./agent.sh && ./check.sh && git add -A && git commit -qm $id || exit; done`;
    const project = freshProject(FILES);
    return (
      (await timed(async () => succeeded(await project.ralph([loop], { command: ['sh', '-c'] })))) / tasks
    );
  };
  return compare(rounds, [ralph, bare]);
}

export async function perTask(sandbox) {
  const times = await perTaskTimes((files) => sandbox.project(files), 5, TASKS);
  return [ratioRow('Time per task', times, 'a bare shell loop', 18)];
}

export async function largeRepository(sandbox) {
  const paths = Array.from(
    { length: 50_000 },
    (_, index) => `src/p${index % 50}/m${index % 1000}/f${index}.txt`,
  );
  const project = sandbox.project(Object.fromEntries(paths.map((path) => [path, `${path}\n`])), {
    commit: false,
  });
  project.git('config', 'gc.auto', '0');
  project.commit('Start');
  project.git('gc', '--quiet');
  const start = project.git('rev-parse', 'HEAD');
  const freshProject = (files) => {
    project.git('reset', '--quiet', '--hard', start);
    project.write(files);
    project.commit(`Set up ${Date.now()}`);
    return project;
  };
  return [
    ratioRow('The same with 50,000 files', await perTaskTimes(freshProject, 3, 20), 'the bare loop there', 4),
  ];
}

export async function coldStart() {
  const once = async () => {
    const sandbox = new Sandbox();
    const project = sandbox.project({
      ...FILES,
      'agent.sh': `#!/bin/sh\n${APPROVES}\ntouch "$NOTES/began" x\n`,
      ...plan('T1'),
    });
    const start = Date.now();
    succeeded(await project.ralph(RUN));
    const elapsed = statSync(join(project.notes, 'began')).mtimeMs - start;
    await sandbox.dispose();
    return elapsed;
  };
  return [timeRow('Cold start to the first agent', (await compare(5, [once]))[0], 3000)];
}

export async function status(sandbox) {
  const project = sandbox.project({ ...FILES, ...plan(...ids(TASKS)) });
  succeeded(await project.ralph(RUN));
  await sandbox.ralph(['engine', 'stop']);
  const times = await compare(21, [
    () => timed(async () => succeeded(await project.ralph(['status']))),
    () => timed(() => project.ralph(['-e', '0'], { command: [process.execPath] })),
  ]);
  return [ratioRow('`ralph status`', times, '`node -e 0`', 4)];
}
