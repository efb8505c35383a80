// The model sees each secret as a mark. These functions turn marks back into secrets, where that is safe.
import type { ReplyPart } from '../../../../domain/agent/conversation/entries.ts';
import { knownSecrets } from '../../../../workspace/secrets/known.ts';
import { unmask } from '../../../../workspace/secrets/marks.ts';
import { findSecrets, type Secret } from '../../../../workspace/secrets/scan.ts';
import { withheldFrom } from '../../credentials.ts';
import type { Conversation } from '../conversation.ts';
import { type ToolContext, ToolError } from './tool.ts';

/** Token-shaped text that the model made up, such as a key for a test. The transcript masks that too. */
const madeUp = new WeakMap<Conversation, Set<string>>();

export function noteMadeUpSecrets(conversation: Conversation, parts: readonly ReplyPart[]): void {
  const values = parts
    .flatMap((part) => (part.type === 'call' ? findSecrets(part.input) : []))
    .flatMap(({ source, value }) => (source === 'format' ? value : []));
  madeUp.set(conversation, new Set(values));
}

const isMadeUp = ({ conversation }: ToolContext, { value }: Secret): boolean =>
  !!madeUp.get(conversation)?.has(value);

/** Restores the marks in text for a file. A secret is restored only in the file that already has it. */
export function unmaskForFile(ctx: ToolContext, text: string, original: string): string {
  const plain = original.replaceAll('\r\n', '\n');
  const restored = unmask(text, (secret) => plain.includes(secret.value) || isMadeUp(ctx, secret), plain);
  if (restored.withheld.length > 0)
    throw new ToolError(
      `⟦${restored.withheld[0]}⟧ stands for a secret that is not in this file, and you may not copy it here. Use a placeholder or read it from the environment, or ask the user to fill it in.`,
    );
  refuseLeftoverMarks(restored.text, plain);
  return restored.text;
}

/** Matches a mark, or a value in the form that logs give a secret, as in `API_KEY=[API_KEY]`. */
const LEFTOVER_MARK = /⟦[^⟦⟧\n]*⟧?|(?<![\w.-])([\w.-]{1,100})["']? ?[=:] ?["']?\[\1\]|:\[[\w.-]+\]@/g;

/** A mark that the model has shortened or changed would put meaningless text in place of a secret. */
function refuseLeftoverMarks(text: string, original: string): void {
  const marks = text.match(LEFTOVER_MARK)?.filter((mark) => !original.includes(mark)) ?? [];
  if (marks.length === 0) return;
  const names = [...findSecrets(original), ...knownSecrets()].map(({ name }) => name);
  const damaged = marks.find(
    (mark) => /#[\da-f]{4}/.test(mark) || mark.split(/[^\w.-]/).some((word) => names.includes(word)),
  );
  if (damaged)
    throw new ToolError(
      `${damaged} is only a stand-in for a secret, and must not be written. Change other lines with edit_file, or copy the whole mark exactly as read_file shows it.`,
    );
}

/** Throws if new contents would lose one of a file's secrets, which the model could not write again. */
export function requireSecretsKept(original: string, text: string): void {
  const [before = '', after = ''] = [original, text].map((one) => one.replaceAll('\r\n', '\n'));
  const lost = findSecrets(before).find(
    ({ value, source, isCertain }) => (isCertain || source !== 'format') && !after.includes(value),
  );
  if (lost)
    throw new ToolError(
      `Nothing was written, because that would lose the secret ${lost.name}. Copy its ⟦mark⟧ exactly as read_file shows it. If the user wants it removed, use edit_file.`,
    );
}

/** Restores the marks in a command, but only of the variables that the command has in its environment anyway. */
export function unmaskForCommand(ctx: ToolContext, command: string): string {
  const keys = withheldFrom(ctx.spec.bounds);
  const isInEnvironment = ({ name, source }: Secret): boolean =>
    source === 'environment' && name in process.env && !keys.includes(name);
  const { text, withheld } = unmask(command, (secret) => isInEnvironment(secret) || isMadeUp(ctx, secret));
  if (withheld.length > 0)
    throw new ToolError(
      `⟦${withheld[0]}⟧ stands for a secret that you may not put in a command. Let the program read it from its own settings.`,
    );
  refuseLeftoverMarks(text, '');
  return text;
}
