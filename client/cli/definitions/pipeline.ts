import { type Command, Option } from 'commander';
import { handledBy } from '../handler.ts';
import { addAgentOptions, addRunOptions, addUnattendedOptions } from './run-options.ts';

const pipelines = () => import('../commands/pipeline.ts');
const learnings = () => import('../commands/history/learnings.ts');

export function addScaffoldOptions(command: Command): Command {
  return command
    .option('--skip-research', 'plan without first researching the repository and best practices')
    .option('--skip-analyze', 'accept the first valid draft without checking it for gaps');
}

export function addPipelineCommands(program: Command): void {
  const pipeline = program.command('pipeline').description('turn an objective into a reviewed pull request');
  const start = pipeline
    .command('start')
    .description('plan, build, review and publish, on a separate branch; repeat the command to resume')
    .argument('[objective...]', 'a sentence, the path of a PRD, or a GitHub issue as #12 or its URL')
    .option('--plan <file>', 'use this plan instead of writing one')
    .option('--issue <number>', 'the same as the objective #NUMBER')
    .option('--base <branch>', "the pull request's base branch; by default the current branch")
    .option('--approve-push', 'wait for `ralph approve` before pushing')
    .option('--pr-per-parent', 'open stacked pull requests, one for each parent task')
    .option('--force', 'publish even if a P1 finding remains or a reviewer failed')
    .option('--follow', 'then follow the pull request: repair CI, answer comments and merge the base in')
    .addOption(
      new Option('--merge', "also merge it, once CI is green and the repository's rules are met").implies({
        follow: true,
      }),
    )
    .action(handledBy(async () => (await pipelines()).start));
  addRunOptions(addScaffoldOptions(start));
  addUnattendedOptions(
    pipeline
      .command('follow')
      .description(
        'repair CI, answer comments and merge the base in, until a pull request is merged or closed',
      )
      .argument(
        '[pull-request]',
        "its number or URL; by default the current branch's, or else the last pipeline's",
      )
      .option('--merge', "also merge it, once CI is green and the repository's rules are met")
      .option('--stop', 'stop following it')
      .option('--detach', 'start following it and return')
      .action(handledBy(async () => (await import('../commands/forge/follow.ts')).follow)),
  );
  pipeline
    .command('status')
    .description('show the latest pipeline')
    .action(handledBy(async () => (await pipelines()).status));
  pipeline
    .command('list')
    .description(
      'list the pipelines, including standalone drafts, reviews and pushes, and the followed pull requests',
    )
    .action(handledBy(async () => (await pipelines()).list));
  pipeline
    .command('show')
    .description("show a pipeline's phases, cost, findings and URL")
    .argument('[id]', "the pipeline's id, or a prefix of it; by default the latest pipeline")
    .action(handledBy(async () => (await pipelines()).show));

  const onBranch = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option(
        '--branch <name>',
        "by default the last run's branch if you have not merged it, and otherwise the current branch",
      )
      .option(
        '--base <branch>',
        'the branch to merge into; by default the branch that the work started from, or main',
      );
  addAgentOptions(onBranch('review', 'review a branch; exits 1 on a P1 finding')).action(
    handledBy(async () => (await pipelines()).review),
  );
  onBranch('scm', 'push a branch, and open or update its pull request')
    .option('--pr-per-parent', 'open stacked pull requests, one for each parent task')
    .option('--force', "publish even if the branch's last review objects")
    .action(handledBy(async () => (await pipelines()).scm));

  const lessons = program
    .command('learnings')
    .description('manage what agents are told about earlier failures');
  lessons
    .command('list', { isDefault: true })
    .description('list the learnings')
    .argument('[words...]', 'list only the learnings that match these words, best match first')
    .action(handledBy(async () => (await learnings()).list));
  lessons
    .command('add')
    .description('add a learning')
    .argument('<problem>', 'what went wrong')
    .requiredOption('--fix <text>', 'what fixed the problem')
    .option('--cause <text>', 'why it went wrong')
    .option('--tags <words>', 'extra search keywords, separated by commas')
    .option('--global', 'store the learning in RALPH_HOME, for every project')
    .action(handledBy(async () => (await learnings()).add));
}
