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
    '## Prerequisites for launch',
    '## Technical prerequisites',
    '## ✅ Prerequisites',
    '## Before you start',
    '**Conditions**: when any of these holds',
  ])('an open box under "%s" is reported and does not run', async (heading) => {
    const plan = await readText(`# Kites\n${heading}\n- [x] Node 20\n- [ ] An API key\n## Tasks\n- [ ] a`);

    expect(titles(plan)).toEqual(['a']);
    expect(problems(plan)).toEqual(['warning 4']);
  });

  test.each([
    '## Phase 0: Prerequisites\n- [ ] a',
    '## 1. Prerequisites\n- [ ] 1.1 a',
    '## Dependencies\n- [ ] a',
    '## Install prerequisites\n- [ ] a',
    '## Phase 1\n**Prerequisites:** none\n- [ ] a',
    '## Phase 1\n**Prerequisites:**\n- Node 20\n\n**Tasks:**\n- [ ] a',
  ])('%j is work', async (text) => {
    const plan = await readText(text);

    expect(titles(plan)).toEqual(['a']);
    expect(problems(plan)).toEqual([]);
  });

  test('a section of the conditions is a condition too', async () => {
    const plan = await readText('## Prerequisites\n### Files\n- [ ] .env exists\n## Basket\n- [ ] a');

    expect(titles(plan)).toEqual(['a']);
    expect(problems(plan)).toEqual(['warning 3']);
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
    ['# Shop\n## User flow\n## Step 1: Add a basket\n## Step 2: Write its tests', []],
    ['# How search works\n## Step 1: Extract the words\n## Step 2: Build the index', ['warning 2']],
    [`# The delivery planner\n${steps}`, ['warning 2']],
    ['# Shop\n## Checkout steps\n### Step 1: Basket\n### Step 2: Payment', ['warning 3']],
    ['# Shop test plan\n## API-1 Empty basket\n## API-2 Full basket', ['warning 2']],
    ['# Shop review\n## BUG-1 Empty basket\n## BUG-2 Full basket', []],
    ['# Shop\n## Implementation steps\n### Step 1: Basket\n### Step 2: Payment', []],
  ])('%j gives %j', async (text, expected) => {
    expect(problems(await readText(text))).toEqual(expected);
  });

  test.each([
    ['docs/SHOP_PLAN.md', []],
    ['docs/checkout.md', ['warning 1']],
  ])('with no title, the name %s decides', async (name, expected) => {
    expect(problems(await read(steps, { name }))).toEqual(expected);
  });
});

describe('tasks that perhaps should not run', () => {
  test.each([
    ['## Basket\n- [ ] a\n## Dependencies\n- [ ] The bank has approved us', 4, 'under "Dependencies"'],
    ['## Phase 1 ✓\nText.\n## Testing checklist\n- [ ] Kites show', 4, 'under "Testing checklist"'],
    ['## Fase 1\n- [ ] a\n- [ ] b\n## Indicadores\n- [ ] Carga en 2 s', 5, 'under "Indicadores"'],
    ['## Phase 1\n- [ ] a\n## Phase 2: Search (deferred)\n- [ ] b', 4, 'put off'],
    ['## A — DONE\n- [x] a\n## B — TODO\n- [ ] b\n## C — SHELVED\n- [ ] c', 6, 'does not know the status'],
    ['## Screens\n> These need manual testing on a phone.\n\n- [ ] a', 4, 'asks for a person'],
    ['## Store\n### Option A: Files\n- [ ] a\n### Option B: SQL\n- [ ] b', 5, 'several options'],
    ['## Store\n**Option 1:**\n- [ ] a\n\n**Option 2:**\n- [ ] b', 6, 'several options'],
    ['## Task 1: a\n## Task 2: b\n## Figures\n### Task 1: Time spent', 4, 'number of an earlier task'],
    ['## Now\n- [ ] a\n## Search (not in this release)\n- [ ] b', 4, 'put off'],
    ['# Kites\n> **Status:** ✅ Complete\n\n## Task 1: a', 2, 'shows the plan as done'],
    ['---\nstatus: completed\n---\n- [ ] a', 2, 'shows the plan as done'],
    ['## Task 1: a\n## Outcome\nEstado: Implementación completada', 3, 'shows the plan as done'],
    [
      `## Phase 1\nText.\n## Phase 2\nText.\n## Tomorrow\n${[...'abcdefghi'].map((one) => `- [ ] ${one}`).join('\n')}`,
      1,
      'will not run',
    ],
    ['# Kites\n## Status\nDone\n## Tasks\n- [ ] a', 3, 'shows the plan as done'],
    ['## Implemented sequence\n### Task 1: a\n## Next\n### Task 2: b', 2, 'listed as finished'],
    ['# Kites: complete backlog\n## Task: Order history\n- [ ] a', 2, 'each box under it is one'],
    ['## 1.1 Store\nText.\n## 1.2 Show\n- [ ] a\n## 1.3 Sell\n- [ ] b', 1, 'nothing in this section'],
    ['## Lint\nStatus: Complete\n- [ ] a\n## Types\n- [x] b', 2, 'shows a section as done'],
    ['## Task 1: a\nVerify: `cd /home/ann/shop && npm test`', 1, 'runs in /home/ann/shop'],
  ])('%j has a warning on line %i', async (text, line, words) => {
    expect((await readText(text)).problems).toMatchObject([
      { severity: 'warning', line, message: expect.stringContaining(words) },
    ]);
  });

  test.each([
    '## Basket\n- [ ] a\n## Dependencies\n- [ ] Upgrade React',
    '## Checklist\n- [ ] a\n## Next steps\nNone.',
    '## Phase 1\n- [ ] a\n## Tasks, commands and files\n- [ ] b',
    '## Phase 1\n- [ ] a\n- [ ] b\n## Docs\n- [ ] Write a guide',
    '## Phase 1\n- [ ] a\n- [ ] b\n## Future work\n- [ ] Dark mode',
    '## 1. Store\n- [ ] 1.1 a\n## 2. Validation\n- [ ] 2.1 Load test',
    '## Server — DONE\n- [x] a\n## Client — HTML\n- [ ] b',
    '## Store\n### Option A: Files\nToo slow.\n### Option B: SQL\n- [ ] b',
    '## Server\n### Task 1: a\n## Client\n### Task 1: b',
    '## Basket\n- [ ] a\n## Order history\n- [ ] Filter by date',
    '## In progress\n- [ ] a\n## Long-term goals\n- [ ] b',
    '# Kites\nStatus: Design complete\n## Task 1: a',
    '# Kites\n## Research\nStatus: Done\n## Task 1: a',
    '## Task 1: a\n## Task 2: b\n## Summary\n| Task | Description |\n|-|-|\n| 1-2 | Both |',
    '## A — DONE\n- [x] a\n## B — TODO\n- [ ] b\n## C — LOW PRIORITY\n- [ ] c',
    '## Implementation order\n- [ ] a\n## Next steps\nNone.',
    '## Task 1: a\nVerify: `cd web && npm test`',
  ])('%j has no warning', async (text) => {
    expect(problems(await readText(text))).toEqual([]);
  });
});

test('the word "Task" may come before an id with letters', async () => {
  const plan = await readText('## Task A1: a\n- [ ] x\n- [ ] y\n## Task API-2: b\nDepends on: A1\n- [ ] z');

  expect(plan.tasks).toMatchObject([
    { id: 'A1', title: 'a' },
    { id: 'API-2', title: 'b', dependsOn: ['A1'] },
  ]);
  expect(titles(await readText(plan.add({ title: 'c' }).plan))).toEqual(['a', 'b', 'c']);
});

test('the parts of numbered tasks are tasks in every section, or in none', async () => {
  const { tasks } = await readText('# Tasks\n## 1. Bugs\n### 1.1 Fix a\n## 2. Search\n### 2.1 Add b');

  expect(tasks.map(({ id }) => id)).toEqual(['1', '1.1', '2', '2.1']);
});

test('a tag in Japanese gives a task to a person', async () => {
  const { tasks } = await readText('- [ ] 鍵を作る（手動設定）\n- [ ] 手動設定の画面を作る');

  expect(tasks.map(({ status }) => status)).toEqual(['blocked', 'todo']);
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
    ['- [x] Sign in\n  - [x] By password\n  - [ ] By link\n- [ ] b', 3],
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
    '- [x] Sign in\n  - [ ] ~~By link~~\n- [ ] b',
    '## Task 1: a\n## Task 2: b\n## Wave 1 (tasks 1-2)\n- The server\n- The client',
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
  ['npx expo start', null],
  ['npx jest preview', 'npx jest preview'],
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
