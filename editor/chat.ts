import { readFile } from 'node:fs/promises';
import * as vscode from 'vscode';
import { messageOf } from '../client/api/errors.ts';
import type { RalphConnection } from './connection.ts';
import { notify } from './dialogs.ts';
import { type SettingsStore, setting } from './settings/store.ts';

const DELIVERED = 'deliveredMarker';

/**
 * Replaces `{prompt}`, `{mode}` and `{model}` in a template. Drops properties that have no value, and objects
 * that end up empty.
 */
function filled(template: unknown, values: Record<string, string | undefined>): unknown {
  if (typeof template === 'string') {
    const [, name] = /^\{(prompt|mode|model)\}$/.exec(template) ?? [];
    return name ? values[name] : template;
  }
  if (Array.isArray(template)) return template.map((one) => filled(one, values));
  if (typeof template !== 'object' || template === null) return template;
  const entries = Object.entries(template)
    .map(([key, value]) => [key, filled(value, values)])
    .filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/**
 * Opens a new chat with the prompt. Also copies the prompt to the clipboard, for chats that cannot be given
 * one by a command.
 */
export async function sendToChat(prompt: string, model: string | undefined): Promise<void> {
  await vscode.env.clipboard.writeText(prompt);
  const values = { prompt, mode: setting('chat.mode'), model };
  for (const { command, args = [] } of setting<{ command: string; args?: unknown[] }[]>('chat.commands') ??
    []) {
    try {
      await vscode.commands.executeCommand(command, ...args.map((arg) => filled(arg, values)));
    } catch (error) {
      const message = `The prompt is on the clipboard; paste it into a new chat. ${messageOf(error)}. See the setting ralph.chat.commands.`;
      return notify(message, [], 'Warning');
    }
  }
}

/**
 * Sends the prompts of the `ide` provider to the chat one at a time. Each is sent only once, even if the
 * window is reloaded.
 */
export function deliverHandoffs(
  connection: RalphConnection,
  settings: SettingsStore,
  memory: vscode.Memento,
): vscode.Disposable {
  return connection.onChange(async () => {
    const [handoff] = connection.overview.handoffs ?? [];
    const key = `${DELIVERED} ${settings.cwd}`;
    // Release 0.1.0 had one key for the window.
    if (!handoff || [key, DELIVERED].some((one) => memory.get(one) === handoff.marker)) return;
    await memory.update(key, handoff.marker);
    await sendToChat(await readFile(handoff.promptFile, 'utf8'), handoff.model || settings.values.model);
  });
}
