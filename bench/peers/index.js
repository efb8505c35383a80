// The same scripted `claude` under ralph, two peers and a bare loop.
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { plan, RALPH } from '../../test/support/sandbox.js';
import { idealSeconds, ids, randomTasks } from '../graphs.js';
import { compare, ms, ratioRow, succeeded, timed } from '../measure.js';

/** A task's title says what to do, and the file `wrong` lists those that it first does wrongly. ralphy leaves committing to the agent, and ralph-tui wants a promise. */
const CLAUDE = `#!/bin/sh
case $1 in --version) echo 2.1.358; exit;; esac
[ "$RALPH_ROLE" != review ] || { cat >/dev/null; echo '{"type":"result","is_error":false,"result":"{\\"verdict\\":\\"approve\\",\\"findings\\":[]}"}'; exit; }
job=$({ echo "$*"; cat; } | grep -Eo 'Make T[0-9]+ in [0-9]+' | tail -n 1)
[ -z "$RALPH_TASK_ID" ] || job=$(grep "Make $RALPH_TASK_ID in" jobs)
set -- $job; [ "$4" = 0 ] || sleep $4; result=done
if grep -qx $2 wrong && ! grep -qsx $2 "$NOTES/calls"; then result=wrong; fi
echo $result > $2.txt; echo $2 >> "$NOTES/calls"
[ -z "$AGENT_COMMITS" ] || { git add $2.txt; git commit -qm $2; }
echo '{"type":"result","subtype":"success","is_error":false,"result":"<promise>COMPLETE</promise>","usage":{"input_tokens":1,"output_tokens":1}}'
`;

/** Each contender returns its time, and whether it ended with every task done correctly. */
function contenders(sandbox, given, agents, check = 'true') {
  const tasks = given.map(({ id, seconds, size, dependsOn = [] }) => ({
    id,
    title: `Make ${id} in ${seconds}`,
    size,
    dependsOn,
  }));
  // ralphy has no dependencies, only groups that run one after another.
  const groups = new Map();
  for (const { id, dependsOn } of tasks)
    groups.set(id, 1 + Math.max(0, ...dependsOn.map((other) => groups.get(other))));
  const inGroups = tasks.toSorted((a, b) => groups.get(a.id) - groups.get(b.id));
  const several = (...args) => (agents > 1 ? args : []);
  const common = {
    jobs: tasks.map(({ title }) => `${title}\n`).join(''),
    wrong: given.map(({ id, wrongAtFirst }) => (wrongAtFirst ? `${id}\n` : '')).join(''),
    '.gitignore': '.ralph-tui/\n.ralphy*/\n',
  };
  const contender = (command, files, env) => async () => {
    const project = sandbox.project({ ...common, ...files });
    const elapsed = await timed(async () => succeeded(await project.ralph([], { command, env })));
    const isDone = ({ id }) => project.has(`${id}.txt`) && project.read(`${id}.txt`) === 'done\n';
    const builds = project.note('calls').split('\n').length;
    return { elapsed, builds, correct: tasks.every(isDone) };
  };
  const stories = tasks.map((task, index) => ({
    ...task,
    priority: index + 1,
    passes: false,
  }));
  const loop = `while read -r job; do until echo "$job" | claude && { ${check}; }; do :; done; git add -A && git commit -qm x || exit; done < jobs`;
  return {
    ralph: contender(
      [
        process.execPath,
        RALPH,
        'run',
        '--all',
        '--provider',
        'claude',
        '--verify',
        check,
        ...several('--parallel', `${agents}`),
      ],
      plan(...tasks),
    ),
    ralphy: contender(
      [
        'ralphy',
        '--yaml',
        'tasks.yaml',
        '--no-browser',
        ...several('--parallel', '--max-parallel', `${agents}`),
      ],
      {
        'tasks.yaml': `tasks:\n${inGroups.map(({ id, title }) => `  - title: ${title}\n    completed: false\n    parallel_group: ${groups.get(id)}\n`).join('')}`,
      },
      { AGENT_COMMITS: '1' },
    ),
    'ralph-tui': contender(
      [
        ...'ralph-tui run --prd prd.json --agent claude --headless --no-setup --no-notify --iterations 0 --delay 0'.split(
          ' ',
        ),
        ...several('--parallel', `${agents}`, '--direct-merge'),
      ],
      {
        'prd.json': { name: 'Bench', userStories: stories },
        '.ralph-tui/config.toml': 'autoCommit = true\n',
      },
    ),
    'a serial shell loop': contender(['sh', '-c', loop]),
  };
}

async function prepare(sandbox) {
  for (const name of ['ralphy', 'ralph-tui', 'bun'])
    symlinkSync(join(import.meta.dirname, 'node_modules/.bin', name), join(sandbox.bin, name));
  for (const name of ['which', 'df']) sandbox.allow(name);
  writeFileSync(join(sandbox.bin, 'claude'), CLAUDE, { mode: 0o755 });
  succeeded(await sandbox.ralph(['engine', 'start']));
}

export async function peers(sandbox) {
  await prepare(sandbox);
  const race = async (seconds, agents) => {
    const tasks = ids(seconds.length).map((id, index) => ({ id, seconds: seconds[index] }));
    const all = contenders(sandbox, tasks, agents);
    const timeOf =
      ([name, contender]) =>
      async () => {
        const { elapsed, builds, correct } = await contender();
        if (!correct || builds !== tasks.length) throw new Error(`${name} did not do each task once.`);
        return elapsed;
      };
    const times = await compare(3, Object.entries(all).map(timeOf));
    const others = Object.keys(all).map((name, index) => `${name} ${ms(times[index])}`);
    return { times: [times[0], Math.min(times[1], times[2])], others: others.slice(1).join(', ') };
  };
  const uneven = await race([6, 1, 1, 1, 6, 1, 1, 1], 4);
  const serial = await race(Array(20).fill(0), 1);
  return [
    ratioRow('Two 6 s and six 1 s tasks, 4 agents', uneven.times, 'the fastest peer', 0.65),
    { name: 'The same, by the others', measured: uneven.others },
    { ...ratioRow('20 instant tasks, 1 agent', serial.times, 'the fastest peer'), target: null },
    { name: 'The same, by the others', measured: serial.others },
  ];
}

/** Builds take 9 s on average and the suite 3 s. The suite catches the wrong attempts, which are a tenth of all. */
export async function night(sandbox, count = 40) {
  const [agents, suiteSeconds] = [8, 3];
  await prepare(sandbox);
  const tasks = randomTasks(count, 4, 14).map((task, index) => ({ ...task, wrongAtFirst: index % 9 === 4 }));
  const suite = `sleep ${suiteSeconds}; ! grep -sx wrong T*.txt`;
  const results = [];
  for (const [name, contender] of Object.entries(contenders(sandbox, tasks, agents, suite)))
    results.push({ name, ...(await contender()) });
  const [ours, ...others] = results;
  if (!ours.correct) throw new Error('ralph ended with a wrong branch.');
  const [best] = others.filter(({ correct }) => correct).sort((a, b) => a.elapsed - b.elapsed);
  const ideal = idealSeconds(tasks, agents, suiteSeconds) * 1000;
  const describe = ({ name, elapsed, correct }) =>
    `${name} ${ms(elapsed)}${correct ? '' : ' with a wrong branch'}`;
  return [
    ratioRow(`A night of ${count} tasks, ${agents} agents`, [ours.elapsed, ideal], 'the ideal schedule', 1.2),
    ratioRow(
      'The same',
      [ours.elapsed, best.elapsed],
      `${best.name}, the fastest with a correct branch`,
      0.5,
    ),
    { name: 'The same, by the others', measured: others.map(describe).join(', ') },
  ];
}
