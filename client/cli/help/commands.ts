import type { Command } from 'commander';

/** A command's name as it is typed after `ralph`, such as `task add`. */
export const pathOf = (command: Command): string =>
  command.parent ? `${pathOf(command.parent)} ${command.name()}`.trim() : '';

export const allCommands = (command: Command): Command[] =>
  command.commands.flatMap((one) => [one, ...allCommands(one)]);

export const commandAt = (program: Command, path: string): Command | undefined =>
  allCommands(program).find((command) => pathOf(command) === path);
