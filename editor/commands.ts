import * as vscode from 'vscode';
import { describeSettings, labelOf, SETTINGS_RISK } from '../client/api/format/index.ts';
import type { TaskView } from '../client/api/types.ts';
import { type CommandEntry, CUSTOM_COMMANDS, SETTINGS } from './catalog.ts';
import type { RalphConnection } from './connection.ts';
import { type CommandOutput, planOption, program, ralph, setting, withoutLinks } from './ralph.ts';

const SCHEME = 'ralph';
const NOTICE_CHARACTERS = 300;

const ask = (prompt: string, more: vscode.InputBoxOptions = {}): Thenable<string | undefined> =>
  vscode.window.showInputBox({ prompt, ignoreFocusOut: true, ...more });

/** The extension's settings as flags, except for flags that the entry already has. */
function optionsFor({ args, settings }: CommandEntry): string[] {
  const iterations = setting('iterations') ? `--iterations=${setting('iterations')}` : '--all';
  const given = ['provider', 'model'].flatMap((name) =>
    settings && setting(name) ? `--${name}=${setting(name)}` : [],
  );
  const landsTasks =
    settings === 'run' || ['pipeline', 'resume'].includes(args[0] ?? '') || args[1] === 'done';
  const options = [
    ...given,
    ...(landsTasks && setting('noReview') ? ['--no-review'] : []),
    ...(settings === 'run' && !args.includes('--iterations=1') ? [iterations] : []),
  ];
  return options.filter((option) => !args.some((own) => own.split('=')[0] === option.split('=')[0]));
}

/** Runs ralph's commands and shows their output. */
export class CommandRunner implements vscode.TextDocumentContentProvider {
  private readonly documents = new Map<string, string>();
  private readonly rewritten = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.rewritten.event;
  readonly registration = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);

  constructor(
    private readonly connection: RalphConnection,
    private readonly channel: vscode.OutputChannel,
  ) {}

  provideTextDocumentContent({ path }: vscode.Uri): string {
    return this.documents.get(path) ?? '';
  }

  /** Asks for the entry's inputs and runs it. `given` is the task that was clicked, if any. */
  async perform(entry: CommandEntry, given?: TaskView): Promise<void> {
    const { title, task, text, option, confirm, shown } = entry;
    const operands = [
      ...(task ? [given?.id ?? (await this.pickTask(task))] : []),
      ...(text ? [await ask(text)] : []),
      ...(entry.settings === 'run' && setting('plan') ? [setting('plan')] : []),
    ];
    if (operands.some((operand) => !operand)) return;
    const answer = option ? await ask(option[1]) : '';
    const value = answer?.trim() === '' ? (option?.[2] ?? '') : answer;
    if (
      value === undefined ||
      (confirm && !(await vscode.window.showWarningMessage(confirm, { modal: true }, 'Yes')))
    )
      return;

    const plan = entry.args[0] === 'task' && entry.args[1] !== 'recover' ? planOption() : [];
    const args = [
      ...entry.args,
      ...optionsFor(entry),
      ...plan,
      ...(value ? [`${option?.[0]}=${value}`] : []),
      '--',
      ...(operands as string[]),
    ];
    if (shown === 'terminal') return this.inTerminal(title, args);
    if (entry.args[1] === 'done') await vscode.workspace.saveAll();
    const output = await this.run(title, args);
    if (output && shown) await this.inDocument(title, output.stdout);
    else if (output)
      this.inNotice(
        entry.args.includes('--detach')
          ? 'The run continues in the background, even if you close the editor.'
          : output.stdout,
      );
  }

  /** Runs ralph. If ralph refuses the command, shows the error and returns undefined. */
  async run(title: string, args: string[], input?: string): Promise<CommandOutput | undefined> {
    const output = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, () =>
      ralph(this.connection.cwd, args, input),
    );
    if (args.includes('--detach')) this.channel.append(output.stdout);
    if (!output.refused) return output;
    if (await this.obtainConsent()) return this.run(title, args, input);
    void vscode.window.showErrorMessage(withoutLinks(output.stderr.replace(/^ralph: /m, '')));
    return undefined;
  }

  /** Asks the user about the repository's settings that need consent, if any. Returns whether they were accepted. */
  private async obtainConsent(): Promise<boolean> {
    const { cwd } = this.connection;
    const list = async (): Promise<string> => {
      const { refused, stdout } = await ralph(cwd, ['trust', '--dry-run', '--json']);
      return refused ? '' : describeSettings(JSON.parse(stdout).untrusted).join('\n');
    };
    const shown = await list();
    if (!shown) return false;
    const detail = `${shown}\n\n${SETTINGS_RISK}`;
    const question = "Trust this repository's settings for ralph?";
    if (!(await vscode.window.showWarningMessage(question, { modal: true, detail }, 'Trust'))) return false;
    // The files can change while the question is open.
    if ((await list()) !== shown) return this.obtainConsent();
    return !(await ralph(cwd, ['trust'])).refused;
  }

  async setSecret(): Promise<void> {
    const name = await ask(CUSTOM_COMMANDS.setSecret.text);
    const key = name && (await ask(`The key to store as ${name}`, { password: true }));
    const output =
      key && (await this.run(CUSTOM_COMMANDS.setSecret.title, ['secret', 'set', '--', name], key));
    if (output) this.inNotice(output.stdout);
  }

  async editSetting(given?: string): Promise<void> {
    const name = given ?? (await vscode.window.showQuickPick(Object.keys(SETTINGS)));
    const value =
      name && (await ask(SETTINGS[name as keyof typeof SETTINGS], { value: String(setting(name) ?? '') }));
    if (name && value !== undefined)
      await vscode.workspace.getConfiguration('ralph').update(name, value.trim() || undefined);
  }

  private async pickTask(statuses: readonly string[]): Promise<string | undefined> {
    const tasks = (this.connection.overview.status?.tasks ?? []).filter(({ status }) =>
      statuses.includes(status),
    );
    if (tasks.length === 0)
      return void vscode.window.showInformationMessage('No task has a status that this command applies to.');
    const items = tasks.map(({ id, title, status }) => ({
      label: id,
      description: title,
      detail: labelOf(status),
    }));
    return (
      await vscode.window.showQuickPick(items, { matchOnDescription: true, placeHolder: 'Which task?' })
    )?.label;
  }

  private inNotice(text: string): void {
    if (text.length > NOTICE_CHARACTERS) {
      this.channel.append(text);
      this.channel.show(true);
    } else void vscode.window.showInformationMessage(withoutLinks(text));
  }

  private async inDocument(title: string, text: string): Promise<void> {
    const uri = vscode.Uri.from({
      scheme: SCHEME,
      path: `${title.replace(/^(?:Open|Show) (?:the |a )?/, '')}${text.startsWith('# ') ? '.md' : ''}`,
    });
    this.documents.set(uri.path, text);
    this.rewritten.fire(uri);
    await vscode.window.showTextDocument(uri);
  }

  /** Runs a command that is interactive or slow in a terminal. */
  private async inTerminal(title: string, args: string[]): Promise<void> {
    const execution = new vscode.ProcessExecution(program(), args, { cwd: this.connection.cwd });
    await vscode.tasks.executeTask(
      new vscode.Task({ type: 'process' }, vscode.TaskScope.Workspace, title, 'ralph', execution, []),
    );
  }
}
