import { type Command, InvalidArgumentError } from 'commander';
import { handledBy } from '../handler.ts';
import { addRunSettingOptions } from './run-options.ts';
import { positive } from './values.ts';

const team = () => import('../commands/team.ts');

/** Parses `[address:]port`. The default address is loopback. */
function bindAddress(value: string): string {
  const [, address = '127.0.0.1', port] = /^(?:([\d.]+|\[[\da-f:]+\]):)?(\d{1,5})$/i.exec(value) ?? [];
  if (!port || Number(port) > 65_535)
    throw new InvalidArgumentError('Give a port, or an address and port such as 0.0.0.0:9464.');
  return `${address}:${port}`;
}

export function addTeamCommands(program: Command): void {
  program
    .command('worker')
    .description(
      "with --repo, serve that repository for a team; without --repo, run this checkout's worker in the foreground",
    )
    .option('--slots <n>', 'with --repo: how many agents run on this machine at once; 1 by default', positive)
    .option('--metrics <[address:]port>', 'serve Prometheus metrics on this address', bindAddress)
    .action(handledBy(async () => (await team()).worker));
  program
    .command('runs')
    .description(
      "list the latest run of every checkout on this machine, and of every branch on the team's workers",
    )
    .action(handledBy(async () => (await team()).runs));

  const schedule = program.command('schedule').description("manage scheduled runs on the team's workers");
  const add = schedule
    .command('add')
    .description(
      "schedule runs of the whole plan, each starting from the remote's latest commit on your current branch",
    )
    .argument('<name>', "the schedule's name")
    .argument('[plan]', 'the plan file; by default ralph looks for one')
    .option('--cron <fields>', 'when to run: minute, hour, day, month and weekday', '0 2 * * *')
    .option('--timezone <zone>', "the time zone of --cron; by default this machine's")
    .option('--pipeline', 'also review the work, and open its pull request')
    .action(handledBy(async () => (await team()).add));
  addRunSettingOptions(add);
  schedule
    .command('list', { isDefault: true })
    .description("list this repository's schedules, with their next and last run times")
    .action(handledBy(async () => (await team()).list));
  schedule
    .command('remove')
    .description('remove a schedule; a run that it has already started continues')
    .argument('<name>', "the schedule's name")
    .action(handledBy(async () => (await team()).remove));
}
