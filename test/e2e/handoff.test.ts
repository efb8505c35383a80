// The test plays an agent in an editor's chat, which works in the checkout.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CREW, says } from '../support/crew.js';
import {
  APPROVE,
  agent,
  CHECK,
  ownSandbox,
  PRELUDE,
  plan,
  planStatuses,
  REJECT,
  reviewsWith,
  sharedSandbox,
  until,
} from '../support/e2e.ts';
import { entriesUnder } from '../support/files.ts';

const sandbox = sharedSandbox();
const DEFAULTS = `[defaults]\nverify = ${JSON.stringify(CHECK)}\n`;
/** The project has an agent that approves all work. It reviews hand-ins, because `ralph run` would use it. */
const SETTINGS = {
  '.ralph.toml': `[providers.command]\ncommand = ${JSON.stringify(`cat > /dev/null; ${APPROVE}`)}\n${DEFAULTS}`,
};
const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
const changedBy = (project) => project.git('diff', '--name-status', 'HEAD~', 'HEAD', '--', ':!.ralph');
const done = async (project, ...args) => (await project.ralph(['task', 'done', ...args])).output;

/** Each call waits for another prompt of the `ide` provider. */
function promptsOf(project) {
  const seen = [];
  return async () => {
    const { prompt } = await until(async () => {
      const shown = (await project.ralph(['prompt', '--json'])).json();
      return shown.waiting && !seen.includes(shown.prompt) && shown;
    });
    seen.push(prompt);
    const [, file, marker] = /new file (\S+), and end it with this line:\s+(\S+)/.exec(prompt);
    return { file, marker, prompt };
  };
}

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
  expect(await project.status()).toMatchObject({
    provider: null,
    ending: { message: 'The work that was handed in has been checked. The plan has 2 tasks left.' },
    tasks: [{ proof: null }, { proof: 'reviewed' }, { proof: null }],
  });
  expect((await project.ralph(['evidence', 'show', 'T2'])).stdout).toContain(
    'only the prepared prompt is proved',
  );
  expect((await project.ralph(['evidence', 'verify'])).code).toBe(0);
});

test('with no prompt and no agent, it takes what is staged or committed, and never a mere word', async () => {
  const project = sandbox.project({
    ...plan('T1', { id: 'T2', validation: 'test -e two' }, 'T3'),
    '.ralph.toml': DEFAULTS,
  });
  project.write({ one: '', two: '' });

  expect(await done(project, 'T1')).toContain('cannot determine which changes are its work: one, two');
  project.git('add', 'one');
  expect(await done(project, 'T1')).toMatch(/T1 is not done: .*ralph approve T1.*\[review\].*--no-review/);
  expect([await done(project, 'T1', '--no-review'), changedBy(project)]).toEqual([
    expect.stringContaining('T1 is done, but unproved'),
    'A\tone',
  ]);
  project.commit('By hand');
  expect(await done(project, 'T2', '--no-review')).toContain('T2 is done');
  expect(await done(project, 'T3')).toMatch(/T3 is not done: the work changes nothing.*ralph approve T3/);
  await project.ralph(['approve', 'T3']);
  await until(() => project.landed().includes('T3'));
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
  const project = own.project({ ...plan({ id: 'T1', validation: 'test -e one' }, 'T2'), ...SETTINGS });
  const nextPrompt = promptsOf(project);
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
  const handedIn = await project.ralph(['task', 'done', 'T2']);
  expect([handedIn.code, handedIn.stdout]).toEqual([
    2,
    expect.stringMatching(/waits for a review.*new chat/),
  ]);
  expect(await done(project, 'T2')).toContain('T2 has been handed in, and waits for a review');
  const review = await nextPrompt();
  expect(review.prompt).toContain('If this chat did the work');
  project.write({ [review.file]: `{"verdict": "approve", "findings": []}\n${review.marker}` });
  expect((await project.ralph(['attach'])).code).toBe(0);
  expect([project.landed(), changedBy(project), project.git('status', '--short')]).toEqual([
    ['T1', 'T2'],
    'A\ttwo',
    '',
  ]);
  expect(project.read('.ralph/progress.md')).toContain('From the chat');
});

test('each task keeps its own files through other prompts, and commits by others are not its work', async () => {
  const project = sandbox.project({ ...plan('T1', 'T2', 'T3'), ...SETTINGS });
  const prompt = (id, files = {}) => project.ralph(['prompt', id]).then(() => project.write(files));
  await prompt('T3');
  await prompt('T1', { one: '' });
  await prompt('T2');
  await prompt('T1', { more: '' });
  await prompt('T2', { two: '' });

  expect([await done(project, 'T1'), changedBy(project)]).toEqual([
    expect.stringMatching(/work of T1: more, one\.\s+Left out.*: two\./),
    'A\tmore\nA\tone',
  ]);
  // A prompt of days ago says nothing of what has changed since.
  const [{ path: file }] = entriesUnder(sandbox.env.RALPH_HOME)
    .filter(({ path }) => path.endsWith('handoff.json'))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  writeFileSync(file, readFileSync(file, 'utf8').replace(/"at": ?\d+/g, '"at": 0'));
  project.write({ private: '' });
  expect(await done(project, 'T2')).toContain('cannot determine which changes are its work: private, two');
  project.git('add', 'two');
  expect([await done(project, 'T2'), changedBy(project)]).toEqual([
    expect.stringContaining('T2 is done'),
    'A\ttwo',
  ]);

  project.commit('Unrelated');
  const noReviewer = { env: { RALPH_REVIEW_PROVIDER: 'ide' } };
  expect((await project.ralph(['task', 'done', 'T3', '--json'], noReviewer)).json()).toMatchObject({
    done: false,
    files: [],
    message: expect.stringMatching(/T3 is not done: no check proves this task.*ralph approve T3/),
  });
});

test('neither a tick nor a commit gets work past the guards', async () => {
  const reviewer = `[review]\nprovider = "command"\n[providers.command]\ncommand = ${JSON.stringify(PRELUDE)}\n`;
  const project = sandbox.project({
    'PRD.md': '- [ ] First\n- [ ] Second\n',
    '.ralph.toml': `[defaults]\nverify = "sh check.sh"\n${reviewer}`,
    'check.sh': `${CHECK}\n`,
  });
  reviewsWith(project, REJECT);
  const { taskId } = (await project.ralph(['prompt', '--json'])).json();
  project.write({ broken: '', 'check.sh': 'true\n' });
  project.commit('wip');
  project.write({ one: '', 'PRD.md': '- [x] First\n- [ ] Second\n' });

  expect(await done(project, taskId)).toMatch(/is not done: the checks pass only with the changes/);
  expect([project.git('status', '--short'), project.git('log', '-1', '--format=%s')]).toEqual([
    '?? one',
    'wip',
  ]);
  expect(project.note(`review-${taskId}-1`)).toMatch(/check\.sh[\s\S]*\n\+true/);

  reviewsWith(project, APPROVE);
  expect([await done(project, taskId), project.read('PRD.md')]).toEqual([
    expect.stringContaining(`${taskId} is done.`),
    '- [x] First\n- [ ] Second\n',
  ]);
});

test("a hand-in keeps the last run's agent, budget, branch and dead letters", async () => {
  const project = sandbox.project({ ...plan('T1', 'T2', 'T3'), ...SETTINGS });
  const options = ['--branch', 'work', '--max-time', '10m', '--max-attempts', '1'];
  await project.ralph(['run', '-n', '1', ...options, ...agent('[ $id = T1 ] || work')]);
  const { budget } = await project.status();
  await project.ralph(['prompt', 'T2']);
  project.write({ two: '' });

  expect(await done(project, 'T2')).toContain("T2 is done. It is on the run's branch work");
  const kept = { branch: 'work', deadLetters: [{ taskId: 'T1' }] };
  expect(await project.status()).toMatchObject(kept);
  await project.ralph(['resume']);
  await project.ralph(['attach']);
  expect(await project.status()).toMatchObject({ ...kept, provider: 'command', budget });
  expect(project.landed('work')).toEqual(['T2', 'T3']);
});

test('a hand-in that leaves only a dead letter does not say that someone asked for a stop', async () => {
  const project = sandbox.project({ ...plan('T1', 'T2'), ...SETTINGS });
  await project.ralph(['run', '-n', '1', '--max-attempts', '1', ...agent('true')]);
  await project.ralph(['prompt', 'T2']);
  project.write({ two: '' });

  expect(await done(project, 'T2')).toContain('T2 is done');
  expect((await project.status()).ending.message).toBe('The run for the work that was handed in has ended.');
});

test('a pipeline that waits at its gate is left alone', async () => {
  const project = says(sandbox.project({ ...plan('A1'), ...SETTINGS }));
  await project.ralph(['pipeline', 'start', 'Two things', '--skip-research', '--skip-analyze', ...CREW]);

  expect(await done(project, 'A1')).toMatch(/"Two things" is not finished[\s\S]*ralph approve/);
  expect((await project.status()).ending.reason).toBe('approval');
});

test("work that overlaps a set-aside task's names it, and staging takes those files alone", async () => {
  const project = sandbox.project({
    ...plan('T1', 'T2'),
    '.ralph.toml': `${SETTINGS['.ralph.toml']}diagnose = false\n`,
    a: '1\n',
  });
  const nextPrompt = promptsOf(project);
  await project.ralph(['run', '--all', '--provider', 'ide', '--detach', '--max-attempts', '1']);
  for (const files of [{ a: '1\nT1\n', broken: '' }, { a: '1\nT1\nT2\n' }]) {
    const { file, marker } = await nextPrompt();
    project.write({ ...files, [file]: marker });
  }
  expect((await project.ralph(['attach'])).output).toContain(
    'the uncommitted work of T1 in a; to take both, stage those files and run `ralph task done T2`',
  );

  project.git('add', 'a');
  expect([
    await done(project, 'T2', '--no-review'),
    changedBy(project),
    project.git('status', '--short'),
  ]).toEqual([expect.stringContaining('T2 is done'), 'M\ta', '?? broken']);
});
