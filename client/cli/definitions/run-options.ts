import { type Command, Option } from 'commander';
import { PROVIDER_NAMES } from '../../api/format/index.ts';
import { addBudgetOptions, addParallelOption, deepseekOption, noReviewOption, positive } from './values.ts';

/** The options that `ralph run` and `ralph pipeline start` share. */
export function addRunOptions(command: Command): void {
  addRunSettingOptions(command);
  command
    .option('--detach', 'start the run and return')
    .option('--dry-run', 'show what would run, and change nothing');
}

/** The run options that `ralph schedule add` also takes. */
export function addRunSettingOptions(command: Command): void {
  command
    .addOption(
      new Option('-n, --iterations <n>', 'make at most this many attempts')
        .argParser(positive)
        .conflicts('all'),
    )
    .option('--all', 'continue until the plan is done or no remaining task can run')
    .option('--branch <name>', 'land the work on this branch and leave the checkout alone');
  addUnattendedOptions(command);
}

/** The run options that also apply to the runs of a backlog or of a followed pull request. */
export function addUnattendedOptions(command: Command): void {
  command
    .option('--verify <command>', 'the project check, which every task must pass')
    .option('--max-attempts <n>', 'how many attempts a task gets before it is set aside', positive)
    .option('--provider <name>', `the agent: ${PROVIDER_NAMES.join(', ')}`)
    .option('--harness <name>', 'the same as --provider')
    .addOption(deepseekOption())
    .option('--max-turns <n>', "the built-in agent's maximum number of turns for each attempt", positive)
    .option('--model <model>', "the model, instead of the provider's default")
    .option(
      '--fallback <names>',
      'providers to use while the main provider is at a usage limit, separated by commas',
      (names) => names.split(/\s*,\s*/),
    )
    .option('--agent-command <command>', 'use this shell command as the agent; it gets the prompt on stdin')
    .option('--bypass-permissions', "turn off the agent CLI's own permission checks and sandbox")
    .option('--sandbox <mode>', 'sandbox agents and checks: auto, required or off')
    .option('--prompt <text>', 'instructions to add to every prompt')
    .option(
      '--prompt-file <file>',
      'a file of instructions to add to every prompt, instead of .ralph/prompt.md',
    )
    .option(
      '--budget <points>',
      'let one attempt take several tasks, up to this size: S is 1, M is 2, L is 4',
      positive,
    )
    .option('--greedy', 'the same as --budget 12')
    .option('--plan-first', "have a read-only agent work out an approach before each task's first attempt")
    .option('--candidates <n>', 'build each task this many times at once, and land the best', positive)
    .option('--review-each', 'have a reviewer approve every task before it lands')
    .addOption(noReviewOption())
    .option('--autonomous', 'make and change plans without waiting for `ralph approve`');
  addParallelOption(command);
  addBudgetOptions(command);
}

/** The options of a command that only runs read-only agents. The default agent is the last run's. */
export function addAgentOptions(command: Command): Command {
  command
    .option('--provider <name>', `the agent: ${PROVIDER_NAMES.join(', ')}`)
    .option('--model <model>', "the model, instead of the provider's default")
    .option('--agent-command <command>', 'use this shell command as the agent')
    .option('--sandbox <mode>', 'sandbox the agent: auto, required or off');
  addBudgetOptions(command);
  return command;
}
