import * as vscode from 'vscode';
import { describeSettings, SETTINGS_RISK } from '../../client/api/format/index.ts';
import type { Status } from '../../client/api/types.ts';
import { withEditorActions } from '../advice.ts';
import type { RalphConnection } from '../connection.ts';
import { notify, notifyRefusal } from '../dialogs.ts';
import { type CommandOutput, program, ralph } from '../ralph.ts';
import { type SettingsStore, setting } from '../settings/store.ts';
import { type RunValues, settingVariables, shownPlan } from './arguments.ts';

const NOTICE_CHARACTERS = 300;

/** Runs ralph's commands in the chosen folder. */
export class CommandRunner {
  constructor(
    readonly settings: SettingsStore,
    readonly connection: RalphConnection,
    private readonly channel: vscode.OutputChannel,
  ) {}

  /** The status that the views show. */
  get status(): Status | null | undefined {
    return this.connection.overview.status;
  }

  get values(): RunValues {
    return { ...this.settings.values, noReview: setting<boolean>('noReview') };
  }

  get plan(): string | undefined {
    return shownPlan(this.status, this.settings.values);
  }

  /** Runs ralph. If ralph refuses the command, shows the error and returns undefined. */
  async run(title: string, args: string[], input?: string): Promise<CommandOutput | undefined> {
    const output = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, () =>
      ralph(this.settings, args, input),
    );
    if (output.result !== 'refused') return output;
    if (await this.obtainConsent()) return this.run(title, args, input);
    return notifyRefusal(output.stderr);
  }

  async json<Result>(title: string, args: string[]): Promise<Result | undefined> {
    const output = await this.run(title, ['--json', ...args]);
    return output && JSON.parse(output.stdout);
  }

  /** Runs a command that is interactive or slow in a terminal. */
  async runInTerminal(title: string, args: string[]): Promise<void> {
    const { cwd, values } = this.settings;
    const execution = new vscode.ProcessExecution(program(), args, { cwd, env: settingVariables(values) });
    await vscode.tasks.executeTask(
      new vscode.Task({ type: 'process' }, vscode.TaskScope.Workspace, title, 'ralph', execution, []),
    );
  }

  /** Asks the user about the repository's settings that need consent. Returns undefined if none does. */
  async obtainConsent(): Promise<boolean | undefined> {
    const list = async (): Promise<string> => {
      const { result, stdout } = await ralph(this.settings, ['trust', '--dry-run', '--json']);
      return result === 'done' ? describeSettings(JSON.parse(stdout).untrusted).join('\n') : '';
    };
    const shown = await list();
    if (!shown) return undefined;
    const detail = `${shown}\n\n${SETTINGS_RISK}`;
    const question = "Trust this repository's settings for ralph?";
    if (!(await vscode.window.showWarningMessage(question, { modal: true, detail }, 'Trust'))) return false;
    // The files can change while the question is open.
    if ((await list()) !== shown) return this.obtainConsent();
    return (await ralph(this.settings, ['trust'])).result === 'done';
  }

  log(text: string): void {
    this.channel.append(withEditorActions(text));
  }

  /** Shows a command's output in a notification or, if it is long, in the output channel. */
  report(text: string): void {
    if (text.length <= NOTICE_CHARACTERS) return void notify(text);
    this.log(text);
    this.channel.show(true);
  }
}
