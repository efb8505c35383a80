import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  agent,
  calls,
  plan,
  planStatuses,
  reviews,
  reviewsWith,
  runAll,
  sharedSandbox,
} from '../support/e2e.ts';

const sandbox = sharedSandbox();
const show = async (project, ...args) => (await project.ralph(['evidence', 'show', ...args])).stdout;
const states = async (project, ...args) => {
  const result = await project.ralph(['evidence', 'verify', '--json', ...args]);
  return [result.code, ...result.json().bundles.map(({ state }) => state)];
};

test('the commit names a bundle in which a change to any file is found', async () => {
  const project = sandbox.project(plan({ id: 'T1', validation: 'test -e T1.txt' }));
  await project.ralph(
    runAll(`work; [ $n = 1 ] && touch broken || rm broken; echo '{"progressNote": "Perfect."}'`),
  );
  const folder = (await show(project, 'T1', '--path')).trim();
  const manifest = readFileSync(join(folder, 'evidence.json'));

  expect(project.git('log', '-1', '--format=%B')).toContain(
    createHash('sha256').update(manifest).digest('hex'),
  );
  expect(JSON.parse(manifest)).toMatchObject({
    continues: [expect.stringContaining('attempt-1')],
    claims: { progressNote: 'Perfect.' },
  });
  expect(await show(project)).toMatch(
    /attempt 2: landed as \w+, tested[\s\S]*✓ gate: secrets[\s\S]*✓ project check[\s\S]*claims[\s\S]*Perfect/,
  );
  expect(await show(project, 'T1', '--prompt')).toBe(`${project.note('prompt-T1-2')}\n`);
  expect(await show(project, '001-T1-attempt-1')).toMatch(
    /✗ project check.*\n✗ project check.* \(run again\)/,
  );
  expect(await show(project, '001-T1-attempt-1', '--diff')).toContain('b/broken');
  expect(await states(project)).toEqual([0, 'intact', 'intact']);

  const files = readdirSync(folder).filter((name) => !['commit.log', 'result.json'].includes(name));
  expect(files).toEqual(
    expect.arrayContaining(['invocation.json', 'transcript.log', 'verdicts.jsonl', 'project-check.log']),
  );
  for (const name of files) {
    const bytes = readFileSync(join(folder, name));
    writeFileSync(join(folder, name), `${bytes} `);
    expect(await states(project), name).toEqual([1, 'intact', 'altered']);
    writeFileSync(join(folder, name), bytes);
  }
  writeFileSync(join(folder, 'pruned-not'), '');
  expect(await states(project)).toEqual([1, 'intact', 'altered']);
  rmSync(join(folder, 'pruned-not'));
  project.write({ 'T1.txt': 'other code' });
  project.git('commit', '--amend', '--all', '--no-edit');
  expect((await project.ralph(['evidence', 'verify', 'T1'])).stdout).toContain(
    'does not contain the code that was checked',
  );
});

test('pruned evidence is told from missing evidence, and its checks can still be repeated', async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2'),
    '.ralph.toml': '[defaults]\nsetup = "touch ready"',
  });
  for (const _ of [1, 2])
    await project.ralph(['run', '--no-review', ...agent('work', 'test -e ready -a ! -e "$NOTES/down"')]);
  await project.ralph(['clean']);
  expect(await states(project, '--rerun')).toEqual([0, 'pruned', 'intact']);
  project.release('down');
  expect((await project.ralph(['evidence', 'verify', 'T1', '--rerun'])).stdout).toMatch(
    /✓ touch ready\n.*✗ test -e ready/,
  );
  expect(project.git('worktree', 'list')).not.toContain('rerun');

  rmSync(join((await show(project, 'T2', '--path')).trim(), 'transcript.log'));
  expect(await states(project)).toEqual([1, 'pruned', 'incomplete']);
  await project.ralph(['reset']);
  expect(await states(project)).toEqual([0, 'absent', 'absent']);
  // Only the commits' trailers are left, as in a fresh clone.
  expect(await show(project, 'T1')).toMatch(/T1: landed as \w+, unproved/);
  expect((await project.status()).tasks).toMatchObject(Array(2).fill({ proof: 'unproved', criteria: [] }));
});

test('the views show what proved each task, and a rerun repeats the runs before and after the work', async () => {
  const check = 'if [ -e "$NOTES/changed" ]; then [ -e test/new -o ! -e T1.txt ]; else [ -e T1.txt ]; fi';
  const project = sandbox.project(
    plan({ id: 'T1', validation: check }, { id: 'T2', acceptance: ['It greets'] }, 'T3'),
  );
  const criteria = [{ criterion: 'It greets', met: true, evidence: 'T2.txt:1' }];
  reviewsWith(project, `echo '${JSON.stringify({ verdict: 'approve', findings: [], criteria })}'`);
  const builder = agent('work; mkdir -p test; [ $id = T1 ] && touch test/new; [ $id != T2 ]');

  expect((await project.ralph(['run', '-n', '2', ...builder])).stdout).toContain(
    '2 of 3 tasks will need a review',
  );
  await project.ralph(['resume', '--no-review']);
  expect((await project.ralph(['attach'])).stdout).toContain(
    '3/3 tasks done (1 unproved, 1 from an unfinished builder)',
  );
  expect(reviews(project)).toEqual(['T2']);
  expect((await project.status()).tasks).toMatchObject([
    { proof: 'tested', criteria: [{ evidence: expect.stringContaining('T1.txt') }], unfinished: null },
    {
      proof: 'reviewed',
      criteria: [{ criterion: 'It greets', evidence: 'T2.txt:1' }],
      unfinished: expect.any(String),
    },
    { proof: 'unproved', criteria: [{ evidence: null }], unfinished: null },
  ]);
  for (const view of [['status'], ['task', 'show', 'T2'], ['evidence', 'show', 'T2'], ['report', '-']])
    expect((await project.ralph(view)).stdout, view.join(' ')).toMatch(
      /unfinished[\s\S]*✓ It greets — T2.txt:1/,
    );

  expect(await states(project, '--rerun')).toEqual([0, 'intact', 'intact', 'intact']);
  project.release('changed');
  const changed = await project.ralph(['evidence', 'verify', 'T1', '--rerun']);
  expect([changed.code, changed.stdout]).toEqual([
    1,
    expect.stringMatching(
      /✗ .*: passes before the work, but it failed[\s\S]*✗ .*: fails without the builder's tests/,
    ),
  ]);
});

test.each([
  ['tracked', {}],
  ['ignored', { '.gitignore': '.ralph/\n' }],
])('with a plan that is %s, a revert reopens what it undoes, and can itself be undone', async (_, files) => {
  const project = sandbox.project({ ...plan('T1', 'T2', 'T2.1', 'T3'), ...files });
  await project.ralph(['checkpoint', 'create', 'at first']);
  await project.ralph(runAll());
  await project.ralph(['task', 'add', 'Later']);
  project.commit('Plan more');
  const listed = (await project.ralph(['checkpoint', 'list', '--json'])).json().checkpoints;
  expect(listed.map(({ name }) => name).sort()).toEqual(['T1', 'T2.1', 'T3', 'at-first']);

  project.write({ 'T3.txt': 'my edit', mine: 'untracked' });
  expect(await project.ralph(['checkpoint', 'revert', 'T1'])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('uncommitted T3.txt'),
  });
  project.git('checkout', 'T3.txt');
  const { saved } = (await project.ralph(['checkpoint', 'revert', 'T1', '--json'])).json();
  expect(['T1.txt', 'T3.txt', 'mine'].map((file) => project.has(file))).toEqual([true, false, true]);
  expect(planStatuses(project)).toEqual({ T1: 'done', T2: 'todo', 'T2.1': 'todo', T3: 'todo', T4: 'todo' });

  await project.ralph(['checkpoint', 'revert', saved]);
  expect([project.has('T3.txt'), planStatuses(project)]).toEqual([
    true,
    { T1: 'done', T2: 'done', 'T2.1': 'done', T3: 'done', T4: 'todo' },
  ]);
  await project.ralph(['checkpoint', 'revert', 'T2.1']);
  expect((await project.ralph(runAll())).code).toBe(0);
  expect(calls(project).slice(3)).toEqual(['T3', 'T4']);
});
