import { readFile } from 'node:fs/promises';
import * as vscode from 'vscode';
import { messageOf } from '../client/api/errors.ts';
import type { RalphConnection } from './connection.ts';
import { setting, withoutLinks } from './ralph.ts';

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
export async function sendToChat(prompt: string, model: string | null | undefined): Promise<void> {
  await vscode.env.clipboard.writeText(prompt);
  const values = { prompt, mode: setting('chat.mode'), model: model || setting<string>('model') };
  for (const { command, args = [] } of setting<{ command: string; args?: unknown[] }[]>('chat.commands') ??
    []) {
    try {
      await vscode.commands.executeCommand(command, ...args.map((arg) => filled(arg, values)));
    } catch (error) {
      return void vscode.window.showWarningMessage(
        withoutLinks(
          `The prompt is on the clipboard; paste it into a new chat. ${messageOf(error)}. See the setting ralph.chat.commands.`,
        ),
      );
    }
  }
}

/**
 * Sends the prompts of the `ide` provider to the chat one at a time. Each is sent only once, even if the
 * window is reloaded.
 */
export function deliverHandoffs(connection: RalphConnection, memory: vscode.Memento): vscode.Disposable {
  return connection.onChange(async () => {
    const [handoff] = connection.overview.handoffs ?? [];
    if (!handoff || handoff.marker === memory.get(DELIVERED)) return;
    await memory.update(DELIVERED, handoff.marker);
    await sendToChat(await readFile(handoff.promptFile, 'utf8'), handoff.model);
  });
}
