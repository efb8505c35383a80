import { type Command, Option } from 'commander';
import { handledBy } from '../handler.ts';
import { addScaffoldOptions } from './pipeline.ts';
import { addAgentOptions } from './run-options.ts';
import { noReviewOption } from './values.ts';

const plans = () => import('../commands/plan/files.ts');
const tasks = () => import('../commands/plan/task.ts');

/** Adds the commands that read or edit a plan. Most work without the engine, and outside a repository. */
export function addPlanCommands(program: Command): void {
  program
    .command('validate')
    .description('show how ralph reads a plan: its tasks, the commands that will run, and any problems')
    .argument('[plan]', 'the plan file; by default ralph looks for one')
    .action(handledBy(async () => (await plans()).validate));

  const task = program.command('task').description("read and edit the plan's tasks, even during a run");
  const taskCommand = (name: string, description: string): Command =>
    task
      .command(name)
      .description(description)
      .option('--plan <file>', "the plan file; by default the run's plan, or the plan that ralph finds");
  taskCommand('list', 'show the tasks as a tree, with what each waits for').action(
    handledBy(async () => (await tasks()).list),
  );
  taskCommand('show', 'show the details of a task')
    .argument('<task>', "the task's id or title")
    .action(handledBy(async () => (await tasks()).show));
  taskCommand('add', "add a task, in the same style as the plan's other tasks")
    .argument('<title>', 'what the task should achieve')
    .option('--id <id>', "the task's id; by default the next in the plan's sequence")
    .option('--notes <text>', 'extra information for the agent')
    .option('--verify <command>', "the task's own check")
    .option(
      '--depends-on <ids>',
      'the tasks that must be done first, separated by commas',
      (ids, earlier: string[] = []) => [...earlier, ...ids.split(',').map((id) => id.trim())],
    )
    .action(handledBy(async () => (await tasks()).add));
  taskCommand('skip', 'skip a task and its subtasks, so that the tasks that depend on it can run')
    .argument('<task>', "the task's id or title")
    .action(handledBy(async () => (await tasks()).skip));

  const handoff = () => import('../commands/run/handoff.ts');
  task
    .command('open')
    .description('take a task over: make a folder with its unlanded work, set up and ready to run')
    .argument('<task>', "the task's id or title")
    .action(handledBy(async () => (await handoff()).open));
  taskCommand(
    'done',
    "verify and land your work on a task, from the task's folder or else the checkout; exits 1 if it is refused",
  )
    .argument('<task>', "the task's id or title")
    .option(
      '--all',
      'hand in every uncommitted change, not only staged changes or those made since `ralph prompt`',
    )
    .option('--verify <command>', 'the project check')
    .addOption(noReviewOption())
    .action(handledBy(async () => (await handoff()).done));
  program
    .command('prompt')
    .description("prepare a task's prompt, for an agent in an editor's chat")
    .argument('[task]', "the task's id or title; by default the next task")
    .option('--copy', 'copy the prompt to the clipboard instead of printing it')
    .option('--plan <file>', "the plan file; by default the run's plan, or the plan that ralph finds")
    .option('--verify <command>', 'the project check')
    .action(handledBy(async () => (await handoff()).prompt));

  taskCommand('split', 'split a task into subtasks, which run in order before it')
    .argument('<task>', "the task's id or title")
    .argument('[titles...]', "the subtasks' titles; by default the ones that the task's diagnosis proposes")
    .action(handledBy(async () => (await import('../commands/run/recovery.ts')).split));
  taskCommand(
    'release',
    "stop a task's agent without losing its work or using up an attempt, or clear the task's in-progress mark",
  )
    .argument('<task>', "the task's id or title")
    .action(handledBy(async () => (await tasks()).release));
  task
    .command('recover')
    .description(
      "retry a task that was set aside, applying its diagnosis's remedy even if that changes the plan",
    )
    .argument('<task>', "the task's id or title")
    .action(handledBy(async () => (await import('../commands/run/recovery.ts')).recover));

  const listSpecs = handledBy(async () => (await plans()).specList);
  const specs = () => import('../commands/plan/spec.ts');
  addAgentOptions(taskCommand('seed', 'have an agent add the tasks for a feature'))
    .argument('<feature...>', 'a sentence, the path of a PRD, or a GitHub issue')
    .action(handledBy(async () => (await specs()).seed));
  const spec = program
    .command('spec')
    .description('have agents write a PRD and a plan; on a terminal, asks you some questions first')
    .argument('[objective...]', 'a sentence, the path of a PRD, or a GitHub issue')
    .addOption(
      new Option('--format <format>', "the plan's format")
        .choices(['tasks.json', 'ralphie'])
        .default('tasks.json'),
    )
    .option(
      '--regenerate',
      'rewrite the plan, keeping its finished tasks; shows the diff before replacing it',
    )
    .option('--plan <file>', 'the plan to regenerate')
    .option('--yes', 'replace the plan without asking')
    .option('--no-interview', 'ask no questions')
    .action(handledBy(async () => (await specs()).spec));
  addAgentOptions(addScaffoldOptions(spec));
  spec.command('list').description('list the active and archived plans').action(listSpecs);
  program.command('spec-list').description('the same as `ralph spec list`').action(listSpecs);
  program
    .command('archive')
    .description('move a finished plan to the archive, unchanged')
    .argument('[plan]', 'the plan file; by default ralph looks for one')
    .option('--force', 'archive the plan even if it has unfinished tasks, which stay unfinished')
    .action(handledBy(async () => (await plans()).archive));
}
