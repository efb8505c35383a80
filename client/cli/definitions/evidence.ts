import { type Command, Option } from 'commander';
import { handledBy } from '../handler.ts';

const evidence = () => import('../commands/history/evidence.ts');
const checkpoints = () => import('../commands/history/checkpoint.ts');

const PARTS = {
  prompt: "print the attempt's prompt",
  transcript: "print the agent's output",
  diff: "print the attempt's changes",
  path: "print the path of the attempt's folder",
};

/** Adds the commands that inspect landed work and revert to it. They work without the engine. */
export function addHistoryCommands(program: Command): void {
  const bundles = program.command('evidence').description('inspect the evidence that a task is done');
  const show = bundles
    .command('show')
    .description("show an attempt's verdicts and the agent's claims")
    .argument('[id]', 'a task, a commit or an attempt; by default the latest attempt')
    .action(handledBy(async () => (await evidence()).show));
  for (const [name, description] of Object.entries(PARTS))
    show.addOption(
      new Option(`--${name}`, description).conflicts(Object.keys(PARTS).filter((other) => other !== name)),
    );
  show.option(
    '--readable',
    "with --transcript, print the agent's messages and tool calls instead of its JSON",
  );
  bundles
    .command('verify')
    .description('check the hashes of the evidence; exits 1 if any evidence was altered')
    .argument('[id]', 'a task, a commit or an attempt; by default all')
    .option('--rerun', 'also repeat the checks of each landed commit, and their runs on the code before it')
    .action(handledBy(async () => (await evidence()).verify));

  const checkpoint = program
    .command('checkpoint')
    .description(
      'manage the points that you can revert to, such as landed tasks and requests to `ralph agent`',
    );
  checkpoint
    .command('create')
    .description('create a checkpoint at the last commit')
    .argument('[name]', "the checkpoint's name; by default the current time")
    .option('--session [id]', 'instead, save the current files together with a session of `ralph agent`')
    .action(handledBy(async () => (await checkpoints()).create));
  checkpoint
    .command('list')
    .description('list the checkpoints, oldest first')
    .action(handledBy(async () => (await checkpoints()).list));
  checkpoint
    .command('revert')
    .description(
      'save the current state, restore the files of a checkpoint, and reopen the tasks that this undoes',
    )
    .argument('<name>', "a checkpoint's name, a task or a commit")
    .option('--files-only', "do not rewind the session's conversation")
    .option('--force', 'also restore the files that both the session and someone else have changed')
    .option(
      '--all-files',
      "restore every file of a session's checkpoint, even those that only you have changed",
    )
    .action(handledBy(async () => (await checkpoints()).revert));
}
