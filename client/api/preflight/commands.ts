import { execa } from 'execa';
import { UserError } from '../../../domain/errors.ts';
import { oneLine, shellQuote } from '../../../domain/text.ts';
import { findProgram } from '../../../workspace/process/programs.ts';
import { missingProgramError, type Setup } from '../../../workspace/toolchains/toolchain.ts';

/** The first program in a shell command, or undefined if finding it would mean running the command. */
export function firstProgram(command: string): string | undefined {
  return /^\s*(?:\w+=[^\s'"$`]*\s+)*([\w./+@-]+)(?:\s(?!\s*\()|;|$)/.exec(command)?.[1];
}

/** Whether the name is a program on `PATH` or a shell builtin. */
export async function shellKnows(program: string): Promise<boolean> {
  return !(await execa('/bin/sh', ['-c', 'command -v "$1"', 'sh', program], { reject: false })).failed;
}

async function syntaxError(script: string): Promise<string | undefined> {
  const { failed, stderr } = await execa('/bin/sh', ['-n'], { input: script, reject: false });
  return failed ? oneLine(stderr.replace(/^.*?\d+: /, '')) : undefined;
}

/**
 * Finds the first command that the shell cannot parse. For speed, parses all commands with one shell, and
 * bisects only if that fails.
 */
export async function firstSyntaxError(
  commands: readonly string[],
): Promise<{ command: string; problem: string } | undefined> {
  const [command] = commands;
  if (command === undefined) return undefined;
  const error = await syntaxError(commands.map((one) => `(\n${one}\n:)`).join('\n'));
  if (commands.length === 1)
    return error === undefined
      ? undefined
      : { command, problem: `is not a valid shell command (${error}): ${oneLine(command)}` };
  // Unmatched quotes in two different commands would match each other when the commands are parsed together.
  const stray = commands.some((one) =>
    /['"`]/.test(one.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`/g, '')),
  );
  if (error === undefined && !stray) return undefined;
  const half = commands.length >> 1;
  return (await firstSyntaxError(commands.slice(0, half))) ?? firstSyntaxError(commands.slice(half));
}

/**
 * Throws if a command has a syntax error. `commands` maps each command to a description of where it was set.
 */
export async function requireSyntax(commands: ReadonlyMap<string, string>): Promise<void> {
  const fault = await firstSyntaxError([...commands.keys()]);
  if (fault)
    throw new UserError(
      `${commands.get(fault.command)} ${fault.problem}`,
      'Correct the command. It is run by /bin/sh.',
    );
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

/** `provided` are the programs that ralph itself puts on PATH. */
export function requireSetupPrograms(setups: readonly Setup[], provided: readonly string[]): void {
  for (const { requires } of setups)
    if (requires && !provided.includes(requires.program) && !findProgram(requires.program))
      throw missingProgramError(requires);
}
