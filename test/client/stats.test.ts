import { expect, test } from 'vitest';
import { statsLines } from '../../client/cli/commands/run/stats.ts';
import { newEntry } from '../../domain/ledger/entries.ts';
import { statsOf } from '../../domain/ledger/stats.ts';
import { attempt, call } from '../support/ledger.ts';

const codex = (cost) => call('build', cost, { provider: 'codex', model: 'gpt-5', estimated: true });
const LEDGERS = {
  // An interruption is no attempt, so this is a first pass.
  T1: [
    attempt('busy', [call('build', 0.5)]),
    attempt('landed', [call('build', 1)], { commit: 'aaaaaaaaaa' }),
  ],
  T2: [
    attempt('refused', [call('build', 1)], { cause: 'check' }),
    newEntry({ kind: 'diagnosis', calls: [call('diagnose', 0.5)] }),
    attempt('refused', [codex(2)], { cause: 'no_verdict' }),
    attempt('landed', [call('review', 1)], { commit: 'bbbbbbbbbb' }),
    attempt('landed', [codex(1)], { commit: 'cccccccccc' }),
  ],
  T3: [attempt('refused', [call('build', 1)], { cause: 'check' })],
  T4: [],
};
const stats = statsOf(
  Object.entries(LEDGERS).map(([id, ledger]) => ({ id, title: id, ledger })),
  [newEntry({ kind: 'call', calls: [call('plan', 3)] })],
);

test('reviews, diagnoses and second verifications count for the builder of the work', () => {
  expect(stats.builders).toMatchObject([
    { model: 'sonnet', firstPassRate: 1 / 3, attempts: 3, landed: 1, refusals: { check: 2 }, costUsd: 4 },
    { model: 'gpt-5', firstPassRate: null, attempts: 3, landed: 1, costPerLandedUsd: 4, estimated: true },
  ]);
  expect(stats.total).toMatchObject({ attempts: 6, landed: 2, costUsd: 8, costPerLandedUsd: 4 });
  expect(stats.tasks).toMatchObject([
    { id: 'T1', attempts: 1, costUsd: 1.5, provider: 'claude' },
    { id: 'T2', attempts: 4, costUsd: 5.5, provider: 'codex', commit: 'cccccccccc' },
  ]);
  expect(stats.roles[0]).toMatchObject({ role: 'plan', costUsd: 3 });
});

test("a person's work counts for no agent, and neither does its review", () => {
  const ledger = [
    attempt('refused', [call('build', 1)], { cause: 'check' }),
    attempt('landed', [call('review', 2)], { commit: 'dddddddddd', handedIn: true }),
  ];

  expect(statsOf([{ id: 'T1', title: 'T1', ledger }], [])).toMatchObject({
    builders: [
      { provider: 'claude', attempts: 1, landed: 0, costUsd: 1 },
      { provider: 'by hand', attempts: 1, landed: 1, costUsd: 2 },
    ],
    tasks: [{ provider: 'by hand' }],
  });
});

test('the runs of other commands are summed by command, apart from the plan', () => {
  const runs = ['review', 'spec', 'review'].map((job) => ({ job, ...call('review', 1) }));
  const found = statsOf([], [], runs);

  expect(found.total.costUsd).toBeNull();
  expect(statsLines({ plan: 'PLAN.md', ...found }).join('\n')).toMatch(
    /^review +2 +\$2.00.*\nspec +1 +\$1.00/m,
  );
});

test('the tables mark each estimate, and an empty ledger says how to start', () => {
  const text = statsLines({ plan: 'PLAN.md', ...stats }).join('\n');

  expect(text).toMatch(/^claude sonnet +33% \(1 of 3\) +3 +1 +\$4.00 +\$4.00$/m);
  expect(text).toMatch(/^codex gpt-5 +3 +1 +\$4.00 \(estimate\) +\$4.00 \(estimate\)$/m);
  expect(text).toMatch(/^claude sonnet +a failed check +2$/m);
  expect(statsLines({ plan: 'PLAN.md', ...statsOf([], []) })).toEqual([expect.stringContaining('ralph run')]);
});
