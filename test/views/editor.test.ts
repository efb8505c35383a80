// Opening an editor is slow, so each scenario covers several things. test/editor/ has the decisions.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startGitHub } from '../../demo/github/index.js';
import { CREW, draft, drafted, says } from '../support/crew.js';
import { CHECK, diagnosesWith, PRELUDE, plan } from '../support/e2e.ts';
import { openEditor, sandbox } from './editor-window.ts';

const agentSettings = (command, more = '') =>
  `[defaults]\nverify = ${JSON.stringify(CHECK)}\nmax_attempts = 1\n${more}\n[providers.command]\ncommand = ${JSON.stringify(command)}\n`;
const checked = (id) => ({ id, validation: `test -e ${id}.txt` });
const press = (frame, name) => frame.getByRole('button', { name, exact: true }).click();
const fact = (frame, label, value) => frame.locator(`dt:text-is("${label}") + dd`).getByText(value).waitFor();

test('a new user initialises, adds two tasks, runs them and ends at done', async () => {
  const project = says(sandbox.project({ 'README.md': 'Mine.\n' }), {
    plan: draft(drafted('N1', { check: 'test -f T3.txt' })),
  });
  project.git('worktree', 'add', '--quiet', `${project.dir}-mine`);
  const editor = await openEditor(project, {
    env: { RALPH_AGENT_COMMAND: CREW[1] },
    settings: { 'git.enabled': true, 'git.detectWorktrees': true },
  });
  const { page, sees, row, pick, answer, command, contextMenu, state, notice, line, webview, shoot } = editor;
  const [run, form] = [await webview('#facts'), await webview('textarea')];

  await run.getByText('no plan yet').waitFor();
  await shoot('1-new');
  await press(run, 'Initialise the Project');
  await row('Say what to build').waitFor();
  await shoot('2-initialised');
  await form.getByLabel('What to build').fill('Greet');
  await press(form, 'Add as a Task');
  await row('T1 Greet').waitFor();
  await command('Add a Task');
  await answer('What the task should achieve', '--one more; $(false)');
  await row('T2 --one more; $(false)').waitFor();

  await row('Iterations').click();
  await answer('The maximum number of attempts', 'many');
  await answer('Enter a whole number', '5');
  await row('Provider').click();
  await pick('The shell command that .ralph.toml names');
  await row(/Provider.*command/).waitFor();
  await press(run, 'Run the Loop');
  await state(/ralph: done · iteration 2 of 5 · \d/);
  await row(/T2 .*reviewed/).waitFor();
  expect(project.landed()).toEqual(['T1', 'T2']);

  await command('Run the Loop');
  await notice('Every task of the plan is done');
  await contextMenu('T1 Greet', "Open a Task's Prompt");
  await line('Your task: T1');
  await shoot('3-done');
  await form.getByLabel('What to build').fill('Say goodbye');
  await press(form, 'Seed Tasks');
  await row('T3 Make N1').waitFor();
  await command('Reveal the Provenance Directory');
  await sees('.explorer-folders-view .monaco-list-row.selected', /-T2-attempt-1/i);

  await page.getByRole('tab', { name: /^Source Control/ }).click();
  await sees('.scm-provider', '-mine');
  await expect.poll(() => page.locator('.scm-provider').count(), { timeout: 60_000 }).toBe(2);
});

test('a loop is run, watched and steered from the editor, and outlives it', async () => {
  const script =
    'echo "Working on $id"; case $id in T1) hold one;; T2) grep -q "Try harder" $NOTES/prompt-$id-$n || exit;; T3) hold;; esac; work';
  const project = sandbox.project({
    'a.md': '- [ ] Alpha\n',
    'b.json': { tasks: [checked('T1'), checked('T2')].map((task) => ({ title: `Do ${task.id}`, ...task })) },
    'rules.md': 'Mind the gap.\n',
    '.ralph.toml': agentSettings(PRELUDE + script, 'diagnose = false\nmodel = "running-model"'),
  });
  diagnosesWith(project, {
    category: 'implementation_error',
    confidence: 'high',
    summary: 'It gave up early.',
  });
  await project.ralph(['trust', '--revoke']);
  const editor = await openEditor(project, { settings: { 'ralph.plan': 'a.md' } });
  const { page, sees, row, answer, command, contextMenu, state, notice, line, webview, shoot, close } =
    editor;
  const run = await webview('#facts');

  await row('Alpha').waitFor();
  await row(/^Plan/).click();
  await answer('The plan file', 'c.json');
  await answer('There is no file c.json', 'b.json');
  await row('T1 Do T1').waitFor();
  await row('Prompt file').click();
  await answer('A file of instructions', 'rules.md');
  await command('Open the Plan');
  await sees('.view-line', /"Do.T1"/);
  await page
    .locator('.view-line')
    .getByText(/"Do.T1"/)
    .dblclick({ position: { x: 14, y: 5 } });
  await page.keyboard.insertText('Unsaved');
  await sees('.tab.dirty', 'b.json');

  await press(run, 'Run the Loop');
  await sees('.monaco-dialog-box', 'providers.command.command');
  await page.getByRole('button', { name: 'Trust', exact: true }).click();
  await project.noted('holding');
  expect(project.note('prompt-T1-1')).toContain('Unsaved T1');
  expect(project.note('prompt-T1-1')).toContain('Mind the gap.');

  await row('Model').click();
  await answer('The model', 'next-model');
  await row(/Model.*next-model/).waitFor();
  await fact(run, 'Model', 'running-model (command)');
  await fact(run, 'Iteration', '1');
  await contextMenu('T1 Unsaved', "Open a Task's Transcript");
  await line('Working on T1');
  await shoot('4-running');

  await press(run, 'Pause');
  await state('ralph: paused');
  await command('Run the Loop');
  await notice('The paused run has resumed');
  await state('ralph: running');
  await press(run, 'Emergency Stop');
  await run.getByText('Continue with "Resume".').waitFor();
  project.release('one');
  await press(run, 'Resume');

  await state('ralph: 1 task set aside');
  await run.getByText('try again with "Requeue a Task" for T2').waitFor();
  await contextMenu(/T2 Do T2.*set aside/, "Open a Task's Diagnosis");
  await line('It gave up early');
  await contextMenu('T2 Do T2', 'Show Why a Task Is Set Aside');
  await line('Next: right-click the task');
  await shoot('5-set-aside');
  await command('Show Output');
  await line('"Requeue a Task" for T2');
  await row('T2 Do T2').click();
  const panel = await webview('button:text-is("Try again…")');
  await press(panel, 'Try again…');
  await panel.getByRole('dialog').getByRole('textbox').fill('Try harder');
  await press(panel, 'Try again');
  await state('ralph: done');

  await command('Add a Task');
  await answer('What the task should achieve', 'More');
  await row('T3 More').waitFor();
  await command('Run the Loop in Parallel');
  await answer('The number of agents', '');
  await project.noted('prompt-T3-1');
  await close();
  project.release();
  expect([(await project.ralph(['attach'])).code, project.landed()]).toEqual([0, ['T1', 'T2', 'T3']]);
  expect(await project.status()).toMatchObject({ plan: 'b.json', parallel: 2 });
});

test("in a window with two folders, a pipeline is continued on its own plan, and no setting lands with a chat's work", async () => {
  const project = says(sandbox.project({ ...plan('OTHER'), '.ralph.toml': agentSettings(CREW[1]) }), {
    plan: draft(drafted('T1')),
  });
  // support/github.js would load GitHub's API description, which is slow.
  const repository = `${project.dir}.remote/me/app.git`;
  project.git('clone', '--quiet', '--bare', '.', repository);
  project.git('remote', 'add', 'origin', repository);
  const github = await startGitHub({ repository, env: sandbox.env });
  onTestFinished(github.close);
  // code-server takes GITHUB_TOKEN for itself.
  const env = { ...github.env, GH_TOKEN: github.env.GITHUB_TOKEN };
  const starting = project.ralph(['pipeline', 'start', 'Greet', '--skip-research', '--skip-analyze'], {
    env,
  });

  const inChat = sandbox.project({ ...plan(checked('C1')), '.ralph.toml': agentSettings('exit 1') });
  // No chat model is signed in here, so a new editor stands in for a fresh chat.
  const commands = [
    { command: 'workbench.action.files.newUntitledFile' },
    ...['{mode}', '{model}'].map((text) => ({ command: 'type', args: [{ text }] })),
  ];
  const settings = {
    'ralph.chat.commands': commands,
    'ralph.model': '-fast',
    'editor.quickSuggestions': { other: false },
  };
  const editor = await openEditor(project, { env, settings, others: [inChat] });
  const { page, row, pick, answer, command, state, line, webview, shoot } = editor;
  await starting;
  const run = await webview('#facts');

  await state('ralph: waiting for approval');
  await press(run, 'Approve');
  await line('test -f T1.txt');
  await shoot('6-gate');
  await press(run, 'Approve');
  await state('ralph: done');
  await command('Add a Task');
  await answer('What the task should achieve', 'Wave');
  await row('T2 Wave').waitFor();
  await press(run, 'Run the Loop');
  await press(run, 'Open the Latest Pipeline Run');
  await line('pull/1');
  const { branch } = await project.status();
  expect([project.landed(branch), project.landed(), project.git('status', '--short')]).toEqual([
    ['T1', 'T2'],
    [],
    '',
  ]);

  await page.getByRole('button', { name: 'Pull Requests Section' }).click();
  await page.getByRole('button', { name: 'Follow a Pull Request' }).click();
  await answer("The pull request's number", '1');
  await row('#1 Greet').waitFor();
  await shoot('7-pulls');

  await row(/^Folder/).click();
  await pick(inChat.dir.split('/').at(-1));
  await row('C1 Do C1').waitFor();
  await command("Run the Loop in This Editor's Chat");
  await line('agent-fast');
  const prompt = await page.evaluate(() => navigator.clipboard.readText());
  const [, file, marker] = /Your task: C1[\s\S]*new file (\S+), and end it with this line:\s+(\S+)/.exec(
    prompt,
  );
  await row('Provider').click();
  await pick('Claude Code');
  await row(/Provider.*claude/).waitFor();
  inChat.write({ 'C1.txt': '', [file]: marker });
  await state('ralph: done');

  expect([inChat.landed(), inChat.git('status', '--short')]).toEqual([['C1'], '']);
  expect(inChat.git('show', '--name-only', '--format=', '--', ':!.ralph')).toBe('C1.txt');
  expect(readFileSync(editor.workspace, 'utf8')).not.toContain('claude');
  await project.ralph(['pipeline', 'follow', '1', '--stop'], { env });
});

test('a folder that is not trusted gets the status, and nothing is run', async () => {
  const project = sandbox.project({ ...plan(checked('T1')), '.ralph.toml': agentSettings(`${PRELUDE}work`) });
  const running = project.ralph(['run']);
  const spy = join(project.notes, 'spy');
  writeFileSync(spy, '#!/bin/sh\necho "$@" >> $NOTES/spied\n', { mode: 0o755 });
  const { page, sees, row, state } = await openEditor(project, {
    trusted: false,
    settings: { 'ralph.path': spy },
  });
  await running;

  await state('Restricted Mode');
  await state('ralph: done');
  await row('T1 Do T1').click();
  await page.keyboard.press('F1');
  await page.locator('.quick-input-widget input[type=text]').fill('>ralph: Emergency Stop');
  await sees('.quick-input-list .monaco-list-row', /./);

  expect([
    await page.locator('.quick-input-list').getByText('ralph: Emergency Stop').count(),
    project.note('spied'),
  ]).toEqual([0, '']);
});
