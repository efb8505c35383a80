import type { Command } from 'commander';
import { handledBy } from '../handler.ts';

const recovery = () => import('../commands/run/recovery.ts');
const setAside = () => import('../commands/run/set-aside.ts');
const maintenance = () => import('../commands/setup/maintenance.ts');

/** Adds the commands for tasks that were set aside, and for repairing and cleaning up after runs. */
export function addMaintenanceCommands(program: Command): void {
  const letters = program.command('dead-letter').description('inspect the tasks that a run has set aside');
  letters
    .command('list', { isDefault: true })
    .description('list the tasks that were set aside, and why')
    .action(handledBy(async () => (await setAside()).list));
  letters
    .command('show')
    .description("show why a task was set aside, the agent's last words, and what to type next")
    .argument('<task>', "the task's id or title")
    .action(handledBy(async () => (await setAside()).show));
  program
    .command('requeue')
    .description('retry a task that was set aside')
    .argument('[task]', "the task's id or title")
    .option('--all', 'requeue every task that was set aside')
    .option('--hint <text>', "advice, or the answer to the agent's question, to add to the task's prompt")
    .action(handledBy(async () => (await recovery()).requeue));
  program
    .command('redo')
    .description("build a task that is done again, as a new commit that keeps later tasks' work")
    .argument('<task>', "the task's id or title")
    .option('--hint <text>', 'what was wrong with the result')
    .action(handledBy(async () => (await recovery()).redo));
  program
    .command('reject')
    .description("send a pipeline's drafted plan back to the planner")
    .requiredOption('--hint <text>', 'what the planner should change')
    .action(handledBy(async () => (await import('../commands/pipeline.ts')).reject));
  program
    .command('approve')
    .description(
      "approve a pipeline's plan or push, work that a reviewer did not approve, or a plan change that a diagnosis proposes",
    )
    .argument('[task]', "the task's id or title; not needed if only one thing is waiting for approval")
    .action(handledBy(async () => (await recovery()).approve));
  program
    .command('diagnose')
    .description(
      'show why a task fails; asks a read-only agent unless the last attempt already has a diagnosis',
    )
    .argument('<task>', "the task's id or title")
    .option('--again', 'ask the agent even if there is a diagnosis already')
    .action(handledBy(async () => (await recovery()).diagnose));

  program
    .command('watchdog')
    .description(
      'find and repair the damage from a crash: a run with no worker, stale claims, orphaned processes, lost worktrees',
    )
    .option('--all', 'check every checkout of this RALPH_HOME')
    .option('--dry-run', 'report problems without repairing them')
    .action(handledBy(async () => (await maintenance()).watchdog));
  program
    .command('clean')
    .description("delete the worktrees and earlier runs' logs")
    .option('--caches', "also delete the sandbox's package and build caches, which all projects share")
    .option('--dry-run', 'only list what would be deleted')
    .action(handledBy(async () => (await maintenance()).clean));
  program
    .command('reset')
    .description(
      'clean, and forget every run and attempt, and which tasks are set aside; the plan and all work are kept',
    )
    .option('--dry-run', 'only list what would be deleted')
    .action(handledBy(async () => (await maintenance()).reset));

  const service = program.command('service').description('resume open runs after a reboot');
  service
    .command('install')
    .description('install a systemd user unit or, on macOS, a launchd agent')
    .option('--print', 'print the service file without installing it')
    .action(handledBy(async () => (await maintenance()).install));
  service
    .command('uninstall')
    .description('remove the service')
    .action(handledBy(async () => (await maintenance()).uninstall));
}
