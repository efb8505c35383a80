import * as vscode from 'vscode';
import { withEditorActions } from '../advice.ts';
import { ask, notify, saveFiles } from '../dialogs.ts';
import { planFlag, settingFlags } from './arguments.ts';
import type { CommandEntry } from './catalog.ts';
import type { Documents } from './documents.ts';
import { pickTask, showsLastRun } from './pick-task.ts';
import type { CommandRunner } from './runner.ts';

/** The arguments that the user is asked for. Undefined if the user cancels. */
async function askArguments(
  runner: CommandRunner,
  entry: CommandEntry,
  given: unknown,
): Promise<string[] | undefined> {
  const { task, text, option, confirm } = entry;
  // A row of the Pull Requests list gives its `operand`, and the form gives a string.
  const known = typeof given === 'string' ? given : (given as { operand?: string } | undefined)?.operand;
  const operand = task ? (await pickTask(runner, entry, given))?.id : text && (known ?? (await ask(text)));
  if ((task || text) && !operand) return undefined;
  const value = option ? await ask(option.prompt) : '';
  if (value === undefined || (option?.required && !value)) return undefined;
  if (confirm && !(await vscode.window.showWarningMessage(confirm, { modal: true }, 'Yes'))) return undefined;
  return [...(value ? [`${option?.flag}=${value}`] : []), '--', ...(operand ? [operand] : [])];
}

/** Asks for an entry's inputs, runs it and shows the result. Returns whether it succeeded. */
export async function perform(
  runner: CommandRunner,
  documents: Documents,
  entry: CommandEntry,
  given?: unknown,
): Promise<boolean> {
  const { title, subject, saves, shown, success } = entry;
  if (subject === 'run' && !showsLastRun(runner)) return false;
  const asked = await askArguments(runner, entry, given);
  if (!asked || (saves && !(await saveFiles()))) return false;
  const plan = subject === 'plan' ? planFlag(runner.plan) : [];
  const remote = subject === 'backlog' && runner.connection.overview.team ? ['--remote'] : [];
  const args = [...entry.args, ...settingFlags(entry.settings, runner.values), ...plan, ...remote, ...asked];
  if (shown === 'terminal') return runner.runInTerminal(title, args).then(() => true);

  const output = await runner.run(title, args);
  if (!output) return false;
  const { result, stdout } = output;
  const name = title.replace(/^(?:Open|Show) (?:the |a )?/, '');
  if (shown) await documents.show(name, shown === 'report' ? withEditorActions(stdout) : stdout);
  else if (success && result === 'done') {
    runner.log(stdout);
    notify(success);
  } else runner.report(stdout);
  return result === 'done';
}
