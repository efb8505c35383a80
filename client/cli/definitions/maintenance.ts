import type { Command } from 'commander';
import { handledBy } from '../handler.ts';

const recovery = () => import('../commands/run/recovery.ts');
const maintenance = () => import('../commands/setup/maintenance.ts');

/** Adds the commands for tasks that were set aside, and for repairing and cleaning up after runs. */
export function addMaintenanceCommands(program: Command): void {
  const letters = program.command('dead-letter').description('the tasks that a run has set aside');
  letters
    .command('list', { isDefault: true })
    .description('list them, with their causes')
    .action(handledBy(async () => (await recovery()).list));
  letters
    .command('show')
    .description('show the attempts, diagnosis and work of one')
    .argument('<task>', 'its id or title')
    .action(handledBy(async () => (await recovery()).show));
  program
    .command('requeue')
    .description('give a task that was set aside new attempts')
    .argument('[task]', 'its id or title')
    .option('--all', 'every task that was set aside')
    .option('--hint <text>', 'advice, or the answer to its question, to put in its prompt')
    .action(handledBy(async () => (await recovery()).requeue));
  program
    .command('approve')
    .description(
      "open a pipeline's gate, land work that a reviewer did not approve, or make the change to the plan that a diagnosis proposes",
    )
    .argument('[task]', 'its id or title; not needed if only one thing waits')
    .action(handledBy(async () => (await recovery()).approve));
  program
    .command('diagnose')
    .description('show why a task fails, asking a read-only agent unless its last attempt has been diagnosed')
    .argument('<task>', 'its id or title')
    .option('--again', 'ask even so')
    .action(handledBy(async () => (await recovery()).diagnose));

  program
    .command('watchdog')
    .description(
      'find and repair what a crash has left: a run with no worker, stale claims, orphans, lost worktrees',
    )
    .option('--all', 'in every checkout of this RALPH_HOME')
    .option('--dry-run', 'only report')
    .action(handledBy(async () => (await maintenance()).watchdog));
  program
    .command('clean')
    .description("delete the worktree and earlier runs' logs")
    .option('--dry-run', 'only list them')
    .action(handledBy(async () => (await maintenance()).clean));
  program
    .command('reset')
    .description('clean, and forget every run, attempt and dead letter; the plan and all work stay')
    .option('--dry-run', 'only list what would be deleted')
    .action(handledBy(async () => (await maintenance()).reset));

  const service = program.command('service').description('resume open runs after a reboot');
  service
    .command('install')
    .description('install a systemd user unit or, on macOS, a launchd agent')
    .option('--print', 'only print it')
    .action(handledBy(async () => (await maintenance()).install));
  service
    .command('uninstall')
    .description('remove it')
    .action(handledBy(async () => (await maintenance()).uninstall));
}
