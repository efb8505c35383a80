import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { handledBy } from '../handler.ts';
import { print } from '../output/terminal.ts';

const views = () => import('../commands/views.ts');

function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError('It must be a number up to 65535.');
}

export function addViewCommands(program: Command): void {
  program
    .command('ui')
    .description('serve the dashboard on this machine, and open it')
    .option('--no-open', 'do not open a browser')
    .option('--plan <file>', "the plan to show between runs; by default the last run's")
    .option('--port <n>', 'the port to listen on; by default any free port', port)
    .action(handledBy(async () => (await views()).ui));
  program
    .command('report')
    .description('write the summary of a run as one Markdown or HTML file')
    .argument('[file]', "the file to write, or - for stdout; by default a file in the run's folder")
    .addOption(
      new Option(
        '--format <format>',
        "the report's format; by default taken from the file's extension",
      ).choices(['md', 'html']),
    )
    .option('--run <id>', 'the id or the name of the run to report on; by default the last run')
    .action(handledBy(async () => (await views()).report));
  program
    .command('stats')
    .description("show the plan's first-pass rate, attempts, refusals and cost, by provider and model")
    .action(handledBy(async () => (await import('../commands/run/stats.ts')).stats));
  program
    .command('mcp')
    .description('run a Model Context Protocol server on stdin and stdout, for chat agents')
    .action(handledBy(async () => async (globals) => (await views()).mcp(globals, program.version() ?? '')));
  program
    .command('completion')
    .description('print the script that completes commands, options and task ids')
    .addArgument(new Argument('<shell>', 'bash, zsh or fish').choices(['bash', 'zsh', 'fish']))
    .argument('[typed...]', 'the words typed so far, which the completion script passes')
    .action(async (shell: 'bash' | 'zsh' | 'fish', typed: string[]) => {
      const { candidates, SCRIPTS } = await import('../completion.ts');
      print(...(typed.length > 0 ? await candidates(program, typed) : [SCRIPTS[shell]]));
    });
}
