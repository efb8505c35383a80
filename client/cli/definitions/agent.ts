import { type Command, InvalidArgumentError, Option } from 'commander';
import { handledBy } from '../handler.ts';
import { addBudgetOptions, deepseekOption, positive } from './values.ts';

const sessions = () => import('../commands/agent/sessions.ts');

function days(text: string): number {
  if (/^\d+(?:\.\d+)?d?$/.test(text)) return Number.parseFloat(text);
  throw new InvalidArgumentError('It must be a number of days, such as 30.');
}

export function addAgentCommands(program: Command): void {
  const agent = program
    .command('agent')
    .description('have the built-in agent work in this folder; with no request, start a chat')
    .argument('[request...]', 'what the agent should do')
    .option('--provider <name>', 'deepseek, anthropic, openai or azure-foundry')
    .addOption(deepseekOption())
    .option('--model <model>', "the model, instead of the provider's default")
    .option('--verify <command>', 'the check that must pass before the agent can finish')
    .option('--max-turns <n>', 'the maximum number of turns for each request; 30 by default', positive)
    .option('--no-confirm', 'run commands without asking')
    .option('--dry-run', 'only read files, and show what the agent would change and run')
    .option('--sandbox <mode>', "sandbox the agent's commands: auto, required or off")
    .option('--auto-checkpoint', 'save a checkpoint before each turn that may change a file')
    .option('--resume [id]', "resume a session; by default this folder's latest")
    .addOption(
      new Option('--new-session', 'start a new session, even with `auto_resume` set').conflicts('resume'),
    )
    .addOption(new Option('--output <format>', 'json is the same as --json').choices(['text', 'json']))
    .action(handledBy(async () => (await import('../commands/agent/chat.ts')).agent));
  addBudgetOptions(agent);

  const session = program.command('sessions').description('manage the sessions of `ralph agent`');
  session
    .command('list')
    .description('list the sessions, newest first')
    .action(handledBy(async () => (await sessions()).list));
  session
    .command('clean')
    .description('delete old sessions, with their logs; named checkpoints are kept')
    .option('--older-than <days>', 'delete sessions that have been unused for this many days', days, 30)
    .action(handledBy(async () => (await sessions()).clean));
}

/**
 * `ralph --deepseek "…"` and `ralph --resume` name no command, and mean `ralph agent`. A word after either flag is
 * part of the request, even if it is a command's name.
 */
export function withImpliedAgent(program: Command, args: readonly string[]): string[] {
  const flag = args.findIndex((arg) => /^--(?:deepseek$|resume(?:$|=))/.test(arg));
  if (flag < 0) return [...args];
  const isValue = (index: number): boolean =>
    program.options.some(({ long, required }) => required && long === args[index - 1]);
  const first = args.slice(0, flag).find((arg, index) => !arg.startsWith('-') && !isValue(index));
  if (program.commands.some((command) => [command.name(), ...command.aliases()].includes(first ?? '')))
    return [...args];
  // A quoted request may begin with a dash, as a list does.
  const dashed = args.includes('--') ? [] : args.filter((arg) => /^-[^=\s]*\s/.test(arg));
  return [
    'agent',
    ...args.filter((arg) => !dashed.includes(arg)),
    ...(dashed.length > 0 ? ['--', ...dashed] : []),
  ];
}
