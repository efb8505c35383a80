// The same scripted `claude` under ralph, two peers and a bare loop.
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { plan, RALPH } from '../../test/support/sandbox.js';
import { compare, ms, ratioRow, succeeded, timed } from '../measure.js';

/** A task's title says what to do. ralphy leaves committing to the agent, and ralph-tui wants a promise. */
const CLAUDE = `#!/bin/sh
case $1 in --version) echo 2.1.358; exit;; esac
[ "$RALPH_ROLE" != review ] || { cat >/dev/null; echo '{"type":"result","is_error":false,"result":"{\\"verdict\\":\\"approve\\",\\"findings\\":[]}"}'; exit; }
job=$({ echo "$*"; cat; } | grep -Eo 'Make T[0-9]+ in [0-9]+' | tail -n 1)
[ -z "$RALPH_TASK_ID" ] || job=$(grep "Make $RALPH_TASK_ID in" jobs)
set -- $job; [ "$4" = 0 ] || sleep $4; echo done > $2.txt; echo $2 >> "$NOTES/calls"
[ -z "$AGENT_COMMITS" ] || { git add $2.txt; git commit -qm $2; }
echo '{"type":"result","subtype":"success","is_error":false,"result":"<promise>COMPLETE</promise>","usage":{"input_tokens":1,"output_tokens":1}}'
`;

function contenders(sandbox, seconds, agents) {
  const tasks = seconds.map((time, index) => ({
    id: `T${index + 1}`,
    title: `Make T${index + 1} in ${time}`,
  }));
  const several = (...args) => (agents > 1 ? args : []);
  const common = {
    jobs: tasks.map(({ title }) => `${title}\n`).join(''),
    '.gitignore': '.ralph-tui/\n.ralphy*/\n',
  };
  const contender = (command, files, env) => async () => {
    const project = sandbox.project({ ...common, ...files });
    const elapsed = await timed(async () => succeeded(await project.ralph([], { command, env })));
    const built = project.note('calls').split('\n').sort();
    if (
      built.join() !==
      tasks
        .map(({ id }) => id)
        .sort()
        .join()
    )
      throw new Error(`${command[0]} built ${built}.`);
    return elapsed;
  };
  const stories = tasks.map((task, index) => ({
    ...task,
    priority: index + 1,
    passes: false,
    dependsOn: [],
  }));
  const bare =
    'while read -r job; do echo "$job" | claude && git add -A && git commit -qm x || exit; done < jobs';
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
        'true',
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
        'tasks.yaml': `tasks:\n${tasks.map(({ title }) => `  - title: ${title}\n    completed: false\n    parallel_group: 1\n`).join('')}`,
      },
      { AGENT_COMMITS: '1' },
    ),
    'ralph-tui': contender(
      [
        ...'ralph-tui run --prd prd.json --agent claude --headless --no-setup --no-notify --iterations 0 --delay 0'.split(
          ' ',
        ),
        ...several('--parallel', `${agents}`),
      ],
      {
        'prd.json': { name: 'Bench', userStories: stories },
        '.ralph-tui/config.toml': 'autoCommit = true\n',
      },
    ),
    'a bare serial loop': contender(['sh', '-c', bare]),
  };
}

export async function peers(sandbox) {
  for (const name of ['ralphy', 'ralph-tui', 'bun'])
    symlinkSync(join(import.meta.dirname, 'node_modules/.bin', name), join(sandbox.bin, name));
  for (const name of ['which', 'df']) sandbox.allow(name);
  writeFileSync(join(sandbox.bin, 'claude'), CLAUDE, { mode: 0o755 });
  succeeded(await sandbox.ralph(['engine', 'start']));

  const race = async (seconds, agents) => {
    const all = contenders(sandbox, seconds, agents);
    const times = await compare(3, Object.values(all));
    const others = Object.keys(all).map((name, index) => `${name} ${ms(times[index])}`);
    return { times: [times[0], Math.min(times[1], times[2])], others: others.slice(1).join(', ') };
  };
  const uneven = await race([6, 1, 1, 1, 6, 1, 1, 1], 4);
  const serial = await race(Array(20).fill(0), 1);
  return [
    ratioRow('Two 6 s and six 1 s tasks, 4 agents', uneven.times, 'the fastest peer', 0.75),
    { name: 'The same, by the others', measured: uneven.others },
    { ...ratioRow('20 instant tasks, 1 agent', serial.times, 'the fastest peer'), target: null },
    { name: 'The same, by the others', measured: serial.others },
  ];
}
