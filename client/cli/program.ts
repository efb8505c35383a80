import { Command, Option } from 'commander';
import { readPackageInfo } from '../api/installation.ts';
import { addAgentCommands } from './definitions/agent.ts';
import { addBacklogCommands } from './definitions/backlog.ts';
import { addHistoryCommands } from './definitions/evidence.ts';
import { addMaintenanceCommands } from './definitions/maintenance.ts';
import { addPipelineCommands } from './definitions/pipeline.ts';
import { addPlanCommands } from './definitions/plan.ts';
import { addRunOptions } from './definitions/run-options.ts';
import { addTeamCommands } from './definitions/team.ts';
import { addBudgetOptions, addParallelOption, noReviewOption, positive } from './definitions/values.ts';
import { addViewCommands } from './definitions/views.ts';
import { handledBy } from './handler.ts';
import { formatHelp } from './help/format.ts';
import { print } from './output/terminal.ts';

const running = () => import('./commands/run/start.ts');
const viewing = () => import('./commands/run/watch.ts');
const steering = () => import('./commands/run/steer.ts');
const engines = () => import('./commands/setup/engine.ts');
const settingUp = () => import('./commands/setup/project.ts');

export function createProgram(): Command {
  const { version, description } = readPackageInfo();
  const program = new Command('ralph')
    .description(`${description}.`)
    .version(version)
    .option('--workspace <dir>', 'run as if started in this folder')
    .option('--cwd <dir>', 'the same as --workspace')
    .option('--json', 'print only JSON on stdout: one object, or for a run one event per line')
    .option('--headless', 'the same as --json')
    .option('--verbose', 'also show everything that the agent says and does')
    .option('--run <name>', 'select a named run, such as issue-7; `ralph runs` lists them')
    .option('--remote', "start the run on the team's workers, or select their latest run")
    .option('--no-remote', "select this checkout's own run, even if the last run was on the team's workers")
    .option('--remote-branch <name>', "select the team's run on this branch")
    .option('--repo <url>', "the team's repository; by default this clone's remote")
    .configureHelp({ formatHelp })
    .configureOutput({ outputError: () => {} })
    .helpCommand(false)
    .exitOverride();

  program
    .command('init')
    .description(
      "create the settings file and a starter plan if they are missing, importing another tool's settings",
    )
    .action(handledBy(async () => (await settingUp()).init));
  program
    .command('trust')
    .description(
      "accept this repository's settings that loosen protection, name an endpoint or run a program",
    )
    .option('--dry-run', 'only list the settings that need consent')
    .addOption(new Option('--revoke', 'withdraw your consent for this checkout').conflicts('dryRun'))
    .action(handledBy(async () => (await import('./commands/setup/trust.ts')).trust));
  const run = program
    .command('run')
    .description('work through the plan, or join the open run; makes one attempt unless you pass --all or -n')
    .argument('[plan]', 'the plan file; by default ralph looks for one')
    .option('--review', 'first review the branch, and do not start if it has a P1 finding')
    .option('--force', 'start even if --review has a P1 finding')
    .action(handledBy(async () => (await running()).run));
  addRunOptions(run);
  addPipelineCommands(program);
  addBacklogCommands(program);
  addAgentCommands(program);
  program
    .command('status')
    .description('show the run and its tasks; works with the engine down')
    .action(handledBy(async () => (await import('./commands/run/status.ts')).status));
  program
    .command('attach')
    .description('watch the run from now on, after a summary; Ctrl-C only detaches')
    .action(handledBy(async () => (await viewing()).attach));
  program
    .command('logs')
    .description('print the events of the last run, or of one task in every run')
    .argument('[task]', 'a task id')
    .option('--task <id>', 'the same as the argument')
    .option('-f, --follow', 'keep printing until the run ends')
    .option('--tail <n>', 'print only the last N lines so far; with --json, the last N events', positive)
    .option(
      '--filter <text>',
      'print only the lines, or with --json the events, that contain this text, in any case',
    )
    .action(handledBy(async () => (await viewing()).logs));
  program
    .command('pause')
    .description('let the running attempts finish, and start no new ones')
    .action(handledBy(async () => (await steering()).pause));
  const resume = program
    .command('resume')
    .description(
      "resume a run that is paused, waiting, stopped or interrupted, with this shell's environment",
    )
    .addOption(noReviewOption())
    .action(handledBy(async () => (await steering()).resume));
  addParallelOption(resume);
  addBudgetOptions(resume);
  program
    .command('stop')
    .description('stop the run once the running attempts finish')
    .option('--now', 'stop the agents immediately, keeping their work')
    .action(handledBy(async () => (await steering()).stop));
  program
    .command('steer')
    .description(
      'add guidance to every later prompt, until the plan is done; with no text, show the current guidance',
    )
    .argument('[text...]', 'what agents should know')
    .option('--clear', 'drop the guidance given so far')
    .action(handledBy(async () => (await steering()).steer));

  addPlanCommands(program);
  addMaintenanceCommands(program);
  addHistoryCommands(program);
  addViewCommands(program);

  const secrets = () => import('./commands/setup/secret.ts');
  const secret = program.command('secret').description("manage API keys in the system's keyring");
  secret
    .command('set')
    .description('store a key, typed or piped in')
    .argument('<name>', 'the NAME to use in `api_key = "keyring:NAME"`')
    .action(handledBy(async () => (await secrets()).set));
  secret
    .command('clear')
    .description('delete a key')
    .argument('<name>', "the key's name")
    .action(handledBy(async () => (await secrets()).clear));
  secret
    .command('list')
    .description('list the names of the stored keys')
    .action(handledBy(async () => (await secrets()).list));

  const engine = program.command('engine').description('manage the embedded Temporal server');
  engine
    .command('start')
    .description('start the server; a run does this automatically')
    .action(handledBy(async () => (await engines()).start));
  engine
    .command('stop')
    .description('stop every ralph process of this RALPH_HOME; open runs can be resumed')
    .action(handledBy(async () => (await engines()).stop));
  engine
    .command('status')
    .description("show the server's address, web UI and processes")
    .action(handledBy(async () => (await engines()).status));
  addTeamCommands(program);

  program
    .command('doctor')
    .description('check this machine and project, and try the set-up, the checks and a commit')
    .action(handledBy(async () => (await settingUp()).doctor));
  program
    .command('demo')
    .description(
      'run a real pipeline on a scratch project with a scripted agent and a stand-in for GitHub; needs no key',
    )
    .action(handledBy(async () => (await import('./commands/setup/demo.ts')).demo));
  program
    .command('help')
    .description('show help on a command, or a page of the manual; `ralph help topics` lists the pages')
    .argument('[topic...]', 'a command, such as `task add`, or a page, such as `plans`')
    .option('--all', 'list every command, with what it does')
    .action(async (words: string[], options: { all?: boolean }) =>
      print((await import('./help/lookup.ts')).helpOn(program, words, options)),
    );
  return program;
}
