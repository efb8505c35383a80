// What a person does once a run has ended: redo a task, take one over, and correct a setting or a draft.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CREW, draft, drafted, says } from '../support/crew.js';
import { agent, calls, plan, runAll, sharedSandbox, statuses } from '../support/e2e.ts';

const sandbox = sharedSandbox();
const ONCE = ['--max-attempts', '1'];
const NO_DIAGNOSIS = '[defaults]\ndiagnose = false\n';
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

test('a redo that changes nothing does not land', async () => {
  const project = sandbox.project({ 'PLAN.md': '- [ ] T1 Greet\n', '.ralph.toml': NO_DIAGNOSIS });
  await succeeds(project, [...runAll(`work; echo '{"requestedStatus": "done"}'`), ...ONCE]);
  await succeeds(project, ['redo', 'T1', '--hint', 'Be polite']);

  expect((await project.ralph(['attach'])).code).toBe(1);
  expect([project.landed(), (await project.status()).tasks[0].ledger.at(-1).cause]).toEqual([
    ['T1'],
    'no_changes',
  ]);
});

test("while a run waits, a person's fix is checked first and is theirs, and an unticked box is honoured", async () => {
  const project = sandbox.project({
    'PLAN.md': '- [ ] T1 Greet\n- [ ] T2 Wave\n- [ ] T3 Bow\n',
    '.ralph.toml': NO_DIAGNOSIS,
  });
  const script = 'echo $id >> $id.txt; [ $id = T1 ] || touch broken';
  expect((await project.ralph([...runAll(script), ...ONCE])).code).toBe(1);

  rmSync(join((await succeeds(project, ['task', 'open', 'T2'])).stdout.trim(), 'broken'));
  await succeeds(project, ['requeue', 'T2']);
  await project.ralph(['attach']);
  expect([project.landed(), calls(project)]).toEqual([
    ['T1', 'T2'],
    ['T1', 'T2', 'T3'],
  ]);

  project.write({ 'PLAN.md': project.read('PLAN.md').replace('[x] T1', '[ ] T1') });
  await succeeds(project, ['resume']);
  await project.ralph(['attach']);
  expect(project.read('T1.txt')).toBe('T1\nT1\n');

  project.write({ 'T3.txt': 'mine\n' });
  project.git('add', 'T3.txt');
  await succeeds(project, ['task', 'done', 'T3']);
  await succeeds(project, ['attach']);
  const { tasks } = (await succeeds(project, ['stats', '--json'])).json();
  expect(tasks.map(({ provider }) => provider)).toEqual(['command', 'by hand', 'by hand']);
  expect((await succeeds(project, ['task', 'T3'])).stdout).toContain('attempt 2 (by hand), landed');
  expect([project.git('status', '--short'), project.git('show', 'HEAD:T3.txt')]).toEqual(['', 'mine']);
});

test("a person's work that conflicts with a later task is merged into their folder", async () => {
  const project = sandbox.project({ ...plan('T1', 'T2'), shared: 'old\n', '.ralph.toml': NO_DIAGNOSIS });
  const script = 'work; echo $id > shared; if [ $id = T1 ]; then touch broken; else hold; fi';
  const run = project.start([...runAll(script), ...ONCE]);
  await project.noted('holding');
  const folder = (await succeeds(project, ['task', 'open', 'T1'])).stdout.trim();
  rmSync(join(folder, 'broken'));
  writeFileSync(join(folder, 'mine'), '');
  project.release();
  await run.done;

  expect((await project.ralph(['task', 'done', 'T1'])).stdout).toContain('ralph task open T1');
  expect((await succeeds(project, ['task', 'open', 'T1'])).stderr).toContain('shared');
  expect(readFileSync(join(folder, 'shared'), 'utf8')).toMatch(/<{7}.*T2.*T1.*>{7}/s);
  expect((await project.ralph(['task', 'done', 'T1'])).code).toBe(1);
  writeFileSync(join(folder, 'shared'), 'both\n');
  await succeeds(project, ['task', 'done', 'T1']);
  await succeeds(project, ['attach']);
  expect([project.landed(), project.read('shared'), project.read('mine')]).toEqual([
    ['T2', 'T1'],
    'both\n',
    '',
  ]);
});

test('an agent continues from work that was handed back with a conflict', async () => {
  const project = sandbox.project({ ...plan('T1', 'T2'), shared: 'old\n' });
  const script = 'work; echo $id > shared; case $id$n in T11) hold first;; T21) hold;; esac';
  const run = project.start(runAll(script));
  await project.noted('holding');
  const folder = (await succeeds(project, ['task', 'open', 'T1'])).stdout.trim();
  writeFileSync(join(folder, 'mine'), 'mine\n');
  project.release();
  await run.done;

  await succeeds(project, ['requeue', 'T1']);
  await succeeds(project, ['attach']);
  expect([project.landed(), project.read('mine')]).toEqual([['T2', 'T1'], 'mine\n']);
});

test.each(['tracked', 'ignored'])(
  "every command acts on a pipeline's %s plan, until a newer plan is written",
  async (kind) => {
    const files = { 'PLAN.md': '- [x] T8 Long ago\n', '.gitignore': kind === 'ignored' ? '.ralph/\n' : '' };
    const project = says(sandbox.project(files), {
      'plan-draft': `hold\n${draft(drafted('T1'), drafted('T2'))}`,
      'plan-revise': draft(drafted('T1'), drafted('T2')),
    });
    const shown = async () => {
      const listed = statuses((await succeeds(project, ['task', 'list', '--json'])).json());
      expect(statuses(await project.status())).toEqual(listed);
      return listed;
    };
    const drafting = project.start([
      'pipeline',
      'start',
      'Greet',
      '--skip-research',
      '--skip-analyze',
      ...CREW,
    ]);
    await project.noted('holding');
    expect((await project.ralph(['task', 'add', 'Bow'])).stderr).toContain('has no plan yet');
    project.release();
    await drafting.done;
    await succeeds(project, ['task', 'add', 'Bow', '--verify', 'test -f T3.txt']);
    await succeeds(project, ['task', 'skip', 'T2']);
    expect(await shown()).toEqual({ T1: 'todo', T2: 'skipped', T3: 'todo' });
    expect((await succeeds(project, ['reject', '--hint', 'Again'])).stdout).toMatch(
      /put it back: T3.*before-revise-1/s,
    );
    await succeeds(project, ['approve']);
    await succeeds(project, ['attach']);
    expect(await shown()).toEqual({ T1: 'done', T2: 'skipped', T3: 'done' });

    await succeeds(project, ['checkpoint', 'revert', 'T1']);
    expect(await shown()).toEqual({ T1: 'done', T2: 'skipped', T3: 'todo' });
    const { plan: file, branch } = await project.status();
    await succeeds(project, ['task', 'add', 'Nod', '--verify', 'test -f T4.txt', '--plan', file]);
    says(project, { 'plan-draft': draft(drafted('T5')) });
    await succeeds(project, ['task', 'seed', 'Smile']);
    expect(await shown()).toEqual({ T1: 'done', T2: 'skipped', T3: 'todo', T4: 'todo', T5: 'todo' });
    expect((await succeeds(project, ['status'])).stdout).toContain('`ralph resume`');
    await succeeds(project, ['resume']);
    await succeeds(project, ['attach']);
    expect(project.git('ls-tree', '--name-only', branch)).toContain('T1.txt\nT3.txt\nT4.txt\nT5.txt');

    project.write({ 'PLAN.md': '- [x] T8 Long ago\n- [ ] T9 Next\n' });
    expect(await shown()).toEqual({ T8: 'done', T9: 'todo' });
    expect((await project.ralph(['redo', 'T8'])).stderr).toContain('PLAN.md has no run to continue');
    expect((await succeeds(project, ['report', '-'])).stdout).toContain('Make T1');
  },
);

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
    0,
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
  expect(statuses(await project.status())).toEqual({ T1: 'running', T2: 'todo', T3: 'skipped', T4: 'todo' });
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
