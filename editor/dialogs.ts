// The extension's questions and notifications.
import * as vscode from 'vscode';
import { type Suggestion, suggestionsIn, withEditorActions } from './advice.ts';
import { titleOf } from './commands/catalog.ts';

/** Asks for one line. Returns it trimmed, or undefined if the user cancels. */
export async function ask(
  prompt: string,
  { check, ...options }: vscode.InputBoxOptions & { check?(value: string): string | undefined } = {},
): Promise<string | undefined> {
  const validateInput = (value: string): string | undefined =>
    value.trim() ? check?.(value.trim()) : undefined;
  return (
    await vscode.window.showInputBox({ prompt, ignoreFocusOut: true, validateInput, ...options })
  )?.trim();
}

/**
 * Breaks up Markdown links. A notification would make `[text](command:…)` clickable, and an agent's output
 * may contain that.
 */
const withoutLinks = (text: string): string => text.trim().replaceAll('](', '] (');

/** Shows a notification, with a button for each suggestion. */
export function notify(
  text: string,
  suggestions: Suggestion[] = [],
  level: 'Information' | 'Warning' | 'Error' = 'Information',
): undefined {
  const buttons = suggestions.map((one) => ({ ...one, title: titleOf(one.command) }));
  void vscode.window[`show${level}Message`](withoutLinks(withEditorActions(text)), ...buttons).then(
    (chosen) => chosen && vscode.commands.executeCommand(`ralph.${chosen.command}`, chosen.argument),
  );
}

/** Shows why ralph refused a command. The last line is ralph's own advice, so only that line gives buttons. */
export function notifyRefusal(stderr: string): undefined {
  const text = stderr.trim().replace(/^ralph: /m, '');
  notify(text, suggestionsIn(text.split('\n').at(-1) ?? ''), 'Error');
}

/** Saves the open files, because ralph reads the plan and its settings from disk. Returns whether all were saved. */
export async function saveFiles(): Promise<boolean> {
  for (const document of vscode.workspace.textDocuments) {
    if (!document.isDirty || document.isUntitled || (await document.save()) || !document.isDirty) continue;
    const name = vscode.workspace.asRelativePath(document.uri);
    notify(
      `${name} could not be saved, so nothing was done. Save or revert it, then try again.`,
      [],
      'Error',
    );
    return false;
  }
  return true;
}
