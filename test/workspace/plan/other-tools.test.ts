import { describe, expect, test } from 'vitest';
import { fingerprint } from '../../../activities/plan/fingerprint.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { addTaskToPlan, applyEdit, splitTask } from '../../../workspace/plan/edit.ts';
import { changedFiles, joinFolder } from '../../../workspace/plan/files/folder.ts';
import { readPlan } from '../../../workspace/plan/read.ts';

const reader = (origin) => (documents) => readPlan(documents, { name: 'plan', ownLog: false, ...origin });
const read = (plan, origin = {}) => reader(origin)({ plan, progress: null, objective: null });
const order = (plan) => plannedOrder(plan.graph).map(({ id }) => id);
const statuses = (plan) => Object.fromEntries(plan.tasks.map(({ id, status }) => [id, status]));
const problems = (plan) =>
  plan.problems.map(({ severity, file, line, message }) => `${severity} ${file ?? line}: ${message}`);
const mark = (plan, taskId, status) => plan.mark([{ taskId, status }]);

describe('Task Master', () => {
  const task = (id, status, rest = {}) => ({ id, title: `t${id}`, status, dependencies: [], ...rest });
  const tagged = (tags) =>
    JSON.stringify(Object.fromEntries(Object.entries(tags).map(([tag, tasks]) => [tag, { tasks }])), null, 2);

  test('a task of the current tag is done with its subtasks, and still asks for the same work', async () => {
    const tags = (status) => ({
      master: [task(1, 'pending')],
      ui: [
        task(1, status, {
          testStrategy: 'Click it',
          subtasks: [task(1, 'done'), task(2, status), task(3, 'cancelled')],
        }),
      ],
    });
    const origin = { tool: { tag: 'ui' } };
    const plan = await read(tagged(tags('pending')), origin);
    const after = await reader(origin)(mark(plan, '1', 'done'));

    expect(after.documents.plan).toBe(tagged(tags('done')));
    expect(plan.tasks).toMatchObject([
      { acceptance: ['Click it'], description: 'Subtask 1.1: t1\n\nSubtask 1.2: t2' },
    ]);
    expect(plan.context).toBe('These subtasks are done already: 1.1.');
    expect(fingerprint(after.graph, after.tasks[0])).toBe(fingerprint(plan.graph, plan.tasks[0]));
    expect(problems(plan)).toEqual([
      'warning 2: only the current tag "ui" is run, not the open tasks of "master"',
    ]);
  });

  test.each([
    [{}, 1],
    [{ subtasks: [] }, 1],
    [{ subtasks: [task(1, 'pending')] }, 2],
  ])('a task with %j is split into subtasks that run separately', async (rest, first) => {
    const reread = reader({ tool: {} });
    const master = [task(1, 'pending'), task(2, 'pending', { dependencies: [1], ...rest })];
    const plan = await read(tagged({ master }), { tool: {} });
    const split = await splitTask(plan, plan.tasks[1], [{ title: 'x' }, { title: 'y' }], reread);
    const written = JSON.parse(split.documents.plan).master.tasks;

    expect(written.map(({ id }) => id)).toEqual([1, 2]);
    expect(written[1].subtasks.slice(-2)).toMatchObject([
      { id: first, title: 'x', status: 'pending', dependencies: [] },
      { id: first + 1, title: 'y', dependencies: [first] },
    ]);
    expect(order(split)).toEqual(['1', `2.${first}`, `2.${first + 1}`, '2']);
    const half = await reread(mark(split, `2.${first}`, 'done'));
    expect(Object.values(statuses(half)).filter((status) => status === 'done')).toHaveLength(1);
    await expect(splitTask(split, split.tasks[2], [{ title: 'z' }], reread)).rejects.toThrow(
      'cannot have subtasks',
    );
  });

  test('a new task has the priority that `task-master list` requires', async () => {
    const plan = await read(tagged({ master: [task(1, 'pending')] }), { tool: {} });
    expect(JSON.parse(plan.add({ title: 'x' }).plan).master.tasks[1]).toMatchObject({
      id: 2,
      priority: 'medium',
    });
  });

  test('tasks wait for a task in review, a deferred task, and the subtask of another task', async () => {
    const plan = await read(
      tagged({
        master: [
          task(1, 'review'),
          task(2, 'deferred'),
          task(3, 'deferred'),
          task(4, 'pending', { dependencies: [1] }),
          task(5, 'pending', { dependencies: [2] }),
          task(6, 'pending', { subtasks: [task(1, 'pending', { dependencies: ['7.1'] })] }),
          task(7, 'pending', { subtasks: [task(1, 'pending')] }),
          task(8, 'done', { subtasks: [task(1, 'pending')] }),
        ],
      }),
    );

    expect(order(plan)).toEqual(['7', '6']);
    expect(statuses(plan)).toMatchObject({ 1: 'blocked', 2: 'blocked', 3: 'skipped' });
    expect(problems(plan)).toEqual([
      expect.stringContaining('an open subtask of a done task is not run: 8.1 on line'),
    ]);
    expect(JSON.parse(mark(plan, '6', 'skipped').plan).master.tasks[5].status).toBe('cancelled');
  });

  test.each([
    [
      { master: [task(1, 'pending')] },
      { tag: 'gone' },
      'current tag is "gone", but this file has only "master"',
    ],
    [{ a: [task(1, 'pending')], b: [task(2, 'pending')] }, {}, 'has only "a"'],
    [{ master: [], b: [task(2, 'pending')] }, {}, 'the tag "master" has no tasks'],
  ])('an unclear tag is refused (%#)', async (tags, tool, message) => {
    expect(problems(await read(tagged(tags), { tool }))[0]).toMatch(new RegExp(`^error .*${message}`));
  });
});

test.each([
  [
    'tasks:\n- title: a\nbacklog:\n- title: b',
    /^warning 3: "backlog" has 1 open item that ralph does not run/,
  ],
  ['tasks:\n- title: a\nlater:\n  bugs:\n  - {title: b, status: open}', /^warning 4: "bugs"/],
  [
    'features:\n- title: a\n  tasks:\n  - title: b',
    /^warning 3: "tasks" has 1 open item, read as part of one task/,
  ],
  ['{"tasks": [{"title": "a"}],\n"tasks": [{"title": "b"}]}', /^error 2: there are two lists named "tasks"/],
  ['{"id": "app", "tasks": [{"title": "a", "issue_type": "bug"}]}', /^$/],
  ['tasks:\n- title: a\nold:\n- {title: b, done: true}\nowners:\n- name: c', /^$/],
  ['phases:\n- name: p\n  status: todo\n  tasks: [{title: a, steps: [{title: s, done: false}]}]', /^$/],
])('open entries outside the list of tasks are reported (%#)', async (text, expected) => {
  expect(problems(await read(text)).join('\n')).toMatch(expected);
});

describe('beads', () => {
  const issue = (id, status, links = {}, rest = {}) => ({
    id,
    title: id,
    status,
    priority: 2,
    issue_type: 'task',
    dependencies: Object.entries(links).map(([depends_on_id, type]) => ({
      issue_id: id,
      depends_on_id,
      type,
    })),
    ...rest,
  });
  const jsonl = (...issues) => issues.map((one) => `${JSON.stringify(one)}\n`).join('');

  test('issues run when `bd ready` would offer them', async () => {
    const plan = await read(
      jsonl(
        { _schema: 'beads-jsonl/1' },
        issue('child', 'open', { epic: 'parent-child' }, { priority: 0 }),
        issue('epic', 'open', { first: 'blocks', child: 'blocks' }, { issue_type: 'epic' }),
        issue('first', 'open', { child: 'discovered-from', gone: 'blocks', epic: 'related' }),
        issue('gone', 'tombstone'),
        issue('gate', 'open', {}, { issue_type: 'gate' }),
        issue('gated', 'open', { gate: 'blocks' }),
        issue('fallback', 'open', { first: 'conditional-blocks' }),
        issue('later', 'deferred'),
        issue('part', 'open', { later: 'parent-child' }),
        issue('dated', 'open', {}, { defer_until: '2999-01-01T00:00:00Z' }),
        issue('custom', 'in_qa'),
        { _type: 'memory', key: 'k', value: 'v' },
      ),
    );

    expect(order(plan)).toEqual(['first', 'child', 'epic']);
    expect(statuses(plan)).toMatchObject({
      gated: 'blocked',
      fallback: 'blocked',
      part: 'skipped',
      dated: 'skipped',
    });
    expect(problems(plan)).toEqual([
      'warning 6: an issue that is of the type "gate" is not a task: gate on line 6',
      expect.stringContaining('warning 12: custom has the custom status "in_qa"'),
    ]);
  });

  test('closing changes one line, with a later time, and reopening removes the time of closing', async () => {
    const other = '{"id":"k-2","title":"a \\u003c b","issue_type":"task"}\r\n';
    const first =
      '{"id":"k-1","title":"\\u0026","status":"open","issue_type":"bug","updated_at":"2999-01-01T01:00:00.5+01:00"}\r\n';
    const closed = await reader({})(mark(await read(first + other), 'k-1', 'done'));

    expect(closed.documents.plan).toBe(
      `{"id":"k-1","title":"\\u0026","status":"closed","issue_type":"bug","updated_at":"2999-01-01T00:00:01Z","closed_at": "2999-01-01T00:00:01Z"}\r\n${other}`,
    );
    expect(mark(closed, 'k-1', 'todo').plan).toBe(first.replace(/2999[^"]*/, '2999-01-01T00:00:02Z') + other);
    expect(statuses(await reader({})(mark(closed, 'k-2', 'skipped')))).toEqual({
      'k-1': 'done',
      'k-2': 'skipped',
    });
  });

  test('a merge conflict and a malformed issue are refused at their lines', async () => {
    const plan = await read(`${jsonl(issue('a', 'open'))}<<<<<<< HEAD\n{"id":"b","priority":"high"}\n`);

    expect(problems(plan)).toEqual([
      'error 2: this is an unresolved merge conflict',
      'error 3: this issue\'s "priority" is missing or has the wrong type',
    ]);
  });
});

const taskFile = (id, status, fields = '', body = '') =>
  [
    `${id} - x.md`,
    `---\nid: ${id}\ntitle: Do ${id}\nstatus: ${status}\nassignee: @me\n${fields}---\n${body}`,
  ] as const;
const board = (statuses = [], highestRetired = 0) => ({ tool: { backlog: { statuses, highestRetired } } });

describe('Backlog.md', () => {
  const body =
    '\n## Description\n\n- [ ] an idea\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 Sorted\n- [ ] #2 Verify: `npm test`\n<!-- AC:END -->\n';

  test("the board's statuses, dependencies and subtasks decide the order", async () => {
    const plan = await read(
      joinFolder([
        taskFile('TASK-10', 'Offen', 'dependencies: [task-02, task-1, task-77]\n'),
        taskFile('TASK-2', 'Offen'),
        taskFile('TASK-2.1', 'Offen'),
        taskFile('TASK-3', 'QA'),
        taskFile('TASK-4', 'Fertig'),
        taskFile('TASK-5', 'Offen', 'dependencies:\n  - draft-2\n'),
        taskFile('TASK-6', 'Offen', 'dependencies: [task-7]\n'),
        ['task-7 - x.md', '# no front matter'],
        ['readme.md', 'Our tasks'],
      ]),
      {
        ...board(['Offen', 'QA', 'Fertig', "Won't do"]),
        otherFiles: { retired: ['task-1 - Old.md'], unread: ['epics'] },
      },
    );

    expect(order(plan)).toEqual(['TASK-2.1', 'TASK-2', 'TASK-10']);
    expect(statuses(plan)).toMatchObject({ 'TASK-4': 'done', 'TASK-5': 'blocked', 'TASK-6': 'blocked' });
    expect(problems(plan)).toEqual([
      expect.stringContaining('epics: tasks in a subfolder'),
      expect.stringContaining('TASK-10 - x.md: TASK-10 depends on task-77, which is not in the backlog'),
      expect.stringContaining('TASK-3 - x.md: TASK-3 has the status "QA", so it is not run'),
      'warning task-7 - x.md: this file is not read as a task, because it has no front matter',
    ]);
    expect(mark(plan, 'TASK-2', 'skipped').plan).toContain("status: Won't do");
  });

  test('finishing a task changes only its status and criteria, and reopening restores them', async () => {
    const [name, text] = taskFile('task-1', '"To Do"', '', body);
    const crlf = text.replaceAll('\n', '\r\n');
    const plan = await read(joinFolder([[name, crlf], taskFile('task-2', 'To Do')]), board());
    const done = await reader(board())(mark(plan, 'task-1', 'done'));

    expect(plan.tasks[0]).toMatchObject({ description: '- [ ] an idea', verify: 'npm test' });
    expect([...changedFiles('tasks', done.documents.plan, plan.documents.plan)]).toEqual([
      [`tasks/${name}`, crlf.replace('To Do', 'Done').replaceAll('[ ] #', '[x] #')],
    ]);
    expect(fingerprint(done.graph, done.tasks[0])).toBe(fingerprint(plan.graph, plan.tasks[0]));
    expect(mark(done, 'task-1', 'todo')).toEqual(plan.documents);
  });

  test("one task's file is one task, and other Markdown with front matter is not a task", async () => {
    const plan = await read(taskFile('task-2', 'To Do', 'dependencies: [task-1]\n', body)[1]);

    expect(plan.tasks).toMatchObject([
      { id: 'task-2', dependsOn: [], acceptance: ['Sorted', 'Verify: `npm test`'] },
    ]);
    expect(problems(plan)).toEqual([expect.stringContaining('runs alone, without waiting for task-1')]);
    expect((await read(taskFile('SPEC-1', 'draft', '', '- [ ] a\n- [ ] b\n')[1])).tasks).toHaveLength(2);
  });

  test('two open tasks with one id are refused, with both files named', async () => {
    const plan = await read(joinFolder([taskFile('task-1', 'To Do'), taskFile('TASK-1', 'Done')]), board());

    expect(problems(plan)).toEqual(['error task-1 - x.md: the id "TASK-1" is already used in TASK-1 - x.md']);
  });
});

test.each([
  ['beads', '{"id":"k-a1","title":"a","issue_type":"task"}', {}, /^k-[0-9a-f]{6}$/],
  ['Backlog.md', joinFolder([taskFile('task-1', 'To Do')]), board([], 7), /^task-8$/],
  ['Task Master', '{"master":{"tasks":[{"id":1,"title":"a","status":"pending"}]}}', {}, /^2$/],
])('a task can be added, split and clarified in a plan of %s', async (_tool, text, origin, id) => {
  const reread = reader(origin);
  const before = await read(text, origin);
  const asked = { title: 'No: more/less', verify: 'npm test', dependsOn: [before.tasks[0].id] };
  const { plan, task } = await addTaskToPlan(before, asked, reread);
  const split = await splitTask(plan, task, [{ title: 'x' }, { title: 'y' }], reread);
  const clarified = await applyEdit(split, { taskId: task.id, clarification: 'Use UTC' }, reread);

  expect(task).toMatchObject({ ...asked, id: expect.stringMatching(id) });
  expect(order(split).slice(1)).toEqual([`${task.id}.1`, `${task.id}.2`, task.id]);
  expect((await reread(clarified.documents)).graph.byId.get(task.id).description).toContain('Use UTC');
});
