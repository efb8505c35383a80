// What the commands, MCP tools and dashboard requests that only read take after 40 tasks, and after 400.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { openDashboard } from '../test/support/browser.js';
import { plan, RALPH } from '../test/support/sandbox.js';
import { compare, ratioRow, succeeded, timed } from './measure.js';

const ROUNDS = 3;
const TASKS_PER_RUN = 40;
const AGENT = `#!/bin/sh
cat >/dev/null
yes "Reading the code for $RALPH_TASK_ID, and saying at some length what is in it." | head -n 100
case $RALPH_TASK_ID in F*) exit 1;; esac
echo done > "$RALPH_TASK_ID.txt"
`;
const RUN = ['run', '--all', '--no-review', '--max-attempts', '1', '--agent-command', './agent.sh'];
const SETTINGS = '[defaults]\nverify = "true"\ndiagnose = false\n';

const COMMANDS = [
  'status',
  'task list',
  'validate',
  'logs --tail 20',
  'logs T5',
  'stats',
  'report -',
  'evidence show T5',
  'evidence verify',
  'dead-letter show F1',
  'checkpoint list',
  'learnings list',
];
const TOOLS = { status: {}, stats: {}, show_task: { taskId: 'T5' }, dead_letters: {} };
const REQUESTS = ['updates?since=0', 'edges?', 'task?id=T5'];

/** Adds tasks and learnings to the project, and runs the tasks. The first task of each run is set aside. */
async function grow(project, from, to) {
  for (let first = from; first < to; first += TASKS_PER_RUN) {
    const numbers = Array.from({ length: TASKS_PER_RUN }, (_, index) => first + index + 1);
    const earlier = first === 0 ? [] : JSON.parse(project.read('.ralph/tasks.json')).tasks;
    project.write(plan(...earlier, `F${first + 1}`, ...numbers.map((n) => `T${n}`)));
    for (const n of numbers)
      project.write({ [`.ralph/learnings/${n}.md`]: `---\nproblem: Fault ${n}\nsolution: Fix ${n}\n---\n` });
    project.commit('Plan more tasks');
    const { output } = await project.ralph(RUN);
    if (project.landed().length !== numbers.at(-1)) throw new Error(`Some tasks did not land:\n${output}`);
  }
  await project.ralph(['engine', 'stop']);
}

/** The median time of each command, tool and request, by its name. */
async function measure(project) {
  const dashboard = await openDashboard(project);
  const { origin, search } = new URL(dashboard.url);
  const mcp = new Client({ name: 'bench', version: '1' });
  const server = {
    command: process.execPath,
    args: [RALPH, 'mcp'],
    cwd: project.dir,
    env: project.sandbox.env,
  };
  await mcp.connect(new StdioClientTransport(server));

  const command = async (words) => succeeded(await project.ralph(words.split(' ')));
  const tool = async (name) => {
    const { isError, content } = await mcp.callTool({ name, arguments: TOOLS[name] });
    if (isError) throw new Error(content[0].text);
  };
  const request = async (path) => {
    const response = await fetch(`${origin}/api/${path}&${search.slice(1)}`);
    const body = await response.text();
    if (!response.ok) throw new Error(body);
  };
  const calls = [
    ...COMMANDS.map((words) => [`\`ralph ${words}\``, () => command(words)]),
    ...Object.keys(TOOLS).map((name) => [`MCP \`${name}\``, () => tool(name)]),
    ...REQUESTS.map((path) => [`\`GET /api/${path.split('?')[0]}\``, () => request(path)]),
  ];
  try {
    const times = await compare(
      ROUNDS,
      calls.map(
        ([, call]) =>
          () =>
            timed(call),
      ),
    );
    return new Map(calls.map(([name], index) => [name, times[index]]));
  } finally {
    dashboard.close();
    await mcp.close();
  }
}

export async function interfaces(sandbox) {
  const project = sandbox.project({ 'agent.sh': AGENT, '.ralph.toml': SETTINGS });
  await grow(project, 0, 40);
  const usual = await measure(project);
  await grow(project, 40, 400);
  const large = await measure(project);
  return [...large].map(([name, time]) =>
    ratioRow(`${name}, 400 tasks`, [time, usual.get(name)], '40 tasks', 10),
  );
}
