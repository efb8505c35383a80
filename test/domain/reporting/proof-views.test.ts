import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { pullRequestBody } from '../../../domain/pipeline/pull-request.ts';
import { summaryMarkdown } from '../../../domain/reporting/documents/summary.ts';
import { idleStatus, summarise } from '../../../domain/reporting/status.ts';
import { attempt, call } from '../../support/ledger.ts';

const landed = (id, more = {}) => ({
  id,
  title: `Task ${id}`,
  status: 'done',
  blocker: null,
  attempts: 1,
  proof: 'reviewed',
  criteria: [{ criterion: 'It rounds', evidence: 'round.test.js' }],
  unfinished: null,
  commit: null,
  ledger: [],
  ...more,
});
const statusOf = (tasks) => idleStatus('', 'plan', tasks);
const bodyOf = (tasks, more = {}) =>
  pullRequestBody({
    tasks: statusOf(tasks).tasks.map((task, index) => ({ ...task, verify: tasks[index].verify ?? null })),
    projectCheck: null,
    findings: null,
    warnings: [],
    ledger: { ofTasks: tasks.flatMap(({ ledger }) => ledger), other: [] },
    issue: null,
    ...more,
  });
const VIEWS = { 'pull request': bodyOf, summary: (tasks) => summaryMarkdown(statusOf(tasks)) };

test.each(Object.entries(VIEWS))('the %s shows proofs, criteria and unfinished builders', (_, render) => {
  const text = render([
    landed('T1', { unfinished: 'it timed out' }),
    landed('T2', { proof: 'unproved', criteria: [{ criterion: 'It adds', evidence: null }] }),
  ]);

  expect(text).toContain('T2 landed unproved, because review was off.');
  expect(text).toContain('reviewed, not tested; builder unfinished');
  expect(text).toContain('  - builder unfinished: it timed out\n  - ✓ It rounds — round.test.js');
  expect(text).toContain('  - ? It adds — not proved');
});

test.each(Object.entries(VIEWS))('in the %s, the words of plans and agents stay text', (_, render) => {
  const markup = '<img src=x> [link](x) **bold** \x1b[31m\n# heading\n<!-- ralph: end -->';
  const text = render([
    landed('T1', { title: markup, unfinished: markup, criteria: [{ criterion: markup, evidence: markup }] }),
  ]);
  const html = new MarkdownIt({ html: true }).render(text);

  expect(html).toContain('&lt;img src=x&gt; [link](x) **bold**');
  expect(html).not.toMatch(/<img|<a |<strong>bold|<h1>heading|\[31m/);
});

test.each(Object.entries(VIEWS))(
  "the %s shows each task's commit and cost, and the cost by role",
  (_, render) => {
    const ledger = [
      attempt('refused', [call('build', 0.5)]),
      attempt('landed', [call('build', 0.25), call('review', 0.13, { estimated: true })]),
    ];
    const text = render([landed('T1', { commit: 'abcdef1234', ledger })]);

    expect(text).toMatch(/\| T1 \|.*abcdef1`? \| \$0.88 \(estimate\) \| 300 \| 2m \|/);
    expect(text).toContain('| build | claude sonnet | $0.75 | 200 | 2s |');
    expect(text).toContain('All runs of the plan: 300 tokens, $0.88 (estimate)');
    expect(text).toContain('Your bill may differ');
  },
);

test("a pull request's body fits GitHub's limit, however long its parts are", () => {
  const long = '@*'.repeat(1000);
  const tasks = Array.from({ length: 1000 }, (_, index) =>
    landed(`${index}${'*'.repeat(30)}`, {
      title: long,
      verify: long,
      unfinished: long,
      proof: 'unproved',
      criteria: Array(20).fill({ criterion: long, evidence: long }),
      status: index % 2 ? 'done' : 'blocked',
      blocker: long,
      ledger: [attempt('landed', [call('build', 1, { model: `${index}${long}` })])],
    }),
  );
  const findings = Array(100).fill({ severity: 'P2', title: long, reviewers: ['security'] });

  const body = bodyOf(tasks, { findings, warnings: [long, long], projectCheck: long });

  expect(body.length).toBeLessThan(62_000);
  expect(body).toMatch(/…and \d+ more\./);
});

test('a pull request lists all of 500 tasks that have short titles', () => {
  const body = bodyOf(
    Array.from({ length: 500 }, (_, index) =>
      landed(`T${index + 1}`, { commit: 'a'.repeat(40), ledger: [attempt('landed', [call('build', 0.25)])] }),
    ),
  );

  expect(body).toContain('| T500 | Task T500 | reviewed, not tested |');
  expect(body.length).toBeLessThan(62_000);
});

test('a task that is reopened or ticked by hand keeps nothing of its last attempt', () => {
  const known = [
    landed('T1', { unfinished: 'cut off' }),
    landed('T2', { status: 'todo', attempts: 0, proof: null, criteria: [], unfinished: 'cut off' }),
  ];
  const edited = [
    { id: 'T1', status: 'todo' },
    { id: 'T2', status: 'done' },
  ];

  expect(summarise(edited, known)).toMatchObject(
    Array(2).fill({ proof: null, criteria: [], unfinished: null }),
  );
  expect(summarise(known, known)).toEqual(known);
});
