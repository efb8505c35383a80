import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { traceBranchFindings, traceTaskFindings } from '../../../../domain/reporting/documents/findings.ts';
import { reportMarkdown } from '../../../../domain/reporting/documents/report.ts';
import { idleStatus, summarise } from '../../../../domain/reporting/status.ts';
import { readDiffstats } from '../../../../workspace/git/commits/diffstats.ts';
import { attempt, call } from '../../../support/ledger.ts';
import { scratchRepository } from '../../../support/repository.ts';

const finding = (title, severity = 'P1') => ({ severity, title, reviewers: ['security'] });
const reviewed = (number, outcome, verdict, findings = [], more = {}) => ({
  entry: attempt(outcome, [call('build', 1)], { number, commit: outcome === 'landed' ? 'abcdef1234' : null }),
  review: verdict && { verdict, findings },
  proof: outcome === 'landed' ? 'reviewed' : null,
  note: null,
  ...more,
});
const rejected = (number, ...titles) =>
  reviewed(
    number,
    'refused',
    'reject',
    titles.map((one) => finding(one)),
  );
const fates = (traced) =>
  traced.map(({ finding, fate, open }) => `${finding} > ${fate}${open ? ' OPEN' : ''}`);

test("a task's finding is listed once, with the attempt that fixed it", () => {
  const landing = reviewed(3, 'landed', 'approve', [finding('Long name', 'P3')], { note: 'Escaped it.' });

  expect(fates(traceTaskFindings([rejected(1, 'Injection'), rejected(2, 'injection'), landing]))).toEqual([
    'Attempt 2, P1: injection > Fixed in attempt 3 (abcdef1), which the reviewer approved. The builder says: Escaped it.',
    'Attempt 3, P3: Long name > Not fixed: the reviewer approved the work all the same. OPEN',
  ]);
});

test.each([
  [[], 'Not fixed: no later attempt has landed. OPEN'],
  [
    [reviewed(2, 'landed', null, [], { proof: 'approved' })],
    "A person approved attempt 2 (abcdef1) in the reviewer's place.",
  ],
  [[reviewed(2, 'landed', null, [], { proof: 'tested' })], 'without another review. OPEN'],
])('a finding is not called fixed unless a reviewer has approved the later work: %#', (later, fate) => {
  expect(fates(traceTaskFindings([rejected(1, 'Hole'), ...later]))).toEqual([expect.stringContaining(fate)]);
});

test("a branch's finding is followed to its task and to the next review", () => {
  const fix = (id, title, status = 'done') => ({ id, title: `Fix ${title}`, status, commit: 'abcdef1234' });
  const reviews = [
    [finding('the `hole`'), finding('leak'), finding('race'), finding('style', 'P3')],
    [finding('leak'), finding('typo', 'P3')],
  ];
  const tasks = [fix('T2', 'the hole'), fix('T3', 'leak'), fix('T4', 'race', 'dead_letter')];

  expect(fates(traceBranchFindings(reviews, tasks)).map((line) => line.replace(' [security]', ''))).toEqual([
    'P1: the `hole` > Fixed by T2 (abcdef1), and the next review did not find it.',
    'P1: race > Not fixed: its task T4 is set aside. OPEN',
    'P3: style > No task was added for it, and the next review did not find it.',
    'P1: leak > T3 (abcdef1) was meant to fix it, but the last review found it again. OPEN',
    'P3: typo > Not fixed. OPEN',
  ]);
});

function reportWith(words) {
  const attempts = [rejected(1, words), reviewed(2, 'landed', 'approve', [], { note: words })];
  attempts[0].entry = { ...attempts[0].entry, reason: words, calls: [call('build', 1, { model: words })] };
  const [done, ...rest] = summarise(
    ['done', 'blocked', 'skipped', 'todo'].map((status, at) => ({
      id: `T${at + 1}`,
      title: words,
      status,
      blocker: words,
    })),
  );
  const landed = {
    ...done,
    proof: 'reviewed',
    commit: 'abcdef1234',
    ledger: attempts.map(({ entry }) => entry),
  };
  return reportMarkdown({
    status: { ...idleStatus('', 'plan', [landed, ...rest]), ending: { message: 'Stopped.', next: '' } },
    events: [],
    tasks: [
      {
        attempts,
        commits: [{ commit: 'abcdef1234', subject: words, files: [{ path: words, added: 3, removed: 1 }] }],
      },
    ],
    branchReviews: [[finding(words)]],
  });
}

test('the report has what needs the reader, then each task, then what was skipped', () => {
  expect(reportWith('it')).toMatch(
    new RegExp(
      [
        '\\$2.00',
        '## Needs you.*T2.*P1: it.*Not fixed',
        '### T1 it.*`abcdef1` it.*1 file, \\+3 −1.*Fixed in attempt 2.*attempt 1, refused',
        '## Still to do\n\n- \\*\\*T4\\*\\* it: not started.\n\n#',
        'Skipped\n\n- \\*\\*T3\\*\\* it: marked as skipped in the plan before any attempt.\n',
        '## Cost',
      ].join('.*'),
      's',
    ),
  );
});

test('a cause that ends a sentence gets no second mark', () => {
  expect(reportWith('Sync or async?')).not.toMatch(/^- \*\*T2.*\?\./m);
});

test('in the report, the words of plans, agents and file names stay text', () => {
  const html = new MarkdownIt({ html: true }).render(
    reportWith('<img src=x> [link](x) **bold** | \n# heading'),
  );

  expect(html).not.toMatch(/<img|<a |<strong>bold|<h1>heading/);
});

test('diffstats are read for odd names, binary files and empty commits, and ignored files and a lost commit are left out', async () => {
  const { sh, git } = scratchRepository({ a: '1\n2\n' });
  const changed = sh(
    `echo 3 > a; echo x > 'é b'; printf '\\0' > bin; git add -A; git commit -qm 'Do it'; git rev-parse HEAD`,
  );
  const empty = sh('git commit -q --allow-empty -m Nothing; git rev-parse HEAD');
  const marked = sh(
    `mkdir -p .ralph p/.ralph; echo x | tee .ralph/a p/.ralph/b '[a]' > /dev/null; git add -A; git commit -qm Mark; git rev-parse HEAD`,
  );

  expect(
    Object.fromEntries(await readDiffstats(git, [changed, 'f'.repeat(40), empty, marked], ['[a]'])),
  ).toEqual({
    [marked]: { commit: marked, subject: 'Mark', files: [] },
    [empty]: { commit: empty, subject: 'Nothing', files: [] },
    [changed]: {
      commit: changed,
      subject: 'Do it',
      files: [
        { path: 'a', added: 1, removed: 2 },
        { path: 'bin', added: 0, removed: 0 },
        { path: 'é b', added: 1, removed: 0 },
      ],
    },
  });
  expect((await readDiffstats(git, ['f'.repeat(40)], [])).size).toBe(0);
});
