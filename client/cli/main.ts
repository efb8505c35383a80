import { CommanderError } from 'commander';
import { forSelectedRun } from '../api/context.ts';
import { codeOf, EXIT, messageOf, UserError } from '../api/errors.ts';
import { printable } from '../api/format/index.ts';
import { mask } from '../api/masking.ts';
import { withImpliedAgent } from './definitions/agent.ts';
import { withImpliedShow } from './implied-show.ts';
import { paint, printJson } from './output/terminal.ts';
import { createProgram } from './program.ts';

// Exit if the pipe or terminal closes. A run continues without this process.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => process.exit(EXIT.workLeft));

void main();

async function main(): Promise<void> {
  try {
    const program = createProgram();
    const args = withImpliedShow(program, withImpliedAgent(program, process.argv.slice(2)));
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError && error.exitCode === 0)) report(error);
  }
  // Exit only after a slow reader has received all the output.
  process.stdout.write('', () => process.exit());
}

function report(error: unknown): void {
  process.exitCode = EXIT.cannotStart;
  if (error instanceof CommanderError && error.code === 'commander.help') return;
  const explained = explain(error);
  const [message, next] = [forSelectedRun(explained.message), forSelectedRun(explained.next)];
  process.stderr.write(
    `${paint('red', 'ralph:', process.stderr)} ${mask(printable(message))}\n${mask(printable(next))}\n`,
  );
  if (
    process.argv.some(
      (argument, index, all) =>
        /^--(?:json|headless|output=json)$/.test(argument) ||
        (argument === 'json' && all[index - 1] === '--output'),
    )
  ) {
    printJson({
      event: 'failed',
      reason: 'cannot_start',
      error: message,
      message,
      next,
      exitCode: EXIT.cannotStart,
    });
  }
}

function explain(error: unknown): { message: string; next: string } {
  if (error instanceof UserError) return error;
  if (error instanceof CommanderError)
    return { message: error.message.replace(/^error: /, ''), next: 'See `ralph help`.' };
  if (typeof codeOf(error) === 'string')
    return { message: messageOf(error), next: 'Fix that system error, then run the command again.' };
  const trace = process.argv.includes('--verbose') && error instanceof Error ? error.stack : undefined;
  return {
    message: trace ?? messageOf(error),
    next: 'Try `ralph doctor`, or add --verbose to see where this happened.',
  };
}
