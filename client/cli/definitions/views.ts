import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { handledBy } from '../handler.ts';
import { print } from '../output/terminal.ts';

const views = () => import('../commands/views.ts');

function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError('It must be a number up to 65535.');
}

/** Adds the dashboard, the report, the MCP server and shell completion. */
export function addViewCommands(program: Command): void {
  program
    .command('ui')
    .description('serve the dashboard on this machine, and open it')
    .option('--no-open', 'do not open a browser')
    .option('--plan <file>', "the plan to show between runs; by default the last run's")
    .option('--port <n>', 'by default a free one', port)
    .action(handledBy(async () => (await views()).ui));
  program
    .command('report')
    .description('write the summary of a run as one Markdown or HTML file')
    .argument('[file]', "by default in the run's folder; - prints it")
    .addOption(new Option('--format <format>', "by default the file's").choices(['md', 'html']))
    .option('--run <id>', 'by default the last')
    .action(handledBy(async () => (await views()).report));
  program
    .command('mcp')
    .description('serve a chat agent on stdin and stdout, by the Model Context Protocol')
    .action(handledBy(async () => async (globals) => (await views()).mcp(globals, program.version() ?? '')));
  program
    .command('completion')
    .description('print the script that completes commands, options and task ids')
    .addArgument(new Argument('<shell>', 'bash, zsh or fish').choices(['bash', 'zsh', 'fish']))
    .argument('[typed...]', 'given by that script')
    .action(async (shell: 'bash' | 'zsh' | 'fish', typed: string[]) => {
      const { candidates, SCRIPTS } = await import('../completion.ts');
      print(...(typed.length > 0 ? await candidates(program, typed) : [SCRIPTS[shell]]));
    });
}
