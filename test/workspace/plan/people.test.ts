import { expect, test } from 'vitest';
import { read } from '../../support/plans.ts';

const readItems = (...titles) => read(titles.map((title) => `- [ ] ${title}\n`).join(''));
const table = (column, ...cells) =>
  `| ID | Task | ${column} |\n|---|---|---|\n${cells.map((cell, index) => `| K${index + 1} | Add part ${index + 1} | ${cell} |\n`).join('')}`;

test.each([
  'Ask Maria to sign off on the API names',
  'Ask the design team for the icons',
  'Email Tom about the contract',
  'Email Priya the release notes',
  'Call the lawyer',
  'Meet with Jo Chen about pricing',
  'Get legal approval',
  "Get Maria's sign-off on the schema",
  'Wait for approval from Sam',
  'Get the copy approved by marketing',
  'Sign off on the API names',
  'Maria to approve the copy',
  '@maria: approve the copy',
  'I will do this myself: DNS change',
  "Rotate the keys (I'll handle this)",
  'Renew the domain myself',
])('"%s" waits for a person', async (title) => {
  const plan = await readItems(title);
  expect(plan.tasks).toMatchObject([{ status: 'blocked', needsPerson: 'manual' }]);
  expect(plan.problems).toEqual([]);
});

test.each([
  'Ask the user for confirmation before deleting',
  'Ask User to confirm',
  'Ask Claude to summarise the thread',
  'Add approval workflow',
  'Add a sign-off step',
  'Get approval status from the API',
  'Request approval before running a tool',
  'Email customers a receipt',
  'Email Notifications',
  'Email Verification',
  'Email the team when a build fails',
  'Call Stripe to create a charge',
  'Contact Form',
  'Talk to Redis over TLS',
  '@types/node: upgrade',
  '@media: add a print layout',
  'Replace @import with @use',
  'Add remoteId (@DocumentId)',
  'As a user, I can assign a ticket to myself',
  'Add an "Assign to myself" button',
  'TODO list page',
  'TODO: add a cart',
])('"%s" runs with no warning', async (title) => {
  const plan = await readItems(title);
  expect(plan.tasks).toMatchObject([{ status: 'todo' }]);
  expect(plan.problems).toEqual([]);
});

test('tasks that may only have an assignee run, with one warning', async () => {
  const plan = await readItems(
    'Add a cart',
    '@maria: review the copy',
    'Fix the total (@tom)',
    'Add search @ann',
    'Ask Maria for the key',
    'Call Maria',
    'Add tax\n  - Owner: Jo Chen',
  );
  expect(plan.tasks.filter(({ status }) => status !== 'todo')).toEqual([]);
  expect(plan.problems).toMatchObject([
    { severity: 'warning', line: 2, message: expect.stringMatching(/names @maria.*\(manual\).*5 more/) },
  ]);
});

test('an owner is warned about only if it may be a name', async () => {
  const plan = await read(table('Owner', 'Codex', 'Backend Developer', 'TBD', 'me', 'Maria'));
  expect(plan.tasks.map(({ status }) => status)).toEqual(['todo', 'todo', 'todo', 'blocked', 'todo']);
  expect(plan.problems).toMatchObject([{ line: 7, message: expect.stringMatching(/Maria.*person$/) }]);
});

test.each(['TODO', '**TODO:**', 'todo...'])('a bare "%s" is a placeholder', async (title) => {
  expect((await readItems(title)).tasks).toMatchObject([{ needsPerson: 'placeholder' }]);
});

test.each([
  ['a table', table('Status', 'TBD', 'todo')],
  ['headings', '## Task 1: a\nStatus: To be decided\n## Task 2: b\nStatus: todo\n'],
  ['JSON', '[{"id":"A","title":"a","status":"TBD"},{"id":"B","title":"b","status":"todo"}]'],
])('an undecided status in %s holds only its own task, until it is replaced', async (_, text) => {
  const plan = await read(text);
  expect(plan.problems).toEqual([]);
  expect(plan.tasks).toMatchObject([
    { status: 'blocked', needsPerson: 'placeholder', blocker: expect.stringContaining('set its status') },
    { status: 'todo' },
  ]);
  const marked = (status) => plan.mark([{ taskId: plan.tasks[0].id, status }]).plan;
  expect(marked('blocked')).toBe(text);
  expect(marked('skipped')).toBe(text.replace(/TBD|To be decided/, 'skipped'));
});
