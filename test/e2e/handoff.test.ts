// The test plays an agent in an editor's chat, which works in the checkout.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECK, ownSandbox, plan, planStatuses, sharedSandbox, until } from '../support/e2e.ts';

const sandbox = sharedSandbox();
const SETTINGS = { '.ralph.toml': `[defaults]\nverify = ${JSON.stringify(CHECK)}\n` };
const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
const changedBy = (project) => project.git('diff', '--name-status', 'HEAD~', 'HEAD', '--', ':!.ralph');

test("prompt and task done land what has changed between them, and leave the user's own edits", async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2', { id: 'T3', dependsOn: ['T1'] }),
    ...SETTINGS,
    shared: lines(1, 6),
    old: '',
  });
  project.write({
    shared: lines('mine', 6),
    untracked: 'mine',
    '.git/hooks/pre-commit': '#!/bin/sh\necho formatted > new; git add new\n',
  });
  expect((await project.ralph(['prompt', 'T3'])).stderr).toContain('T3 waits for T1');
  expect((await project.ralph(['prompt', 'T2'])).stdout).toMatch(/Your task: T2[\s\S]*-e broken/);

  project.write({ shared: lines('mine', 'theirs'), new: 'raw', broken: 'It is broken' });
  rmSync(project.path('old'));
  const refused = await project.ralph(['task', 'done', 'T2']);
  expect([refused.code, refused.stdout]).toEqual([
    1,
    expect.stringMatching(/It is broken[\s\S]*T2 is not done/),
  ]);
  expect((await project.ralph(['prompt', 'T2'])).stdout).toContain('It is broken');

  rmSync(project.path('broken'));
  const result = await project.ralph(['task', 'done', 'T2']);
  expect(result.code, result.output).toBe(0);
  expect([changedBy(project), project.git('show', 'HEAD:shared')]).toEqual([
    'A\tnew\nD\told\nM\tshared',
    lines(1, 'theirs').trim(),
  ]);
  expect([project.git('status', '--short'), project.read('shared')]).toEqual([
    ' M shared\n?? untracked',
    lines('mine', 'theirs'),
  ]);
  expect(planStatuses(project)).toEqual({ T1: 'todo', T2: 'done', T3: 'todo' });
  expect((await project.ralph(['evidence', 'show', 'T2'])).stdout).toContain(
    'only the prepared prompt is proved',
  );
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

test('with no prompt, it takes what is staged or committed, and never a mere word', async () => {
  const project = sandbox.project({
    ...plan('T1', { id: 'T2', validation: 'test -e two' }, 'T3'),
    ...SETTINGS,
  });
  const done = async (id) => (await project.ralph(['task', 'done', id])).output;
  project.write({ one: '', two: '' });

  expect(await done('T1')).toContain('not known which changes are its work: one, two');
  project.git('add', 'one');
  expect([await done('T1'), changedBy(project)]).toEqual([expect.stringContaining('T1 is done'), 'A\tone']);
  project.commit('By hand');
  expect(await done('T2')).toContain('T2 is done');
  expect(await done('T3')).toMatch(/T3 is not done: the agent changed nothing.*ralph approve T3/);
  await project.ralph(['approve', 'T3']);
  await until(() => planStatuses(project).T3 === 'done');
});

test('--copy uses the clipboard, or says why it cannot', async () => {
  const project = sandbox.project({ ...plan('T1'), ...SETTINGS });
  expect((await project.ralph(['prompt', '--copy'])).stderr).toContain('Leave out --copy');
  for (const name of ['xsel', 'pbcopy'])
    writeFileSync(join(sandbox.bin, name), '#!/bin/sh\ncat > $NOTES/clipboard\n', { mode: 0o755 });

  expect((await project.ralph(['prompt', '--copy'])).stdout).toBe('');
  expect(project.note('clipboard')).toContain('Your task: T1');
});

test('the ide provider waits through a restart for the marker of each attempt, and verifies as always', async () => {
  const own = ownSandbox();
  const project = own.project({ ...plan('T1', 'T2'), ...SETTINGS });
  const seen = [];
  const nextPrompt = async () => {
    const { prompt } = await until(async () => {
      const shown = (await project.ralph(['prompt', '--json'])).json();
      return shown.waiting && !seen.includes(shown.prompt) && shown;
    });
    seen.push(prompt);
    const [, file, marker] = /new file (\S+), and end it with this line:\s+(\S+)/.exec(prompt);
    return { file, marker, prompt };
  };
  await project.ralph(['run', '--all', '--provider', 'ide', '--detach']);

  const first = await nextPrompt();
  project.write({ one: '', broken: 'It is broken' });
  await own.ralph(['engine', 'stop']);
  project.write({ [first.file]: `All tests pass.\n${first.marker}\n` });
  await project.ralph(['resume']);

  const second = await nextPrompt();
  expect([second.prompt.includes('It is broken'), second.marker === first.marker]).toEqual([true, false]);
  project.write({ [second.file]: first.marker });
  rmSync(project.path('broken'));
  project.write({ [second.file]: `{"progressNote": "From the chat"}\n${second.marker}` });

  await nextPrompt();
  project.write({ two: '' });
  expect((await project.ralph(['task', 'done', 'T2'])).code).toBe(0);
  expect((await project.ralph(['attach'])).code).toBe(0);
  expect([project.landed(), changedBy(project), project.git('status', '--short')]).toEqual([
    ['T1', 'T2'],
    'A\ttwo',
    '',
  ]);
  expect(project.read('.ralph/progress.md')).toContain('From the chat');
});
