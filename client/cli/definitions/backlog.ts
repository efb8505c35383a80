import { type Command, Option } from 'commander';
import { handledBy } from '../handler.ts';
import { addScaffoldOptions } from './pipeline.ts';
import { addUnattendedOptions } from './run-options.ts';
import { dollars, positive } from './values.ts';

const backlogs = () => import('../commands/forge/backlog.ts');

export function addBacklogCommands(program: Command): void {
  const backlog = program
    .command('backlog')
    .description("turn a repository's labelled issues into pull requests");
  const start = backlog
    .command('start')
    .description(
      'take each open issue that has a label, in the background; --max-cost and the like are for each issue',
    )
    .option(
      '--label <name>',
      'the label of the issues to take; without it, the last backlog continues with its options',
    )
    .option('--merge', "merge each pull request once CI is green and the repository's rules are met")
    .option('--max-issues <n>', 'how many issues are worked on at once; 2 by default', positive)
    .option('--max-pulls <n>', 'how many pull requests may be open at once; 5 by default', positive)
    .option('--max-daily-cost <dollars>', 'the maximum cost of all issues in one day', dollars)
    .option('--base <branch>', "the pull requests' base branch; by default the repository's default branch")
    .option('--approve-push', 'wait for `ralph approve --run issue-N` before pushing')
    .option('--force', 'publish even if a P1 finding remains or a reviewer failed')
    .option('--dry-run', 'show which issues would be taken, and change nothing')
    // A backlog always follows its pull requests and detaches, so these two options have no effect.
    .addOption(new Option('--follow').hideHelp())
    .addOption(new Option('--detach').hideHelp())
    .action(handledBy(async () => (await backlogs()).start));
  addUnattendedOptions(addScaffoldOptions(start));
  backlog
    .command('status', { isDefault: true })
    .description('show each issue, its pull request and its cost')
    .action(handledBy(async () => (await backlogs()).status));
  backlog
    .command('stop')
    .description('stop all work on the issues, and keep it')
    .action(handledBy(async () => (await backlogs()).stop));
}
