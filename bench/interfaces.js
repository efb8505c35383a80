// What the commands, MCP tools and dashboard requests that only read take after 40 tasks, and after 400.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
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

const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index + 1}`);

/**
 * Makes the project look as if its run had been made `copies` more times, for the tasks that were done from the
 * start. Making those runs would take most of ten minutes.
 */
function copyRun(project, start, copies) {
  const [runId] = readdirSync(project.path('.ralph/history'));
  const copyIds = Array.from({ length: copies }, (_, index) => `20000101-000000-00${index}`);
  const commits = project
    .git('log', '--reverse', '-z', '--format=%T %B', `${start}..`)
    .split('\0')
    .filter(Boolean);
  let head = project.git('rev-parse', 'HEAD');
  for (const copyId of copyIds) {
    cpSync(project.path(`.ralph/history/${runId}`), project.path(`.ralph/history/${copyId}`), {
      recursive: true,
    });
    head = project.git('commit-tree', `${start}^{tree}`, '-p', head, '-m', 'Start again');
    for (const commit of commits) {
      const [, tree, message] = /^(\w+) (.*)/s.exec(commit.replace(runId, copyId));
      head = project.git('commit-tree', tree, '-p', head, '-m', message);
    }
  }
  project.git('update-ref', 'HEAD', head);

  const checkouts = join(project.sandbox.env.RALPH_HOME, 'checkouts');
  const id = readdirSync(checkouts).find((name) => name.startsWith(basename(project.dir)));
  const file = join(checkouts, id, 'snapshot.json');
  const snapshot = JSON.parse(readFileSync(file, 'utf8'));
  const landed = snapshot.tasks.filter(({ commit }) => commit);
  for (const [index, task] of snapshot.tasks.slice(0, copies * TASKS_PER_RUN).entries()) {
    const copyId = copyIds[Math.floor(index / TASKS_PER_RUN)];
    const copy = JSON.stringify(landed[index % TASKS_PER_RUN]).replaceAll(runId, copyId);
    Object.assign(task, JSON.parse(copy), { id: task.id, title: task.title });
  }
  writeFileSync(file, JSON.stringify(snapshot));
}

/** A project with this many runs' worth of done tasks and learnings, and one set-aside task for each run. */
async function projectAfter(sandbox, runs) {
  const earlier = numbered('E', (runs - 1) * TASKS_PER_RUN).map((id) => ({ id, status: 'done' }));
  const learnings = numbered('Fault ', runs * TASKS_PER_RUN).map((problem, index) => [
    `.ralph/learnings/${index}.md`,
    `---\nproblem: ${problem}\nsolution: Fix it\n---\n`,
  ]);
  const project = sandbox.project({
    'agent.sh': AGENT,
    '.ralph.toml': SETTINGS,
    ...Object.fromEntries(learnings),
    ...plan(...earlier, ...numbered('T', TASKS_PER_RUN), ...numbered('F', runs)),
  });
  const start = project.git('rev-parse', 'HEAD');
  const { output } = await project.ralph(RUN);
  if (project.landed().length !== TASKS_PER_RUN) throw new Error(`Some tasks did not land:\n${output}`);
  await project.ralph(['engine', 'stop']);
  copyRun(project, start, runs - 1);
  return project;
}

/** Starts a project's servers. Returns each command, tool and request by its name. */
async function connect(project) {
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
  const close = () => Promise.all([dashboard.close(), mcp.close()]);
  return { calls: new Map(calls), close };
}

export async function interfaces(sandbox) {
  const projects = [await projectAfter(sandbox, 10), await projectAfter(sandbox, 1)];
  const connections = await Promise.all(projects.map(connect));
  try {
    const rows = [];
    for (const name of connections[0].calls.keys()) {
      const times = await compare(
        ROUNDS,
        connections.map(
          ({ calls }) =>
            () =>
              timed(calls.get(name)),
        ),
      );
      rows.push(ratioRow(`${name}, 400 tasks`, times, '40 tasks', 10));
    }
    return rows;
  } finally {
    await Promise.all(connections.map(({ close }) => close()));
  }
}
