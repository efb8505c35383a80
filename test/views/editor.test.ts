// The packaged extension in a real VS Code: code-server, driven through Chromium.
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createProgram } from '../../client/cli/program.ts';
import { CATALOG } from '../../editor/catalog.ts';
import { launchBrowser } from '../support/browser.js';
import { CHECK, PRELUDE, plan, sharedSandbox, until } from '../support/e2e.ts';
import { RALPH, ROOT, which } from '../support/sandbox.js';

const sandbox = sharedSandbox();
symlinkSync(RALPH, join(sandbox.bin, 'ralph'));
// The editor takes its PATH from a login shell.
writeFileSync(join(sandbox.env.HOME, '.profile'), `export PATH=${sandbox.bin}\n`);
for (const name of ['readlink', 'realpath', 'ps']) sandbox.allow(name);
const browser = await launchBrowser();
afterAll(() => browser.close());

const CODE_SERVER = process.env.CODE_SERVER ?? which('code-server');
if (!CODE_SERVER) throw new Error('Install code-server, or name it in CODE_SERVER.');
const SETTINGS = {
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'workbench.startupEditor': 'none',
  'security.workspace.trust.startupPrompt': 'never',
  'window.dialogStyle': 'custom',
};

async function openEditor(project, { trusted = true, settings = {} } = {}) {
  const data = `${project.dir}.editor`;
  const folders = ['--user-data-dir', data, '--extensions-dir', join(data, 'extensions')];
  // It needs the newer Node that lies beside it.
  const options = {
    env: {
      ...sandbox.env,
      NOTES: project.notes,
      EXTENSIONS_GALLERY: '{}',
      PATH: `${dirname(CODE_SERVER)}:${sandbox.bin}`,
    },
  };
  mkdirSync(join(data, 'User'), { recursive: true });
  writeFileSync(join(data, 'User/settings.json'), JSON.stringify({ ...SETTINGS, ...settings }));
  execFileSync(CODE_SERVER, [...folders, '--install-extension', join(ROOT, 'ralph.vsix')], options);
  const flags = [
    '--auth=none',
    '--bind-addr=127.0.0.1:0',
    '--disable-telemetry',
    '--disable-update-check',
    ...(trusted ? ['--disable-workspace-trust'] : []),
  ];
  const server = spawn(CODE_SERVER, [...folders, ...flags], { ...options, detached: true });
  let said = '';
  server.stdout.on('data', (text) => {
    said += text;
  });
  const [url] = await until(() => /http:\/\/127\.0\.0\.1:\d+/.exec(said));
  const context = await browser.newContext({
    viewport: { width: 1400, height: 900 },
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  let closed = null;
  const close = () => {
    closed ??= context.close().then(() => process.kill(-server.pid, 'SIGKILL'));
    return closed;
  };
  onTestFinished(close);
  await page.goto(`${url}/?folder=${project.dir}`);

  const sees = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
  const type = async (text) => {
    await page.locator('.quick-input-widget input[type=text]').fill(text);
    await page.keyboard.press('Enter');
  };
  // The palette closes if a view takes the focus, which one may do while the window is still loading.
  const command = (title) =>
    until(async () => {
      const row = page.locator('.quick-input-list .monaco-list-row').filter({ hasText: title }).first();
      const briefly = { timeout: 10_000 };
      try {
        // A panel may have the keyboard.
        await page.locator('.part.titlebar').click({ position: { x: 100, y: 10 } });
        await page.keyboard.press('F1');
        await page.locator('.quick-input-widget input[type=text]').fill(`>ralph: ${title}`, briefly);
        await row.click(briefly);
        return true;
      } catch {
        await page.keyboard.press('Escape');
        return false;
      }
    }, `the command ${title}`);
  return { page, sees, type, command, close, state: (text) => sees('.statusbar-item', text) };
}

const withAgent = (script, ...tasks) =>
  sandbox.project({
    ...plan(...tasks),
    '.ralph.toml': `[defaults]\nverify = ${JSON.stringify(CHECK)}\ndiagnose = false\nmax_attempts = 1\n[providers.command]\ncommand = ${JSON.stringify(PRELUDE + script)}\n`,
  });

test("each command of the catalog is one of ralph's, with options that it has", () => {
  for (const { args, option, settings } of Object.values(CATALOG)) {
    const command = args
      .filter((arg) => !arg.startsWith('-'))
      .reduce((outer, name) => outer.commands.find((one) => one.name() === name), createProgram());
    const flags = [
      ...args.filter((arg) => arg.startsWith('--')),
      ...(option?.slice(0, 1) ?? []),
      ...(settings ? ['--provider', '--model'] : []),
    ];
    expect(
      command.options.map(({ long }) => long),
      args.join(' '),
    ).toEqual(expect.arrayContaining(flags.map((flag) => flag.split('=')[0])));
  }
});

test('a loop is run, watched and steered from the editor, and outlives it', async () => {
  const script =
    'echo "Working on $id"; case $id in T2) grep -q "Try harder" $NOTES/prompt-$id-$n || exit;; T3) hold;; esac; work';
  const project = withAgent(script, 'T1', 'T2');
  const { page, sees, type, command, state, close } = await openEditor(project);

  await page.getByRole('tab', { name: 'ralph' }).click();
  await state('ralph: idle');
  await command('Run the Loop');
  await state(/ralph: 1 task set aside · iteration 2 · \d/);
  await sees('.monaco-list-row', /T2 Do T2.*set aside/);
  await command('Show Output');
  await sees('.view-line', /Working.on.T2/);
  await command('Open the Latest Prompt');
  await sees('.view-line', /Your.task:.T2/);

  await page.locator('.monaco-list-row').filter({ hasText: 'T2 Do T2' }).click();
  const panel = page.frameLocator('iframe.webview').frameLocator('#active-frame');
  await panel.getByText('the agent changed nothing').first().waitFor();
  await panel.getByRole('button', { name: 'Requeue…' }).click();
  await panel.getByLabel('A hint').fill('Try harder');
  await panel.getByRole('button', { name: 'Requeue', exact: true }).click();
  await state('ralph: done');

  await command('Add a Task');
  await sees('.quick-input-message', 'What the task should achieve');
  await type('--one more; $(false)');
  await sees('.monaco-list-row', 'T3 --one more; $(false)');
  await command('Run One Iteration');
  await project.noted('holding');
  await close();
  project.release();
  expect([(await project.ralph(['attach'])).code, project.landed()]).toEqual([0, ['T1', 'T2', 'T3']]);
});

test('the tasks follow the plan setting, and a parallel run has more than one agent', async () => {
  const project = withAgent('work', 'T1');
  project.write({ 'a.md': '- [ ] Alpha\n', 'b.md': '- [ ] Beta\n' });
  const { page, sees, type, command, state } = await openEditor(project, {
    settings: { 'ralph.plan': 'a.md' },
  });

  await page.getByRole('tab', { name: 'ralph' }).click();
  await sees('.monaco-list-row', 'Alpha');
  await command('Change a Setting');
  await page.locator('.quick-input-list').getByText('plan', { exact: true }).click();
  await sees('.quick-input-message', 'The plan file');
  await type('b.md');
  await sees('.monaco-list-row', 'Beta');

  await command('Run the Loop in Parallel');
  await sees('.quick-input-message', 'The number of agents');
  await type('');
  await state('ralph: done');
  expect(await project.status()).toMatchObject({ plan: 'b.md', parallel: 2 });
});

test("the ide provider's prompt is delivered by the configured commands and the clipboard", async () => {
  const project = withAgent('exit 1', { id: 'T1', validation: 'test -e T1.txt' });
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
  const { page, sees, command, state } = await openEditor(project, { settings });

  await state('ralph: idle');
  await command("Run the Loop in This Editor's Chat");
  await sees('.view-line', 'agent-fast');
  const prompt = await page.evaluate(() => navigator.clipboard.readText());
  const [, file, marker] = /Your task: T1[\s\S]*new file (\S+), and end it with this line:\s+(\S+)/.exec(
    prompt,
  );
  project.write({ 'T1.txt': '', [file]: marker });
  await state('ralph: done');

  expect([project.landed(), project.git('status', '--short')]).toEqual([['T1'], '']);
});

test("the extension asks for consent to the repository's settings, and then runs the command", async () => {
  const project = withAgent('work', { id: 'T1', validation: 'test -e T1.txt' });
  await project.ralph(['trust', '--revoke']);
  const { page, sees, command, state } = await openEditor(project);

  await state('ralph: idle');
  await command('Run the Loop');
  await sees('.monaco-dialog-box', 'providers.command.command');
  await page.getByRole('button', { name: 'Trust', exact: true }).click();
  await state('ralph: done');
  expect(project.landed()).toEqual(['T1']);
});

test('a folder that is not trusted gets the status, and nothing is run', async () => {
  const project = withAgent('work', 'T1');
  await project.ralph(['run']);
  const spy = join(project.notes, 'spy');
  writeFileSync(spy, '#!/bin/sh\necho "$@" >> $NOTES/spied\n', { mode: 0o755 });
  const { page, sees, state } = await openEditor(project, {
    trusted: false,
    settings: { 'ralph.path': spy },
  });

  await state('Restricted Mode');
  await state('ralph: done');
  await page.getByRole('tab', { name: 'ralph' }).click();
  await page.locator('.monaco-list-row').filter({ hasText: 'T1 Do T1' }).click();
  await page.keyboard.press('F1');
  await page.locator('.quick-input-widget input[type=text]').fill('>ralph: Emergency Stop');
  await sees('.quick-input-list .monaco-list-row', /./);

  expect([
    await page.locator('.quick-input-list').getByText('ralph: Emergency Stop').count(),
    project.note('spied'),
  ]).toEqual([0, '']);
});
