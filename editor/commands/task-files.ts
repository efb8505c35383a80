// The commands that open a task's files and folders.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as vscode from 'vscode';
import { listed } from '../../client/api/format/index.ts';
import type { TaskView } from '../../client/api/types.ts';
import { withTaskMenu } from '../advice.ts';
import { notify } from '../dialogs.ts';
import { attemptName } from './attempt-name.ts';
import { titleOf } from './catalog.ts';
import type { Documents } from './documents.ts';
import { showsLastRun } from './pick-task.ts';
import type { CommandRunner } from './runner.ts';

const PARTS = {
  Prompt: ['--prompt'],
  Transcript: ['--transcript', '--readable'],
  Changes: ['--diff'],
  Evidence: [],
};

const attemptOf = ({ status }: CommandRunner, task: TaskView): string =>
  attemptName(task, status ?? { agents: [] });

export async function openAttempt(
  runner: CommandRunner,
  documents: Documents,
  task: TaskView,
  part: keyof typeof PARTS,
): Promise<void> {
  const name = `${task.id} ${part}`;
  const output = await runner.run(name, ['evidence', 'show', ...PARTS[part], '--', attemptOf(runner, task)]);
  if (output) await documents.show(name, output.stdout);
}

async function evidenceFolder(runner: CommandRunner, ...attempt: string[]): Promise<string | undefined> {
  const args = ['evidence', 'show', '--path', '--', ...attempt];
  return (await runner.json<{ path: string }>('Finding the evidence', args))?.path;
}

export async function openDiagnosis(
  runner: CommandRunner,
  documents: Documents,
  task: TaskView,
): Promise<void> {
  const name = `${task.id} Diagnosis`;
  const stored = task.ledger?.findLast(({ kind }) => kind === 'diagnosis')?.name;
  // `ralph diagnose` takes only a task that is open and has no agent.
  if (stored && ['done', 'skipped', 'running'].includes(task.status)) {
    const attempt = await evidenceFolder(runner, attemptOf(runner, task));
    const file = attempt && join(attempt, '../..', stored, 'diagnosis.json');
    if (file && !existsSync(file)) notify(`The diagnosis of ${task.id} gave no result, or has been pruned.`);
    else if (file) await vscode.window.showTextDocument(vscode.Uri.file(file));
    return;
  }
  const output = showsLastRun(runner) && (await runner.run(name, ['diagnose', '--', task.id]));
  if (output) await documents.show(name, output.stdout);
}

export async function showSetAside(
  runner: CommandRunner,
  documents: Documents,
  { id }: TaskView,
): Promise<void> {
  const name = `${id} Set Aside`;
  const output = await runner.run(name, ['dead-letter', 'show', '--', id]);
  if (output) await documents.show(name, withTaskMenu(output.stdout));
}

export async function revealProvenance(runner: CommandRunner): Promise<void> {
  const folder = await evidenceFolder(runner);
  if (!folder) return;
  if (!existsSync(folder)) return notify(`${folder} has been pruned, or was made on another machine.`);
  const uri = vscode.Uri.file(folder);
  await vscode.commands.executeCommand(
    vscode.workspace.getWorkspaceFolder(uri) ? 'revealInExplorer' : 'revealFileInOS',
    uri,
  );
}

export async function takeOver(runner: CommandRunner, { id }: TaskView): Promise<void> {
  type Opened = { path: string; conflicts: string[]; setupProblem?: string | null };
  const opened =
    showsLastRun(runner) && (await runner.json<Opened>(titleOf('takeOver'), ['task', 'open', '--', id]));
  if (!opened) return;
  const { path, conflicts, setupProblem } = opened;
  const detail = [
    path,
    setupProblem,
    conflicts.length > 0 && `Resolve the conflict markers in ${listed(conflicts, 10)}.`,
    `When you have finished, use "${titleOf('taskDone')}". To give the task back to an agent, use "${titleOf('requeue')}".`,
  ];
  const choice = await vscode.window.showInformationMessage(
    `The work of ${id} is in a folder of its own.`,
    { modal: true, detail: detail.filter(Boolean).join('\n\n') },
    'Open in a New Window',
    'Open in a Terminal',
  );
  if (choice === 'Open in a Terminal') vscode.window.createTerminal({ name: id, cwd: path }).show();
  else if (choice)
    await vscode.commands.executeCommand('vscode.openFolder', vscode.Uri.file(path), {
      forceNewWindow: true,
    });
}

/** The overview's paths are relative to the repository, of which the editor's folder may be a part. */
function repositoryRoot(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return folder === dirname(folder) ? undefined : repositoryRoot(dirname(folder));
}

/** Opens the plan that the Tasks list shows, which at a pipeline's gate is the draft. */
export async function openPlan({ status, connection, settings }: CommandRunner): Promise<void> {
  const name = connection.overview.gate?.file ?? status?.plan;
  if (!name) return notify('There is no plan to open.', [{ command: 'validate' }]);
  const file = resolve(repositoryRoot(settings.cwd) ?? settings.cwd, name);
  if (!existsSync(file))
    return notify(`${name} is not in this checkout. It is on the branch ${status?.branch}.`);
  await vscode.commands.executeCommand('vscode.open', vscode.Uri.file(file));
}
