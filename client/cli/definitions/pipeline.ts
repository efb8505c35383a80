import type { Command } from 'commander';
import { handledBy } from '../handler.ts';
import { addAgentOptions, addRunOptions } from './run-options.ts';

const pipelines = () => import('../commands/pipeline.ts');
const learnings = () => import('../commands/history/learnings.ts');

export function addScaffoldOptions(command: Command): Command {
  return command
    .option('--skip-research', 'plan without first studying the repository and good practice')
    .option('--skip-analyze', 'take the first valid draft, with no search for gaps');
}

/** Adds the pipeline commands, and the commands that run its review or its push alone. */
export function addPipelineCommands(program: Command): void {
  const pipeline = program.command('pipeline').description('from an objective to a reviewed pull request');
  const start = pipeline
    .command('start')
    .description('plan, build, review and publish, on a branch of its own; given again, it carries on')
    .argument('[objective...]', 'a sentence, the path of a PRD, or a GitHub issue as #12 or its URL')
    .option('--plan <file>', 'use this plan instead of writing one')
    .option('--issue <number>', 'the same as the objective #NUMBER')
    .option(
      '--base <branch>',
      'what the pull request is to be merged into; by default the branch that you are on',
    )
    .option('--approve-push', 'wait for `ralph approve` before pushing')
    .option('--pr-per-parent', 'a branch and a pull request for each parent task, each on the one before')
    .option('--force', 'publish even with a P1 finding left, or a reviewer that failed')
    .action(handledBy(async () => (await pipelines()).start));
  addRunOptions(addScaffoldOptions(start));
  pipeline
    .command('status')
    .description('show the latest pipeline')
    .action(handledBy(async () => (await pipelines()).status));
  pipeline
    .command('list')
    .description('list the pipelines, and the drafts, reviews and pushes that were made alone')
    .action(handledBy(async () => (await pipelines()).list));
  pipeline
    .command('show')
    .description('show the phases, cost, findings and URL of one')
    .argument('[id]', 'its id, or the start of it; by default the latest')
    .action(handledBy(async () => (await pipelines()).show));

  const onBranch = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option(
        '--branch <name>',
        "by default the last run's if you lack its work, or else the one that you are on",
      )
      .option(
        '--base <branch>',
        'what it is to be merged into; by default where it was started from, or main',
      );
  addAgentOptions(onBranch('review', 'review a branch; exits 1 on a P1 finding')).action(
    handledBy(async () => (await pipelines()).review),
  );
  onBranch('scm', 'push a branch, and open or update its pull request')
    .option('--pr-per-parent', 'one for each parent task')
    .option('--force', 'even if its last review objects')
    .action(handledBy(async () => (await pipelines()).scm));

  const lessons = program.command('learnings').description('what earlier failures have taught');
  lessons
    .command('list', { isDefault: true })
    .description('list them')
    .argument('[words...]', 'only those that bear on these words, best first')
    .action(handledBy(async () => (await learnings()).list));
  lessons
    .command('add')
    .description('add one')
    .argument('<problem>', 'what went wrong')
    .requiredOption('--fix <text>', 'what put it right')
    .option('--cause <text>', 'why it went wrong')
    .option('--tags <words>', 'more words to find it by, separated by commas')
    .option('--global', 'for every project, in RALPH_HOME')
    .action(handledBy(async () => (await learnings()).add));
}
