import * as vscode from 'vscode';
import { deliverHandoffs } from './chat.ts';
import { Documents } from './commands/documents.ts';
import { commandHandlers } from './commands/handlers.ts';
import { CommandRunner } from './commands/runner.ts';
import { RalphConnection } from './connection.ts';
import { notify } from './dialogs.ts';
import { SettingsStore } from './settings/store.ts';
import { hideWorktrees } from './source-control.ts';
import { DashboardPanel } from './views/dashboard-panel.ts';
import { showViews } from './views/index.ts';
import { streamEvents } from './views/output.ts';

export function activate({ subscriptions, workspaceState }: vscode.ExtensionContext): void {
  const settings = new SettingsStore(workspaceState);
  const connection = new RalphConnection(settings);
  const channel = vscode.window.createOutputChannel('ralph');
  const runner = new CommandRunner(settings, connection, channel);
  const documents = new Documents();
  const dashboard = new DashboardPanel(connection);
  const refusal = (): string | false =>
    settings.folder
      ? !vscode.workspace.isTrusted && 'In a folder that is not trusted, ralph only shows the status.'
      : 'Open a folder first.';
  const showTrust = (): unknown =>
    vscode.commands.executeCommand('setContext', 'ralph.restricted', !vscode.workspace.isTrusted);
  showTrust();

  subscriptions.push(
    vscode.workspace.onDidGrantWorkspaceTrust(showTrust),
    settings,
    connection,
    channel,
    dashboard,
    documents.registration,
    ...showViews(connection, settings),
    streamEvents(connection, channel),
    deliverHandoffs(connection, settings, workspaceState),
    ...Object.entries(commandHandlers(runner, documents, dashboard, channel)).map(([name, handler]) =>
      vscode.commands.registerCommand(`ralph.${name}`, async (given) => {
        const reason = refusal();
        if (reason) return notify(reason, [], 'Warning');
        // A command acts on what the views show, so they must have loaded.
        await connection.loaded;
        return handler(given);
      }),
    ),
  );
  void connection.follow();
  void hideWorktrees(connection).then((listeners) => subscriptions.push(...listeners));
}
