import { statSync } from 'node:fs';
import { join } from 'node:path';
import { plan, Sandbox } from '../test/support/sandbox.js';
import { compare, ratioRow, succeeded, timed, timeRow } from './measure.js';

const TASKS = 40;
const FILES = {
  'agent.sh': '#!/bin/sh\ncat >/dev/null\necho done > "$RALPH_TASK_ID.txt"\n',
  'check.sh': '#!/bin/sh\nls ./*.sh >/dev/null\n',
};
const RUN = ['run', '--all', '--json', '--agent-command', './agent.sh', '--verify', './check.sh'];
const ids = (count) => Array.from({ length: count }, (_, index) => `T${index + 1}`);

export async function perTask(sandbox) {
  const ralph = async () => {
    const result = succeeded(await sandbox.project({ ...FILES, ...plan(...ids(TASKS)) }).ralph(RUN));
    // From the start of the first task to the end of the run; the cold start has a row of its own.
    const events = result.events();
    return (
      (Date.parse(events.at(-1).timestamp) - Date.parse(result.events('iteration')[0].timestamp)) / TASKS
    );
  };
  const bare = async () => {
    const loop = `for id in ${ids(TASKS).join(' ')}; do echo "Do $id" | RALPH_TASK_ID=$id ./agent.sh && ./check.sh && git add -A && git commit -qm $id || exit; done`;
    const project = sandbox.project(FILES);
    return (
      (await timed(async () => succeeded(await project.ralph([loop], { command: ['sh', '-c'] })))) / TASKS
    );
  };
  return [ratioRow('Time per task', await compare(5, [ralph, bare]), 'a bare shell loop', 20)];
}

export async function coldStart() {
  const once = async () => {
    const sandbox = new Sandbox();
    const project = sandbox.project({
      ...FILES,
      'agent.sh': '#!/bin/sh\ntouch "$NOTES/began" x\n',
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
