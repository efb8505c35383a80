// What a person does once a run has ended: redo a task, take one over, and correct a setting or a draft.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CREW, draft, drafted, says } from '../support/crew.js';
import { agent, calls, plan, runAll, sharedSandbox, statuses } from '../support/e2e.ts';

const sandbox = sharedSandbox();
const ONCE = ['--max-attempts', '1'];
const builds = (project) => calls(project).filter((name) => name.startsWith('build-'));

async function succeeds(project, args, options = {}) {
  const result = await project.ralph(args, options);
  expect(result.code, result.output).toBe(0);
  return result;
}

test("a task is redone with the feedback and its earlier diff, and later tasks' work stays", async () => {
  const project = sandbox.project({ 'PLAN.md': '- [ ] T1 Greet\n- [ ] T2 Wave\n' });
  const run = [
    'run',
    'PLAN.md',
    '--all',
    ...agent('echo "$id $(wc -l < "$NOTES/calls")" | tr -d " " > $id.txt'),
  ];
  await succeeds(project, run);
  await succeeds(project, ['redo', 'T1', '--hint', 'Be polite']);
  await succeeds(project, ['attach']);

  expect([project.landed(), project.read('T1.txt'), project.read('T2.txt')]).toEqual([
    ['T1', 'T2', 'T1'],
    'T13\n',
    'T22\n',
  ]);
  expect(project.note('prompt-T1-2')).toMatch(/done again.*\+T11.*Be polite/s);
  expect(project.note('prompt-T1-2')).not.toContain('Completed: T1');
  expect(project.note('review-T1-2')).toContain('Be polite');

  project.write({ 'PLAN.md': project.read('PLAN.md').replace('[x] T2', '[ ] T2') });
  await succeeds(project, run);
  expect(project.note('prompt-T2-1')).toMatch(/done again.*\+T22/s);
  expect(project.note('prompt-T2-1')).not.toContain('Completed: T2');
  expect(project.read('T2.txt')).toBe('T24\n');
});

test('a person takes over tasks during a run, lands one, and hands the other back', async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2', 'T3'),
    '.gitignore': 'installed\n',
    '.ralph.toml': '[defaults]\nsetup = "touch installed"\ndiagnose = false\n',
  });
  const run = project.start([
    ...runAll('work; case $id$n in T11) touch broken;; T21) [ -e half ] || { touch half; hold; };; esac'),
    ...ONCE,
  ]);
  await project.noted('holding');

  const { path: first } = (await succeeds(project, ['task', 'open', 'T1', '--json'])).json();
  expect(['T1.txt', 'broken', 'installed'].filter((name) => !existsSync(join(first, name)))).toEqual([]);
  const second = (await succeeds(project, ['task', 'open', 'T2'])).stdout.trim();
  expect(existsSync(join(second, 'half'))).toBe(true);
  expect((await run.done).code).toBe(1);

  const refused = await project.ralph(['task', 'done', 'T1']);
  expect([refused.code, refused.stdout]).toEqual([1, expect.stringContaining('T1 is not done')]);
  rmSync(join(first, 'broken'));
  await succeeds(project, ['--cwd', first, 'task', 'done', 'T1']);

  writeFileSync(join(second, 'T2.txt'), 'mine\n');
  await succeeds(project, ['requeue', 'T2']);
  await succeeds(project, ['attach']);
  expect([project.landed(), calls(project), project.read('T2.txt')]).toEqual([
    ['T3', 'T1', 'T2'],
    ['T1', 'T2', 'T3'],
    'mine\n',
  ]);

  await succeeds(project, ['clean']);
  expect([existsSync(first), existsSync(second)]).toEqual([false, false]);
});

test("a requeue uses corrected settings, and checks a person's fix before it pays an agent", async () => {
  const settings = (verify) => ({ '.ralph.toml': `[defaults]\ndiagnose = false\nverify = "${verify}"\n` });
  const project = sandbox.project({
    ...plan('T1', { id: 'T2', validation: 'grep -q right T2.txt' }),
    ...settings('test ! -e T1.txt'),
  });
  expect((await project.ralph([...runAll('work', null), ...ONCE])).code).toBe(1);

  project.write({ ...settings('true'), 'T2.txt': 'right\n' });
  project.git('add', '--all');
  project.git('commit', '--quiet', '-m', 'Do it myself');
  const { stderr } = await succeeds(project, ['requeue', '--all']);
  await succeeds(project, ['attach']);

  expect(stderr).toContain('verify is now "true" (was "test ! -e T1.txt")');
  expect([project.landed(), calls(project), project.read('T2.txt')]).toEqual([
    ['T1', 'T2'],
    ['T1', 'T2'],
    'right\n',
  ]);
});

test("a pipeline's plan is revised and edited at its gate, while it works, and when it is done", async () => {
  const project = says(sandbox.project({ 'a.txt': '' }), {
    'plan-draft': draft(drafted('T1')),
    'plan-revise': draft(drafted('T1'), drafted('T2')),
    'build-T1': 'touch T1.txt; echo $$ > "$NOTES/holding"; until [ -e "$NOTES/go" ]; do sleep 0.05; done',
    'build-T2': 'touch wrong',
  });
  const start = ['pipeline', 'start', 'Greet', '--skip-research', '--skip-analyze', ...CREW, ...ONCE];
  const ids = async () =>
    (await succeeds(project, ['task', 'list', '--json'])).json().tasks.map(({ id }) => id);
  expect((await project.ralph(start)).code).toBe(1);

  const revised = await project.ralph(['reject', '--hint', 'Wave too']);
  expect([revised.code, revised.stdout, await ids()]).toEqual([
    1,
    expect.stringContaining('T2'),
    ['T1', 'T2'],
  ]);
  expect(project.note('prompt-plan-revise')).toMatch(/Make T1.*rejected it.*Wave too/s);

  const file = project.path((await succeeds(project, ['validate', '--json'])).json().plan);
  const text = readFileSync(file, 'utf8');
  writeFileSync(file, text.replace('test -f T1.txt', 'test ('));
  expect(await project.ralph(['approve'])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('the check of T1'),
  });
  writeFileSync(file, text);
  await succeeds(project, ['task', 'add', 'Bow', '--verify', 'test -f T3.txt']);
  const changed = await project.ralph(['approve']);
  expect(changed.output).toMatch(/It is there.*test -f T3\.txt.*has changed since it was shown/s);
  expect(builds(project)).toEqual([]);
  await succeeds(project, ['approve']);

  await project.noted('holding');
  await succeeds(project, ['task', 'add', 'Smile', '--verify', 'test -f T4.txt']);
  await succeeds(project, ['task', 'skip', 'T3']);
  project.release();
  expect((await project.ralph(['attach'])).code).toBe(1);

  const folder = (await succeeds(project, ['task', 'open', 'T2'])).stdout.trim();
  writeFileSync(join(folder, 'T2.txt'), '');
  await succeeds(project, ['task', 'done', 'T2']);
  await succeeds(project, ['attach']);
  expect(statuses(await project.status())).toEqual({ T1: 'done', T2: 'done', T3: 'skipped', T4: 'done' });

  await succeeds(project, ['task', 'add', 'Nod', '--verify', 'test -f T5.txt']);
  expect([await ids(), project.git('status', '--short')]).toEqual([['T1', 'T2', 'T3', 'T4', 'T5'], '']);
});
