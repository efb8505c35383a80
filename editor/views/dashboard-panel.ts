import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import type { RalphConnection } from '../connection.ts';
import { saveFiles } from '../dialogs.ts';

const NOT_SAVED = {
  ok: false,
  body: {
    message: 'A file could not be saved, so nothing was done.',
    next: 'Save or revert it, then try again.',
  },
};

/**
 * Shows the installed ralph's dashboard in a panel. Its requests go through the extension, so that it also
 * works over a remote connection.
 */
export class DashboardPanel implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private readonly listener: vscode.Disposable;

  constructor(private readonly connection: RalphConnection) {
    let { cwd } = connection;
    // The page has the state of one folder's runs.
    this.listener = connection.onChange(() => {
      if (cwd !== connection.cwd) this.panel?.dispose();
      ({ cwd } = connection);
    });
  }

  dispose(): void {
    this.listener.dispose();
  }

  async open(taskId?: string): Promise<void> {
    const [script = '', style = ''] = await Promise.all(
      ['app.js', 'app.css'].map(async (file) => (await this.connection.fetch(file)).text()),
    );
    this.panel ??= this.create();
    const nonce = randomUUID();
    const hash = taskId ? new URLSearchParams({ task: taskId }) : '';
    this.panel.webview.html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'">
<style nonce="${nonce}">${style}</style>
<body><script nonce="${nonce}">location.hash = "${hash}";${script}</script>`;
    this.panel.reveal();
  }

  private create(): vscode.WebviewPanel {
    const options = {
      enableScripts: true,
      enableForms: true,
      retainContextWhenHidden: true,
      localResourceRoots: [],
    };
    const panel = vscode.window.createWebviewPanel(
      'ralph.dashboard',
      'ralph',
      vscode.ViewColumn.Active,
      options,
    );
    panel.webview.onDidReceiveMessage(async ({ id, path, body }) => {
      // An action may read the plan, but nothing may delay a stop.
      const isReady = body === undefined || /^api\/(?:stop|pause)\b/.test(path) || (await saveFiles());
      const reply = isReady ? await this.connection.relay(path, body) : NOT_SAVED;
      if (this.panel === panel) await panel.webview.postMessage({ id, ...reply });
    });
    panel.onDidDispose(() => {
      this.panel = undefined;
    });
    return panel;
  }
}
