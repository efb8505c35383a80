// These cases count runs and calls, so the machine's load does not change their results.
import { plan } from '../test/support/sandbox.js';
import { APPROVES, succeeded } from './measure.js';

const ids = (count) => Array.from({ length: count }, (_, index) => `T${index + 1}`);
const linesIn = (project, note) => project.note(note).split('\n').length;
const RUN = ['run', '--all', '--agent-command', './agent.sh'];

export async function suiteRuns(sandbox) {
  const tasks = ids(10);
  // Each task adds a module. The odd ones test it in a new file, and the even ones in an existing file.
  const project = sandbox.project({
    'package.json': { scripts: { test: 'node --test' } },
    'test/shared.test.js': "require('node:test')('loads', () => {});\n",
    'test/count.test.js':
      "require('node:test')('counts', () => require('fs').appendFileSync(process.env.NOTES + '/suites', 'x\\n'));\n",
    'agent.sh': `#!/bin/sh\n${APPROVES}\nid=$RALPH_TASK_ID; echo 'exports.done = true;' > $id.js
case $id in *[13579]) name=$id ;; *) name=shared ;; esac
echo "require('node:test')('$id', () => require('assert').ok(require('../$id.js').done));" >> test/$name.test.js\n`,
    ...plan(...tasks),
  });
  succeeded(await project.ralph(RUN));
  // The first run is the trial before any task.
  const runs = (linesIn(project, 'suites') - 1) / tasks.length;
  const name = 'Full suite runs for a task that adds tests and passes';
  return [{ name, measured: runs.toFixed(1), target: '1', met: runs <= 1 }];
}

export async function flakyCheck(sandbox) {
  const tasks = ids(20);
  let seed = 7;
  const exitCodes = Array.from({ length: 200 }, () => {
    seed = (seed * 1103515245 + 12345) % 2 ** 31;
    return Number(seed / 2 ** 31 < 0.3);
  });
  const project = sandbox.project({
    'exit-codes': `${[0, ...exitCodes].join('\n')}\n`,
    'check.sh': `#!/bin/sh\necho x >> "$NOTES/checks"\nexit $(sed -n $(($(wc -l < "$NOTES/checks")))p exit-codes)\n`,
    'agent.sh': `#!/bin/sh\n${APPROVES}\necho x >> "$NOTES/builds"; touch $RALPH_TASK_ID.txt\n`,
    ...plan(...tasks),
  });
  succeeded(await project.ralph([...RUN, '--verify', './check.sh']));
  const builds = linesIn(project, 'builds');
  return [
    {
      name: `Builds for ${tasks.length} correct tasks, with a check that fails 3 times in 10`,
      measured: `${builds}, with ${linesIn(project, 'checks')} runs of the check`,
      target: String(tasks.length),
      met: builds <= tasks.length,
    },
  ];
}
