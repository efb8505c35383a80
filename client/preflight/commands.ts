import { execa } from 'execa';
import { UserError } from '../../domain/errors.ts';
import { oneLine, shellQuote } from '../../domain/text.ts';

/** The program that a shell command starts with, if that can be told without running anything. */
export function firstProgram(command: string): string | undefined {
  return /^\s*(?:\w+=[^\s'"$`]*\s+)*([\w./+@-]+)(?:\s(?!\s*\()|;|$)/.exec(command)?.[1];
}

/** Whether the shell knows the name, as a program on `PATH` or as one of its own. */
export async function shellKnows(program: string): Promise<boolean> {
  return !(await execa('/bin/sh', ['-c', 'command -v "$1"', 'sh', program], { reject: false })).failed;
}

async function syntaxError(script: string): Promise<string | undefined> {
  const { failed, stderr } = await execa('/bin/sh', ['-n'], { input: script, reject: false });
  return failed ? oneLine(stderr.replace(/^.*?\d+: /, '')) : undefined;
}

/** Refuses the first command that the shell cannot parse. `commands` maps each to where it was given. */
export async function requireSyntax(commands: ReadonlyMap<string, string>): Promise<void> {
  // One shell reads them all, and only a failure is narrowed down.
  const search = async (some: string[]): Promise<void> => {
    const [only] = some;
    if (only === undefined) return;
    const odd = some.some((command) => /['"`]/.test(command.replace(/'[^']*'|"[^"]*"|`[^`]*`/g, '')));
    const error = await syntaxError(some.map((command) => `(\n${command}\n:)`).join('\n'));
    if (some.length === 1 && error) {
      throw new UserError(
        `${commands.get(only)} is not a valid shell command (${error}): ${oneLine(only)}`,
        'Correct it. It is run by /bin/sh.',
      );
    }
    // Two stray quotes in different commands would pass together.
    if (some.length === 1 || (!error && !odd)) return;
    await search(some.slice(0, some.length >> 1));
    await search(some.slice(some.length >> 1));
  };
  await search([...commands.keys()].filter((command) => command.trim() !== ''));
}

export async function requireProgram(command: string, source: string): Promise<void> {
  const program = firstProgram(command);
  const inWorktree = program?.includes('/') && !program.startsWith('/');
  if (program === undefined || inWorktree || (await shellKnows(program))) return;
  throw new UserError(
    `${source} runs ${shellQuote(program)}, which is not installed or not on PATH.`,
    'Install it, or correct the command.',
  );
}
