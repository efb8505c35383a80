import { type Command, Option } from 'commander';
import { handledBy } from '../handler.ts';

const evidence = () => import('../commands/history/evidence.ts');
const checkpoints = () => import('../commands/history/checkpoint.ts');

const PARTS = {
  prompt: 'print its prompt',
  transcript: "print the agent's output",
  diff: 'print its changes',
  path: 'print its folder',
};

/** Adds the commands that inspect landed work and revert to it. They work without the engine. */
export function addHistoryCommands(program: Command): void {
  const bundles = program.command('evidence').description('what shows that a task is done');
  const show = bundles
    .command('show')
    .description("show an attempt's verdicts and the agent's claims")
    .argument('[id]', 'a task, a commit or an attempt; by default the latest attempt')
    .action(handledBy(async () => (await evidence()).show));
  for (const [name, description] of Object.entries(PARTS))
    show.addOption(
      new Option(`--${name}`, description).conflicts(Object.keys(PARTS).filter((other) => other !== name)),
    );
  bundles
    .command('verify')
    .description('confirm by its hashes that no evidence has been altered; exits 1 if any has')
    .argument('[id]', 'a task, a commit or an attempt; by default all')
    .option('--rerun', 'also repeat the checks on each landed commit')
    .action(handledBy(async () => (await evidence()).verify));

  const checkpoint = program
    .command('checkpoint')
    .description('commits to go back to; every landed task is one');
  checkpoint
    .command('create')
    .description('name the last commit')
    .argument('[name]', 'by default the time')
    .option('--session [id]', 'instead, save the files as they are, with a session of `ralph agent`')
    .action(handledBy(async () => (await checkpoints()).create));
  checkpoint
    .command('list')
    .description('list them, oldest first')
    .action(handledBy(async () => (await checkpoints()).list));
  checkpoint
    .command('revert')
    .description(
      'save the present state, bring back the files of a checkpoint, and reopen the tasks that this undoes',
    )
    .argument('<name>', 'a name, a task or a commit')
    .option('--files-only', "leave a session's conversation as it is")
    .action(handledBy(async () => (await checkpoints()).revert));
}
