import { type Command, Option } from 'commander';
import { handledBy } from '../handler.ts';
import { addScaffoldOptions } from './pipeline.ts';
import { addAgentOptions } from './run-options.ts';

const plans = () => import('../commands/plan/files.ts');
const tasks = () => import('../commands/plan/task.ts');

/** Adds the commands that read or edit a plan. Most work without the engine, and outside a repository. */
export function addPlanCommands(program: Command): void {
  program
    .command('validate')
    .description('show what was understood of a plan, the commands that it will run, and its problems')
    .argument('[plan]', 'the plan file; by default it is found')
    .action(handledBy(async () => (await plans()).validate));

  const task = program.command('task').description("read and edit the plan's tasks, also during a run");
  const taskCommand = (name: string, description: string): Command =>
    task
      .command(name)
      .description(description)
      .option('--plan <file>', "the plan file; by default the run's, or it is found");
  taskCommand('list', 'show the tasks as a tree, with what each waits for').action(
    handledBy(async () => (await tasks()).list),
  );
  taskCommand('show', 'show all that is known of a task')
    .argument('<task>', 'its id or title')
    .action(handledBy(async () => (await tasks()).show));
  taskCommand('add', 'add a task, written like the others')
    .argument('<title>', 'what is to be done')
    .option('--id <id>', 'by default the next in the series')
    .option('--notes <text>', 'more for the agent to know')
    .option('--verify <command>', "the task's own check")
    .option(
      '--depends-on <ids>',
      'the tasks that come first, separated by commas',
      (ids, earlier: string[] = []) => [...earlier, ...ids.split(',').map((id) => id.trim())],
    )
    .action(handledBy(async () => (await tasks()).add));
  taskCommand('skip', 'leave a task and its parts out, so that its dependants go on')
    .argument('<task>', 'its id or title')
    .action(handledBy(async () => (await tasks()).skip));

  const handoff = () => import('../commands/run/handoff.ts');
  taskCommand('done', 'check the work that was done in the checkout, and land it; exits 1 if it is refused')
    .argument('<task>', 'its id or title')
    .option('--all', 'take every uncommitted change, not only those since `ralph prompt` or those staged')
    .option('--verify <command>', 'the project check')
    .action(handledBy(async () => (await handoff()).done));
  program
    .command('prompt')
    .description("prepare a task's prompt, for an agent in an editor's chat")
    .argument('[task]', 'its id or title; by default the next')
    .option('--copy', 'put it on the clipboard instead of printing it')
    .option('--plan <file>', "the plan file; by default the run's, or it is found")
    .option('--verify <command>', 'the project check')
    .action(handledBy(async () => (await handoff()).prompt));

  taskCommand('split', 'give a task parts, which run in order before it')
    .argument('<task>', 'its id or title')
    .argument('[titles...]', "the parts; by default, those that the task's diagnosis offers")
    .action(handledBy(async () => (await import('../commands/run/recovery.ts')).split));
  taskCommand(
    'release',
    "end a task's attempt, keeping its work and the attempt, or clear its in-progress mark",
  )
    .argument('<task>', 'its id or title')
    .action(handledBy(async () => (await tasks()).release));
  task
    .command('recover')
    .description(
      "put a task that was set aside back to work with its diagnosis's remedy, even one that changes the plan",
    )
    .argument('<task>', 'its id or title')
    .action(handledBy(async () => (await import('../commands/run/recovery.ts')).recover));

  const listSpecs = handledBy(async () => (await plans()).specList);
  const specs = () => import('../commands/plan/spec.ts');
  addAgentOptions(taskCommand('seed', 'have an agent add the tasks for a feature'))
    .argument('<feature...>', 'a sentence, the path of a PRD, or a GitHub issue')
    .action(handledBy(async () => (await specs()).seed));
  const spec = program
    .command('spec')
    .description('have agents write a PRD and a plan; on a terminal, after some questions')
    .argument('[objective...]', 'a sentence, the path of a PRD, or a GitHub issue')
    .addOption(
      new Option('--format <format>', 'of the plan').choices(['tasks.json', 'ralphie']).default('tasks.json'),
    )
    .option('--regenerate', 'draft the plan anew, keeping its finished tasks, and show the difference first')
    .option('--yes', 'replace it without asking')
    .option('--no-interview', 'ask no questions')
    .action(handledBy(async () => (await specs()).spec));
  addAgentOptions(addScaffoldOptions(spec));
  spec.command('list').description('list the active and archived plans').action(listSpecs);
  program.command('spec-list').description('the same as `ralph spec list`').action(listSpecs);
  program
    .command('archive')
    .description('move a finished plan to the archive, unchanged')
    .argument('[plan]', 'the plan file; by default it is found')
    .option('--force', 'even with unfinished tasks, which stay unfinished')
    .action(handledBy(async () => (await plans()).archive));
}
