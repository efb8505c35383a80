import * as vscode from 'vscode';
import { taskLabel } from '../../client/api/format/index.ts';
import type { TaskView } from '../../client/api/types.ts';
import { notify } from '../dialogs.ts';
import type { PaletteEntry } from './catalog.ts';
import type { CommandRunner } from './runner.ts';

/** The task that a command was invoked on, as a row or an id. If there is none, asks the user. */
export async function pickTask(
  { status }: CommandRunner,
  { title, task: appliesTo }: PaletteEntry,
  given: unknown,
): Promise<TaskView | undefined> {
  const id = typeof given === 'string' ? given : (given as { id?: unknown } | undefined)?.id;
  const named = status?.tasks.find((task) => task.id === id);
  if (named) return named;
  const tasks = status?.tasks.filter((task) => appliesTo?.(task, status)) ?? [];
  if (tasks.length === 0) return notify(`"${title}" applies to none of the tasks now.`);
  const items = tasks.map((task) => ({
    task,
    label: task.id,
    description: task.title,
    detail: taskLabel(task),
  }));
  return (
    await vscode.window.showQuickPick(items, {
      matchOnDescription: true,
      ignoreFocusOut: true,
      placeHolder: 'Which task?',
    })
  )?.task;
}

/** A command that always acts on the last run would find a task with the same id in that run's plan. */
export function showsLastRun({ status, connection }: CommandRunner): boolean {
  if (!status || status.runId !== null || !connection.overview.runs?.length) return true;
  notify(`The last run was not of ${status.plan}. Run this plan first.`, [{ command: 'runLoop' }], 'Warning');
  return false;
}
