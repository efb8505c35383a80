import { readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { calls, runAll, sharedSandbox, until } from '../support/e2e.ts';

const sandbox = sharedSandbox();

const task = (number, status = 'Open') =>
  `---\nid: task-${number}\ntitle: Step ${number}\nstatus: ${status}\ndependencies: []\n---\n\n## Acceptance Criteria\n- [${status === 'Open' ? ' ' : 'x'}] #1 It works\n`;
const fileOf = (number) => `backlog/tasks/task-${number} - Step.md`;

test("Backlog.md's folder takes the user's edits and commits during a run, but not an agent's", async () => {
  const project = sandbox.project({
    'backlog/config.yml': 'project_name: "Kites"\nstatuses: ["Open", "Doing", "Live"]\n',
    'backlog/completed/task-8 - Old.md': task(8, 'Live'),
    ...Object.fromEntries([1, 2, 3].map((number) => [fileOf(number), task(number)])),
  });
  const meddle = `mv backlog/tasks/task-2* backlog/completed; echo x > 'backlog/tasks/task-4 - Mine.md'; hold`;
  const running = project.ralph(runAll(`work; if [ $id = task-1 ]; then ${meddle}; fi`));
  await until(() => project.note('holding'));
  rmSync(join(project.dir, fileOf(3)));
  project.git('commit', '-qam', 'Drop a task');
  renameSync(join(project.dir, fileOf(2)), join(project.dir, 'backlog/tasks/task-2 - Renamed.md'));
  expect((await project.ralph(['task', 'add', 'Last step'])).stdout).toContain(
    'Added task-9 in task-9 - Last-step.md',
  );
  project.release();
  const result = await running;

  expect(result.code, result.output).toBe(0);
  expect(calls(project)).toEqual(['task-1', 'task-2', 'task-9']);
  expect(project.git('status', '--porcelain')).toBe('');
  expect(
    ['tasks', 'completed'].flatMap((name) => readdirSync(join(project.dir, 'backlog', name)).sort()),
  ).toEqual(['task-1 - Step.md', 'task-2 - Renamed.md', 'task-9 - Last-step.md', 'task-8 - Old.md']);
  expect(project.read(fileOf(1))).toBe(task(1, 'Live'));
  expect(project.git('show', '--format=', '--name-only', 'HEAD').split('\n')).toEqual([
    '.ralph/progress.md',
    'backlog/tasks/task-9 - Last-step.md',
    'task-9.txt',
  ]);
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

test('a split task of Task Master runs as subtasks, and the status follows the current tag', async () => {
  const tag = (title) => ({ tasks: [{ id: 1, title, status: 'pending' }] });
  const file = '.taskmaster/tasks/tasks.json';
  const project = sandbox.project({
    [file]: JSON.stringify({ master: tag('Store'), ui: tag('Show') }, null, 2),
  });
  await project.ralph(['task', 'split', '1', 'Read', 'Write']);
  const result = await project.ralph(runAll());

  expect(result.code, result.output).toBe(0);
  expect(calls(project)).toEqual(['1.1', '1.2']);
  expect(JSON.parse(project.read(file)).master.tasks).toMatchObject([
    { status: 'done', subtasks: [{ status: 'done' }, { status: 'done' }] },
  ]);
  project.write({ '.taskmaster/state.json': '{"currentTag":"ui"}' });
  expect(JSON.parse((await project.ralph(['status', '--json'])).stdout).tasks).toMatchObject([
    { title: 'Show', status: 'todo' },
  ]);
});
