import { describe, expect, test } from 'vitest';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { errorsOf } from '../../../workspace/plan/read.ts';
import { read } from '../../support/plans.ts';

const summary = (plan) => plan.tasks.map(({ title, status }) => `${status} ${title}`);
const order = (plan) => plannedOrder(plan.graph).map(({ id }) => id);

describe('JSON and YAML', () => {
  test("Ralphdex's aliases are read, with a warning, and the real field wins", async () => {
    const tasks = [
      { id: 'T1', title: 'a', status: 'done' },
      {
        id: 'T1.1',
        title: 'b',
        status: 'todo',
        Depends_On: ['T1'],
        guardrails: ['g'],
        files: ['x'],
        context: ['y'],
        tier: 'complex',
      },
      { id: 'auth', title: 'c', status: 'todo', suggestedValidationCommand: 'make' },
      { id: 'auth-2', title: 'd', status: 'in_progress' },
    ];
    const plan = await read(JSON.stringify({ version: 2, tasks }));

    expect(plan.format).toBe('ralphdex');
    expect(plan.tasks).toMatchObject([
      {},
      { dependsOn: ['T1'], constraints: ['g'], context: ['y'], points: 4, parentId: null },
      { verify: 'make' },
      { parentId: null, started: true },
    ]);
    expect(plan.problems.map(({ message }) => message)).toContain(
      '"files" is ignored in favour of "context"',
    );
  });

  test.each([
    ['[{"description": "a", "complete": true}, {"description": "b", "complete": false}]', 'tasks-json'],
    [
      '{"stories": [{"id": 1, "title": "a", "passes": true}, {"id": 2, "title": "b", "dependsOn": [1]}]}',
      'prd-json',
    ],
    [
      '// mine\n{"phases": [{"tasks": [{"name": "a", "state": "Completed"}]}, {"tasks": [{"name": "b", "state": "Not started"},]}]}',
      'tasks-json',
    ],
    [
      'base: &base {completed: false}\ntasks:\n- name: a\n  completed: yes\n- <<: *base\n  name: b\n  depends_on: a',
      'tasks-yaml',
    ],
    ['- title: a\n  status: done\n- {title: b}', 'tasks-yaml'],
  ])('%s', async (text, format) => {
    const plan = await read(text);

    expect([plan.format, plan.problems, summary(plan)]).toEqual([format, [], ['done a', 'todo b']]);
    expect(summary(await read(plan.mark([{ taskId: plan.tasks[1].id, status: 'done' }]).plan))).toEqual([
      'done a',
      'done b',
    ]);
  });

  test("a status is written in the author's words and layout", async () => {
    const done = async (text) => {
      const plan = await read(text);
      return plan.mark([{ taskId: plan.tasks.at(-1).id, status: 'done' }]).plan;
    };

    expect(await done('[{"title":"a","status":"PENDING"}]')).toBe('[{"title":"a","status":"COMPLETED"}]');
    expect(await done("tasks:\n  - title: a # why\n    status: 'todo' # now\n")).toBe(
      "tasks:\n  - title: a # why\n    status: 'done' # now\n",
    );
    expect(await done('tasks:\n  - title: a # why\n    details: |\n      text\n')).toBe(
      'tasks:\n  - title: a # why\n    completed: true\n    details: |\n      text\n',
    );
  });

  test.each([
    ...[
      'UI renders correctly',
      'all tests pass',
      'manually check in browser',
      'manual',
      'N/A',
      'p95 should be > 2ms',
    ].map((text) => [text, null]),
    ...[
      'bundle exec rspec',
      'CI=1 just test',
      'for f in a b; do test -f $f; done',
      'echo it works',
      'go test ./...',
    ].map((text) => [text, text]),
  ])('the check %j runs %j', async (verification, command) => {
    expect((await read(JSON.stringify([{ title: 'a', verification }]))).tasks[0].verify).toBe(command);
  });

  test("Task Master's main tag is run, and a subtask stands for its task", async () => {
    const tasks = [
      { id: 1, title: 'a', subtasks: [{ id: 1, title: 'step' }] },
      { id: 2, title: 'b', dependencies: ['1.1'] },
    ];
    const plan = await read(JSON.stringify({ master: { tasks }, other: { tasks: [{ id: 1, title: 'c' }] } }));

    expect(plan.tasks).toMatchObject([{ title: 'a' }, { dependsOn: ['1'] }]);
    expect(plan.problems).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('"other"') },
    ]);
  });

  test('fields that ralph has no use for reach the agent, and groups wait for each other', async () => {
    const plan = await read(
      'goal: speed\ntasks:\n- {id: b, title: b, parallel_group: 2, plan_file: x.md}\n- {id: a, title: a, parallel_group: 1}',
    );

    expect([plan.context, plan.tasks[0].description, order(plan)]).toEqual([
      'goal: speed',
      'plan_file: x.md',
      ['a', 'b'],
    ]);
  });
});

describe('checklists', () => {
  test('boxes in fences, comments, quotes, steps and criteria are not tasks', async () => {
    const plan = await read(`---
title: x
---
# Acceptance criteria tool
- [ ] one
  - [x] a step
  \`\`\`
  - [ ] fenced in an item
  \`\`\`
~~~md
- [ ] fenced
~~~
<!--
- [ ] commented
-->
> - [ ] quoted

For example:

    - [ ] indented example

- [P] a legend, [a link](x)
- [x](http://link)

**Acceptance criteria:**
- [ ] labelled criterion

<details><summary>More</summary>
- [X] two <!-- note -->
</details>

## ✅ Definition of Done
### All of it
- [ ] criterion
## Phase 2: Acceptance tests
\t- [ ] three
Later:
2. [ ] four
-[ ] five
+ [] six`);

    expect(summary(plan)).toEqual([
      'todo one',
      'done two',
      'todo three',
      'todo four',
      'todo five',
      'todo six',
    ]);
    expect(plan.tasks[0].description).toContain('a step');
    expect(plan.context).toContain('labelled criterion');
    expect(plan.context).not.toContain('commented');
  });

  test('a task keeps its id when lines move, others are inserted, or it is retyped', async () => {
    const [before, after] = await Promise.all([
      read('- [ ] Add the parser\n- [ ] Add the printer'),
      read('## Completed\n* [x] Add  the **printer**\n## Next\n- [ ] Add the lexer\n- [ ] Add the parser'),
    ]);

    expect([after.tasks[2].id, after.tasks[0].id]).toEqual(before.tasks.map(({ id }) => id));
  });

  test('the same words under two phases are two tasks; copied to Completed, they contradict each other', async () => {
    const twice = await read('## Phase 1\n- [x] Run tests\n## Phase 2\n- [ ] Run tests');
    expect([twice.problems, new Set(twice.tasks.map(({ id }) => id)).size]).toEqual([[], 2]);

    const copied = await read('## Next\n- [ ] Run tests\n## Completed\n- [x] Run tests');
    expect(copied.problems).toEqual([
      { severity: 'error', line: 4, message: expect.stringContaining('also on line 2') },
    ]);
  });

  test("spec-kit's tags, dependencies and phases", async () => {
    const plan = await read(
      '## Phase 1\n- [ ] T001 a (depends on T002)\n- [!] T002 [P] [US1] b\n- [ ] T003 c\n## Phase 2\n- [ ] T004 d',
    );

    expect(plan.format).toBe('spec-kit');
    expect(plan.tasks[1]).toMatchObject({ id: 'T002', title: 'b', parallel: true, stage: 1 });
    expect(order(plan)).toEqual(['T003']);
  });

  test("Kiro's sub-tasks, indented or not, and optional tasks", async () => {
    const plan = await read(
      '- [ ] 1. group\n  - [-] 1.1 a\n    - _Requirements: 1_\n  - [ ]* 1.2 extra\n- [ ] 2. work\n  - its own step\n\n- [ ] 2.1 b\n- [ ]\\* 2.2 extra too',
    );

    expect(plan.format).toBe('kiro');
    expect(plan.tasks.filter(({ optional }) => optional).map(({ status }) => status)).toEqual([
      'skipped',
      'skipped',
    ]);
    expect(order(plan)).toEqual(['1.1', '1', '2', '2.1']);
    expect(plan.mark([{ taskId: '1.2', status: 'todo' }]).plan).toContain('- [ ] 1.2 extra');
  });
});

describe('headings', () => {
  const PRD = '# P\n## Task 1: a\n```sh\n# Task 9: no\n```\n#### TASK-02 - b\ntext\n## Notes\n';

  test.each([
    '[2026-01-02 03:04] Completed: Task 2 - b',
    '\uFEFF## Task 2: b (`x`) — COMPLETED (2026-03-02)',
    'Complete TASK-02: b',
    '- [DONE] Task 2: b',
    '2026-01-02T03:04:05Z task 2 completed.',
    '### Task 2: b\n**Status:** Done',
    '✅ Task 2',
    'Completed: Task 1 - a\nCompleted tasks 1-2\nReopened: Task 1',
    'Completed: Task 2\nStarted: Task 1\nTask 1: not completed\nTask 1: Show completed items\nNext: complete Task 1\nCompleted: Task 1.1\nCompleted: Task 12\nCompleted: Task 1 (partial)',
  ])('the log %j finishes task 2 alone', async (progress) => {
    expect(summary(await read(PRD, { progress }))).toEqual(['todo a', 'done b']);
  });

  test('the PRD is left alone and the log appended to, unless steps are boxes and there is no log', async () => {
    const mark = async (text, progress) =>
      (await read(text, { progress })).mark([{ taskId: '1', status: 'done' }]);
    const boxed = '## Task 1: a\n- [ ] x\n\n**Acceptance:**\n- [ ] y\n';

    expect(await mark(PRD, 'notes')).toMatchObject({
      plan: PRD,
      progress: expect.stringMatching(/^notes\n\[.*\] Completed: Task 1 - a\n$/),
    });
    expect(await mark(boxed, '')).toMatchObject({ plan: boxed });
    expect(await mark(boxed, null)).toMatchObject({ plan: boxed.replace('[ ] x', '[x] x'), progress: null });
  });

  test('a log line goes by its title where numbers have changed, and a partial one finishes nothing', async () => {
    const progress = [
      '[2026-01-02 03:04] Completed: Task 1 - Login',
      '[2026-01-02 03:04] Completed: Task 3 - An earlier plan',
      'Completed: Task 4 - Export (partial, tests still failing)',
      'Completed task 5, 6 tests added',
    ].join('\n');
    const titles = ['Urgent fix', 'Login', 'Logout', 'Export', 'Import', 'Help'];
    const plan = await read(titles.map((title, n) => `## Task ${n + 1}: ${title}`).join('\n'), { progress });

    expect(summary(plan).filter((line) => line.startsWith('done'))).toEqual(['done Login', 'done Import']);
    expect(plan.problems).toMatchObject([{ line: 3, message: expect.stringContaining('An earlier plan') }]);
  });

  test.each([
    '## [DONE] Task 2: b',
    '## Task 2: b - Done',
    '## Task 2: ✅ b',
    '## Task 2: b\n**Status:** ✅',
    '## Task 2: b\n**Status:** [x]',
    '## Task 2: b\n**Size:** S | **Status:** Implemented',
    '## Task 2: b\n**Acceptance Criteria:**\n- [x] met\n### Task 2 notes',
  ])('%j is done, and can be reopened', async (section) => {
    const plan = await read(`## Task 1: a\n- [ ] step\n${section}\n`);

    expect([plan.problems, summary(plan)]).toEqual([[], ['todo a', 'done b']]);
    expect(summary(await read(plan.mark([{ taskId: '2', status: 'todo' }]).plan))).toEqual([
      'todo a',
      'todo b',
    ]);
  });

  test('numbering may start again in each phase', async () => {
    const text = '## Phase 1\n### Task 1: Setup\n## Phase 2\n### Task 1: API\n';
    const plan = await read(text);
    const { progress } = plan.mark([{ taskId: plan.tasks[1].id, status: 'done' }]);

    expect(summary(await read(text, { progress }))).toEqual(['todo Setup', 'done API']);
  });

  test("user stories are the tasks, unless the PRD's boxes are headed as its work", async () => {
    const stories = '# P\n### US-001: a\n**Acceptance Criteria:**\n- [ ] x\n### US-002: b\n';

    expect(summary(await read(`${stories}## Release checklist\n- [ ] c`))).toEqual(['todo a', 'todo b']);
    expect(summary(await read(`${stories}## Tasks\n- [ ] c\n## Examples\n- [ ] d`))).toEqual([
      'todo c',
      'todo d',
    ]);
  });

  test("a Ralphie spec's fields, and its wording lints", async () => {
    const plan = await read(
      '## Tasks\n### T001: a\n* Status:  skipped (why not)\n### T002: b\n- Size: L\n- Depends: T001 (needed), a library\n\n**Deliverables:**\n- npm install left-pad\n- Fix src/a.ts:12\n\n**Verify:** `npm test` passes quickly\n## Technical Notes\n',
    );

    expect(plan.tasks).toMatchObject([
      { status: 'skipped' },
      { points: 4, dependsOn: ['T001'], verify: 'npm test', acceptance: ['`npm test` passes quickly'] },
    ]);
    expect(plan.problems.map(({ line, message }) => [line, /\((\w+)\)$/.exec(message)[1]])).toEqual([
      [9, 'shell_command'],
      [10, 'file_line_reference'],
      [13, 'technical_notes_section'],
    ]);
    expect(plan.mark([{ taskId: 'T002', status: 'done' }]).plan).toContain(
      '### T002: b\n- Status: passed\n- Size',
    );
  });

  test.each([
    ['`npm test -- a` passes with 90%+ coverage', 'npm test -- a'],
    ['Run `make test` and `npm run lint`', 'make test && npm run lint'],
    ['`ls specs/` shows `active/ completed/`', 'ls specs/'],
    ['`node cli.js` prints `npm test`', 'node cli.js'],
    ['`grep -r x src | wc -l` should return 0', 'test $(grep -r x src | wc -l) -eq 0'],
    ['npm test passes', 'npm test'],
    ['`docs/format.md` exists', null],
    ['`scripts/run.sh` exists', null],
    ['After a failure, `.ralphie/learnings/` contains a file', null],
    ['`/review-spec` catches it', null],
    ['`GET /users` returns 200', null],
    ['`parse(text)` returns a tree', null],
    ['`grep -r old src` returns nothing', null],
    ['`npm run dev` shows the page', null],
    ['make sure that it works', null],
    ['rm -rf the old folder', null],
    ['`test -f a` passes. Do NOT run `./reset-db.sh`', 'test -f a'],
    ['Never run `npm test` or `make check` here', null],
    ['README documents `npm ci` and `npm run build`', null],
    ['After the change, `npm test` passes', 'npm test'],
    ['Tests are green with `npm test`', 'npm test'],
    ['`npm publish` works', null],
    ['npm test passes, coverage above 80%', 'npm test'],
    ['cargo build completes successfully', 'cargo build'],
    ['node version printed in footer', null],
    ['`user not found` appears as a toast', null],
    ['`grep -n TODO a.txt` → no matches', null],
    ['`node cli.js --bad` prints usage and exits 2', null],
    ['`python manage.py runserver` and open the page', null],
  ])('Verify: %s', async (line, command) => {
    expect((await read(`### T001: a\n**Verify:** ${line}`)).tasks[0].verify).toBe(command);
  });
});

test.each(
  [
    ['', 1, 'empty'],
    ['# PRD\nJust prose.\nTasks:\n- think', 1, 'no tasks in this file'],
    ['```json\n{"tasks": []}\n```', 1, 'inside a code fence'],
    ['- [ ] a\n```\ncode\n- [ ] b', 2, 'hides the task on line 4'],
    ['### T001: a\n- Status: passed\n- Status: pending', 3, 'contradicts "passed" on line 2'],
    ['### T001: a\n- Status: soonish', 2, '"soonish"'],
    ['## Task 1: a\n## Task 1: b', 2, 'already used on line 1'],
    ['[{"title": "a",\n"status": "todo",\n"passes": true}]', 2, 'contradicts "passes" on line 3'],
    ['tasks:\n- title: a\n  completed: true\n  completed: false', 4, 'same key on line 3'],
    ['{"tasks": [{"title": “a”}]}', 1, 'curly quote'],
    [`{"tasks": ${'['.repeat(100_000)}`, 1, 'nested more than'],
    [`tasks: ${'['.repeat(5000)}`, 1, 'nested more than', 'tasks.yaml'],
    [
      Array.from({ length: 200 }, (_, depth) => `${'  '.repeat(depth)}- [ ] a`).join('\n'),
      33,
      'nested more than',
    ],
    [`- [ ] a\n${'x'.repeat(30_000)}`, 2, 'longer than'],
    [
      Array.from({ length: 20_001 }, (_, index) => `- [ ] T${index} a`).join('\n'),
      1,
      'more than 20,000 tasks',
    ],
  ].map(([text, line, message, name]) => ({ text, line, message, name })),
)('refused on line $line: $message', async ({ text, line, message, name }) => {
  expect(errorsOf(await read(text, { name }))[0]).toMatchObject({
    line,
    message: expect.stringContaining(message),
  });
});

test('a heading with a status and an id of another form is a task', async () => {
  const plan = await read(
    '### T1: a\n- Status: pending\n\n### F1: b\n- Status: pending\n\n### Notes\n- Status: draft\n',
  );

  expect(plan.tasks[1]).toMatchObject({ id: 'F1', line: 4 });
  expect(plan.problems).toEqual([]);
});
