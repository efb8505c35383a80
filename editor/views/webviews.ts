// Connects the Run view and the New Tasks form to the extension's commands.
import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { newTasksPage, runPage, runSections } from './html.ts';
import type { RunSummary } from './run-summary.ts';

function showWebview(
  id: string,
  page: (nonce: string) => string,
  connect: (view: vscode.WebviewView) => void,
): vscode.Disposable {
  const resolveWebviewView = (view: vscode.WebviewView): void => {
    view.webview.options = { enableScripts: true, localResourceRoots: [] };
    view.webview.html = page(randomUUID());
    connect(view);
  };
  const options = { webviewOptions: { retainContextWhenHidden: true } };
  return vscode.window.registerWebviewViewProvider(id, { resolveWebviewView }, options);
}

export function showRunView(summary: () => RunSummary): { view: vscode.Disposable; refresh(): void } {
  let open: vscode.WebviewView | undefined;
  const refresh = (): void => void (open?.visible && open.webview.postMessage(runSections(summary())));
  const view = showWebview('ralph.run', runPage, (resolved) => {
    open = resolved;
    resolved.onDidDispose(() => {
      open = undefined;
    });
    resolved.webview.onDidReceiveMessage((name) =>
      summary().buttons.includes(name) ? vscode.commands.executeCommand(`ralph.${name}`) : refresh(),
    );
  });
  return { view, refresh };
}

export function showNewTasksForm(): vscode.Disposable {
  return showWebview('ralph.newTasks', newTasksPage, ({ webview }) => {
    webview.onDidReceiveMessage(async ({ command, text }) => {
      const name = command === 'seedTasks' ? 'ralph.seedTasks' : 'ralph.addTask';
      const added = await vscode.commands
        .executeCommand(name, String(text).trim())
        .then(Boolean, () => false);
      await webview.postMessage({ added });
    });
  });
}
