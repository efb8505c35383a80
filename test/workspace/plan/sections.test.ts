import { describe, expect, test } from 'vitest';
import { read } from '../../support/plans.ts';

const readText = (text) => read(`${text}\n`);
const titles = (plan) => plan.tasks.map(({ title }) => title);
const problems = (plan) => plan.problems.map(({ severity, line }) => `${severity} ${line}`);

describe('conditions for starting', () => {
  test.each([
    '## Prerequisites',
    '## 2. Pre-requisites (check first)',
    '## External dependencies',
    '## Dependencies & Blockers',
    '**Preconditions:**',
    '## 前置条件',
  ])('an open box under "%s" is reported and does not run', async (heading) => {
    const plan = await readText(`# Kites\n${heading}\n- [x] Node 20\n- [ ] An API key\n## Tasks\n- [ ] a`);

    expect(titles(plan)).toEqual(['a']);
    expect(problems(plan)).toEqual(['warning 4']);
  });

  test.each([
    '## Phase 0: Prerequisites\n- [ ] a',
    '## 1. Prerequisites\n- [ ] 1.1 a',
    '## Dependencies\n- [ ] a',
    '## Phase 1\n**Prerequisites:** none\n- [ ] a',
    '## Phase 1\n**Prerequisites:**\n- Node 20\n\n**Tasks:**\n- [ ] a',
  ])('%j is work', async (text) => {
    const plan = await readText(text);

    expect(titles(plan)).toEqual(['a']);
    expect(problems(plan)).toEqual([]);
  });

  test('a file that has only conditions is refused with the cause', async () => {
    const { problems } = await readText('## Prerequisites\n- [ ] An API key');

    expect(problems).toMatchObject([
      { severity: 'error', message: expect.stringContaining('"## Prerequisites"') },
    ]);
  });
});

describe('numbered headings that may not be work', () => {
  const steps = '## Step 1: The buyer picks a kite\n## Step 2: Payment';

  test.each([
    [`# Shop plan\n## User flow\n${steps}`, ['error 3']],
    [`# Shop design\n${steps}`, ['warning 2']],
    [`# Shop plan\n## Storage\n${'Text.\n'.repeat(9)}${steps}`, ['warning 12']],
    [`# Shop plan\n${steps}`, []],
    ['# Shop design\n## User flow\n## Step 1: Add a basket\n## Step 2: Write its tests', []],
    ['# Shop\n## Implementation steps\n### Step 1: Basket\n### Step 2: Payment', []],
  ])('%j gives %j', async (text, expected) => {
    expect(problems(await readText(text))).toEqual(expected);
  });
});

describe('work that gave no task', () => {
  test.each([
    ['## Phase 1\n### Tasks\n1. Store kites\n2. Show kites\n### Tests\n- [ ] Kites show', 3],
    ['- [ ] a\n## Next steps\n- Store kites\n- Show kites', 3],
    ['## Task 1: a\n## Backlog\n- Store kites\n- Show kites', 3],
    ['## Phase 1\n### 1.1 Store\n- [ ] a\n### 1.2 Show\nWrite the page.', 4],
    ['- [ ] a\n- Store kites\n- [ ] b', 2],
    ['## [ ] Store kites\n## Finished\n- [x] a', 1],
    ['## Phase 1\n- [ ] a\n## Risks\n- [ ] The API may change', 4],
    ['## Open\n- [ ] a\n## Deferred (v2)\n### Search\n- [ ] b', 5],
    ['# T2 review\n## High\n### H-1 Store kites\n### H-2 Show kites', 3],
    ['## Soon\n1. [ ] a\n2. Store kites\n3. Show kites', 3],
  ])('%j has a warning on line %i', async (text, line) => {
    expect(problems(await readText(text))).toEqual([`warning ${line}`]);
  });

  test.each([
    '## Phase 1\n- [ ] a\n## Notes\n- Kites are light\n- Kites are cheap',
    '## Phase 1\n- Goal: speed\n- Files: a.ts\n- [ ] a',
    '## Phase 1\n**Files:**\n- a.ts\n- b.ts\n\n**Tasks:**\n- [ ] a',
    '## Phase 1\n- Server\n  - [ ] a\n- Client\n  - [ ] b',
    '## Phase 1\n- [ ] a\n## Order\n### Phase 1\n- First the server\n- Then the client',
    '## Completed tasks\n- Store kites\n- Show kites\n## Open\n- [ ] a',
    '## Task 1: a\n## Task 2: b\n## Next steps\n- Task 1 today\n- Task 2 tomorrow',
    `## Tasks\n${[...'abcdefghi'].map((one) => `- [ ] ${one}\n`).join('')}## Next steps\n- Read this\n- Start`,
    '## Deferred loading\n- [ ] a\n## Blocked users\n- [ ] b',
  ])('%j has no warning', async (text) => {
    expect(problems(await readText(text))).toEqual([]);
  });
});

test('a file whose tasks are a plain list is refused with the line of that list', async () => {
  expect(problems(await readText('# Kites\n## Goals\n- Speed\n## Tasks\n1. Store kites'))).toEqual([
    'error 5',
  ]);
});

test('a file of numbered sections is refused with the line of the first', async () => {
  expect(problems(await readText('# Kites\n## Ideas\n### 1. Store\n### 2. Show'))).toEqual(['error 3']);
});

test('a later heading about a task is not another task', async () => {
  expect(titles(await readText('## Task 1: a\n## Task 2: b\n## Appendix\n### Task 1 resources'))).toEqual([
    'a',
    'b',
  ]);
});

test('weeks in Chinese are phases', async () => {
  const { tasks } = await readText('## 第 1 周：保存\n- [ ] a\n## 第 2 周：显示\n- [ ] b');

  expect(tasks.map(({ stage }) => stage)).toEqual([1, 2]);
});

test.each([
  ['npm run dev:client', null],
  ['npm run dev:test', 'npm run dev:test'],
])('the step that runs %s gives the check %s', async (command, verify) => {
  const { tasks } = await readText(`## Task 1: a\nRun: \`${command}\`\nExpected: success`);

  expect(tasks).toMatchObject([{ verify }]);
});

test('one heading about a task does not hide a table of tasks', async () => {
  const plan = await readText('| ID | Task |\n|-|-|\n| T1 | a |\n| T2 | b |\n\n## T2 in detail');

  expect(titles(plan)).toEqual(['a', 'b']);
});

test('headings that begin with the same technical name are not tasks', async () => {
  expect((await readText('# Tokens\n## ERC20 queries\n## ERC20 transfers')).tasks).toEqual([]);
});

test.each([
  ['- [ ] a', 'checkboxes on line 1'],
  ['# Kites\n## Task 1: a\n## Task 2: b', 'headings on lines 2 to 3'],
  [
    [...'ABCDE'].map((name) => `## ${name}\n- [ ] Build ${name}`).join('\n'),
    'checkboxes on lines 2 to 10, under "A", "B", 2 other sections and "E"',
  ],
])('the tasks of %j are described as %j', async (text, structure) => {
  expect((await readText(text)).structure).toBe(structure);
});
