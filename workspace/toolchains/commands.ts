// Builds shell commands from other commands.
import { shellQuote } from '../../domain/text.ts';

export const inFolder = (path: string, command: string): string =>
  path ? `(cd ${shellQuote(path)} && ${/[;|]/.test(command) ? `{ ${command}; }` : command})` : command;

/** Runs every command, and fails if any of them failed. A test that already fails then hides no later test. */
export function allOf(commands: readonly string[]): string | null {
  if (commands.length < 2) return commands[0] ?? null;
  const steps = commands.map((command) => (/^\(.*\)$|^[^;&|]*$/.test(command) ? command : `(${command})`));
  return `failed=0; ${steps.map((step) => `${step} || failed=1; `).join('')}[ $failed = 0 ]`;
}
