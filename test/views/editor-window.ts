// The packaged extension in a real VS Code: code-server, driven through Chromium.
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { launchBrowser } from '../support/browser.js';
import { sharedSandbox, until } from '../support/e2e.ts';
import { RALPH, ROOT, which } from '../support/sandbox.js';

const CODE_SERVER = process.env.CODE_SERVER ?? which('code-server');
if (!CODE_SERVER) throw new Error('Install code-server, or name it in CODE_SERVER.');
/** If set, a folder that gets a screenshot at each `shoot`, and at the end of each test. */
const { SCREENSHOTS } = process.env;
const SETTINGS = {
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'security.workspace.trust.startupPrompt': 'never',
  'window.dialogStyle': 'custom',
  'files.autoSave': 'off',
  'git.enabled': false,
};

export const sandbox = sharedSandbox();
symlinkSync(RALPH, join(sandbox.bin, 'ralph'));
// The editor takes its PATH from a login shell.
writeFileSync(join(sandbox.env.HOME, '.profile'), `export PATH=${sandbox.bin}\n`);
for (const name of ['readlink', 'realpath', 'ps']) sandbox.allow(name);
const browser = await launchBrowser();
afterAll(() => browser.close());

// code-server needs the newer Node that lies beside it.
const ENV = { ...sandbox.env, EXTENSIONS_GALLERY: '{}', PATH: `${dirname(CODE_SERVER)}:${sandbox.bin}` };
const EXTENSIONS = ['--extensions-dir', join(sandbox.dir, 'extensions')];
execFileSync(CODE_SERVER, [...EXTENSIONS, '--install-extension', join(ROOT, 'ralph.vsix')], { env: ENV });

/** Opens a window on a project, with ralph's views in the sidebar. `others` are more folders for that window. */
export async function openEditor(project, { trusted = true, settings = {}, env = {}, others = [] } = {}) {
  const data = `${project.dir}.editor`;
  mkdirSync(join(data, 'User'), { recursive: true });
  writeFileSync(join(data, 'User/settings.json'), JSON.stringify({ ...SETTINGS, ...settings }));
  const workspace = join(data, 'all.code-workspace');
  writeFileSync(
    workspace,
    JSON.stringify({ folders: [project, ...others].map(({ dir }) => ({ path: dir })) }),
  );
  const flags = [
    '--auth=none',
    '--bind-addr=127.0.0.1:0',
    '--disable-telemetry',
    '--disable-update-check',
    ...(trusted ? ['--disable-workspace-trust'] : []),
  ];
  const server = spawn(CODE_SERVER, ['--user-data-dir', data, ...EXTENSIONS, ...flags], {
    env: { ...ENV, NOTES: project.notes, ...env },
    detached: true,
  });
  let said = '';
  server.stdout.on('data', (text) => {
    said += text;
  });
  const [url] = await until(() => /http:\/\/127\.0\.0\.1:\d+/.exec(said));
  const context = await browser.newContext({
    viewport: { width: 1400, height: 1000 },
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  const shoot = async (name) => SCREENSHOTS && page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });
  let closed = null;
  const close = () => {
    closed ??= shoot('last')
      .then(() => context.close())
      .finally(() => process.kill(-server.pid, 'SIGKILL'));
    return closed;
  };
  onTestFinished(close);
  await page.goto(`${url}/?${others.length > 0 ? `workspace=${workspace}` : `folder=${project.dir}`}`);
  await page.getByRole('tab', { name: 'ralph' }).click();
  return { page, workspace, close, shoot, ...controlsOf(page) };
}

function controlsOf(page) {
  const find = (selector, text) => page.locator(selector).filter({ hasText: text }).first();
  const sees = (selector, text) => find(selector, text).waitFor();
  const input = page.locator('.quick-input-widget input[type=text]');
  const pick = (text, options?) => find('.quick-input-list .monaco-list-row', text).click(options);
  const row = (text) => find('.sidebar .monaco-list-row', text);
  return {
    sees,
    pick,
    row,
    state: (text) => sees('.statusbar-item', text),
    notice: (text) => sees('.notification-list-item', text),
    /** The editor draws spaces as other characters, so a space in `text` matches any character. */
    line: (text) => sees('.view-line', new RegExp(text.replaceAll(' ', '.'))),
    /** Answers the input box that has this prompt. */
    async answer(prompt, text) {
      await sees('.quick-input-message', prompt);
      await input.fill(text);
      await page.keyboard.press('Enter');
    },
    /** The palette closes if a view takes the focus, which one may do while the window is still loading. */
    command: (title) =>
      until(async () => {
        const briefly = { timeout: 10_000 };
        try {
          // A panel may have the keyboard.
          await page.locator('.part.titlebar').click({ position: { x: 100, y: 10 } });
          await page.keyboard.press('F1');
          await input.fill(`>ralph: ${title}`, briefly);
          await pick(title, briefly);
          return true;
        } catch {
          await page.keyboard.press('Escape');
          return false;
        }
      }, `the command ${title}`),
    async contextMenu(text, title) {
      await row(text).click({ button: 'right' });
      // The menu ignores a click in its first moments.
      await page.getByRole('menuitem', { name: title }).hover();
      await page.keyboard.press('Enter');
    },
    /** The frame of the webview that has this element. */
    webview: (selector) =>
      until(async () => {
        for (const frame of page.frames().filter((one) => one.parentFrame()))
          if (
            await frame
              .locator(selector)
              .count()
              .catch(() => 0)
          )
            return frame;
      }, `a webview with ${selector}`),
  };
}
