import { expect, test } from 'vitest';
import { CREW, draft, drafted, prints, says } from '../support/crew.js';
import { calls, sharedSandbox } from '../support/e2e.ts';
import { inTerminal, terminalTest } from '../support/terminal.js';

const sandbox = sharedSandbox();
const QUICK = ['--skip-research', '--skip-analyze', ...CREW];
const tasksOf = async (project) =>
  (await project.ralph(['validate', '--json']))
    .json()
    .tasks.map(({ title, status, verify }) => `${title}, ${status}, ${verify}`);

test.each(['tasks.json', 'ralphie'])(
  'spec writes %s, overwrites nothing, and regenerates around finished tasks',
  async (format) => {
    const project = says(sandbox.project(), { build: 'touch T1.txt' });
    const write = () => project.ralph(['spec', 'Greet', '--format', format, ...QUICK]);
    expect((await write()).code).toBe(0);
    expect(await tasksOf(project)).toEqual([
      'Make T1, todo, test -f T1.txt',
      'Make T2, todo, test -f T2.txt',
    ]);
    expect([(await write()).stderr, calls(project)]).toEqual([
      expect.stringContaining('exists already'),
      ['plan-draft'],
    ]);

    await project.ralph(['run', ...CREW]);
    const before = await tasksOf(project);
    says(project, { plan: 'echo Sorry' });
    expect((await project.ralph(['spec', '--regenerate', '--yes', ...QUICK])).code).toBe(1);
    says(project, { plan: draft(drafted('N1')) });
    const unconfirmed = await project.ralph(['spec', '--regenerate', ...QUICK]);
    expect([unconfirmed.code, await tasksOf(project)]).toEqual([1, before]);
    expect(unconfirmed.stdout).toMatch(/^-.*Make T2[\s\S]*^\+.*Make N1/m);

    await project.ralph(['spec', '--regenerate', '--yes', ...QUICK]);
    expect(await tasksOf(project)).toEqual([
      'Make T1, done, test -f T1.txt',
      'Make N1, todo, test -f N1.txt',
    ]);
  },
);

test('spec regenerates the plan that --plan names, and no other', async () => {
  const project = says(sandbox.project(), { plan: draft(drafted('T1')) });
  await project.ralph(['spec', 'Greet', ...QUICK]);
  const current = project.read('.ralph/tasks.json');
  project.write({ 'other/tasks.json': current });
  says(project, { plan: draft(drafted('N1')) });
  const other = ['spec', 'Wave', '--plan', 'other/tasks.json', '--yes', ...QUICK];

  expect((await project.ralph(other)).stderr).toContain('Add --regenerate');
  expect((await project.ralph([...other, '--regenerate'])).code).toBe(0);
  expect(project.read('other/tasks.json')).toContain('Make N1');
  expect(project.read('.ralph/tasks.json')).toBe(current);
});

terminalTest('on a terminal, spec interviews its owner, and asks before it replaces a plan', async () => {
  const project = says(sandbox.project(), {
    'plan-interview': prints({ questions: ['Which language?', 'How formal?'] }),
  });
  const write = inTerminal(sandbox, project, ['spec', 'Greet', ...QUICK]);
  await write(/Which language\?\n>$/, 'Welsh', 'Enter');
  await write(/How formal\?\n>$/, 'Enter');
  await write(/status 0$/);
  expect(project.note('prompt-plan-draft')).toContain('- Which language? Welsh');
  expect(project.note('prompt-plan-draft')).not.toContain('How formal?');

  const before = await tasksOf(project);
  says(project, { plan: draft(drafted('N1')) });
  const regenerate = async (reply, ending) => {
    const type = inTerminal(sandbox, project, ['spec', '--regenerate', '--no-interview', ...QUICK]);
    await type(/Replace the plan\? \(y\/N\)\n>$/, reply, 'Enter');
    await type(ending);
    return tasksOf(project);
  };
  expect(await regenerate('n', /status 1$/)).toEqual(before);
  expect(await regenerate('y', /status 0$/)).toEqual(['Make N1, todo, test -f N1.txt']);
});

test("seed adds a feature's tasks to a checklist", async () => {
  const project = says(sandbox.project({ 'plan.md': '- [x] Old\n' }));
  const result = await project.ralph(['task', 'seed', 'Greetings', ...CREW]);

  expect(result.code, result.output).toBe(0);
  expect(project.read('plan.md')).toMatch(
    /^- \[x\] Old\n- \[ \] Make T1\n[\s\S]*Make T2[\s\S]*Depends on: make-t1-/,
  );
  expect(project.note('prompt-plan-draft')).toContain('(done): Old');
});
