import * as vscode from 'vscode';
import { eventLines } from '../client/api/format/events.ts';
import { printable } from '../client/api/format/index.ts';
import { CATALOG, type CUSTOM_COMMANDS } from './catalog.ts';
import { deliverHandoffs, sendToChat } from './chat.ts';
import { CommandRunner } from './commands.ts';
import { RalphConnection } from './connection.ts';
import { DashboardPanel } from './panel.ts';
import { planOption } from './ralph.ts';
import { showViews } from './views.ts';

// biome-ignore lint/suspicious/noExplicitAny: the editor passes whichever item the command was invoked on
type EditorCommandHandler = (given?: any) => unknown;

export function activate({ subscriptions, workspaceState }: vscode.ExtensionContext): void {
  const [folder] = vscode.workspace.workspaceFolders ?? [];
  const connection = new RalphConnection(folder?.uri.fsPath ?? '');
  const channel = vscode.window.createOutputChannel('ralph');
  const commands = new CommandRunner(connection, channel);
  const dashboard = new DashboardPanel(connection);

  const withPrompt = (use: (prompt: string) => Thenable<unknown>) => async (): Promise<void> => {
    await vscode.workspace.saveAll();
    const output = await commands.run('Preparing the prompt', ['prompt', '--json', ...planOption()]);
    if (!output) return;
    await use(JSON.parse(output.stdout).prompt);
    void vscode.window.showInformationMessage('The prompt is on the clipboard.');
  };
  const own: Record<keyof typeof CUSTOM_COMMANDS, EditorCommandHandler> = {
    openDashboard: (taskId) => dashboard.open(typeof taskId === 'string' ? taskId : undefined),
    showOutput: () => channel.show(),
    setSecret: () => commands.setSecret(),
    editSetting: (name) => commands.editSetting(name),
    copyPrompt: withPrompt((prompt) => vscode.env.clipboard.writeText(prompt)),
    sendPrompt: withPrompt((prompt) => sendToChat(prompt, null)),
  };
  const handlers: [string, EditorCommandHandler][] = [
    ...Object.entries(own),
    ...Object.entries(CATALOG).map(([name, entry]): [string, EditorCommandHandler] => [
      name,
      (task) => commands.perform(entry, task),
    ]),
  ];
  const refusal = (): string | false =>
    folder
      ? !vscode.workspace.isTrusted && 'In a folder that is not trusted, ralph only shows the status.'
      : 'Open a folder first.';

  subscriptions.push(
    connection,
    channel,
    commands.registration,
    ...showViews(connection),
    deliverHandoffs(connection, workspaceState),
    ...handlers.map(([name, handler]) =>
      vscode.commands.registerCommand(`ralph.${name}`, (given) => {
        const reason = refusal();
        return reason ? void vscode.window.showWarningMessage(reason) : handler(given);
      }),
    ),
    connection.onChange((events) => {
      const tagged = (connection.overview.status?.parallel ?? 1) > 1;
      const lines = events.flatMap((event) =>
        'exitCode' in event ? `${event.message} ${event.next}` : eventLines(event, { verbose: true, tagged }),
      );
      if (lines.length > 0) channel.appendLine(printable(lines.join('\n')));
    }),
    vscode.workspace.onDidChangeConfiguration(
      (change) =>
        ['ralph.path', 'ralph.plan'].some((name) => change.affectsConfiguration(name)) &&
        connection.restart(),
    ),
  );
  if (folder) void connection.follow();
}
